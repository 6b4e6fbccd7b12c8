"""`halocline decode`, `simulate optics` and `train cnn-bilstm`."""

from pathlib import Path
from typing import Any

from halocline.io.recordings import CameraRecording
from halocline.learning.task import Task
from halocline.optics import AlignedArray, DecodeSettings, LinkScene, Mounting, decode, simulate
from halocline.optics.cameras.rig import Rig, RigCorrections
from halocline.optics.decoders.cnn_bilstm.clips import ClipSettings
from halocline.optics.evaluation.metrics import KnownMessage, score_bits
from halocline.optics.exports import write_bits_csv, write_bits_json
from halocline.optics.receiver import bits_to_text
from halocline.progress import Progress
from halocline_app.cli.declarations import Job, Simulator, Training


def _decode(
    recording: CameraRecording,
    output: Path,
    progress: Progress,
    settings: DecodeSettings,
    mounting: Mounting,
    corrections: RigCorrections,
    known: KnownMessage,
) -> dict[str, Any]:
    array = AlignedArray(recording.frames, Rig.of(recording.setup, corrections), mounting)
    found = decode(array.mono, array.rig, settings, cameras=array.cameras, progress=progress)
    score = score_bits(found.messages, known.payload) if known.payload else None
    if output.suffix.lower() == ".csv":
        write_bits_csv(output, found, array.rig, settings, mounting)
    else:
        write_bits_json(output, found, array, score, settings, mounting, known)
    summary: dict[str, Any] = {"messages": len(found.messages), "bits": len(found.bits)}
    summary["text"] = bits_to_text(found.messages[0].bits) if found.present else ""
    doubted = min((message.overall_confidence for message in found.messages), default=None)
    summary["confidence"] = doubted and round(doubted, 3)
    summary["depth_mm"] = found.depth_mm and round(found.depth_mm, 1)
    summary["camera_faults"] = len(found.faults)
    return summary | ({"score": str(score)} if score else {})


def _training_task(settings: ClipSettings) -> Task:
    from halocline.optics.decoders.cnn_bilstm.training import CnnBiLstmTask

    return CnnBiLstmTask(settings)


JOB = Job(
    settings=(DecodeSettings, Mounting, RigCorrections, KnownMessage), suffix=".json", run=_decode
)
SIMULATOR = Simulator(settings=LinkScene, run=lambda scene, progress: simulate(scene))
TRAININGS = {"cnn-bilstm": Training(settings=ClipSettings, task=_training_task)}
