"""`halocline decode`, `simulate optics` and `train cnn-bilstm`."""

from dataclasses import replace

from halocline.io.origin import Origin
from halocline.io.recordings import CameraRecording
from halocline.learning.task import Task
from halocline.optics import (
    AlignedArray,
    DecodeSettings,
    Decoding,
    Focusing,
    LinkScene,
    Mounting,
    decode,
    simulate,
)
from halocline.optics.cameras.rig import Rig, RigCorrections
from halocline.optics.decoders.cnn_bilstm.clips import ClipSettings
from halocline.optics.evaluation.metrics import KnownMessage
from halocline.progress import Progress
from halocline_app.cli.declarations import Job, Simulator, Training


def _decode(
    recording: CameraRecording,
    progress: Progress,
    settings: DecodeSettings,
    mounting: Mounting,
    corrections: RigCorrections,
    known: KnownMessage,
    focusing: Focusing,
) -> Decoding:
    array = AlignedArray(recording.frames, Rig.of(recording.setup, corrections), mounting)
    found = decode(array, settings=settings, progress=progress)
    return replace(found, origin=Origin.stamped(recording)).using(corrections, known, focusing)


def _training_task(settings: ClipSettings) -> Task:
    from halocline.optics.decoders.cnn_bilstm.training import CnnBiLstmTask

    return CnnBiLstmTask(settings)


JOB = Job(
    settings=(DecodeSettings, Mounting, RigCorrections, KnownMessage, Focusing),
    result=Decoding,
    run=_decode,
)
SIMULATOR = Simulator(settings=LinkScene, run=lambda scene, progress: simulate(scene))
TRAININGS = {"cnn-bilstm": Training(settings=ClipSettings, task=_training_task)}
