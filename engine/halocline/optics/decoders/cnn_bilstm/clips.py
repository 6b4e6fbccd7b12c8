"""Labelled video for training the CNN-BiLSTM, from the simulator or the user's recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s
from halocline.errors import InputError
from halocline.io.recordings import CameraRecording
from halocline.optics.cameras.rig import Rig
from halocline.optics.decoders.window_scores import message_spans
from halocline.optics.decoders.windows import exposures, source_video
from halocline.optics.evaluation.metrics import KnownMessage
from halocline.optics.receiver import DecodeSettings, Framing, Source, decode
from halocline.optics.simulation import LinkScene, simulate
from halocline.settings import setting

IDLE = 2
SURE_ABOVE = 0.99


@dataclass(frozen=True, kw_only=True)
class ClipSettings(KnownMessage, Framing):
    """What the CNN-BiLSTM learns from."""

    recordings: tuple[str, ...] = setting(
        (),
        help="Your own recordings, best from clear water. The matched receiver times them.",
        file="Camera recordings (*)",
    )
    scenes: int = setting(100, help="How many simulated scenes to learn from.", low=0, high=5000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.modulation != "code":
            raise InputError("The CNN-BiLSTM learns only the spread code.")
        if not (self.recordings or self.scenes):
            raise InputError("There is nothing to learn from. Give recordings or scenes.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Clip:
    video: Float32s  # [chip, y, x]
    labels: NDArray[np.int64]  # For the window that starts at each chip: 0, 1 or IDLE.
    footprint: Float32s  # [y, x]: what the lamp adds when it is lit.


def simulated_clip(framing: Framing, seed: int) -> Clip:
    """A bright lamp in water of some turbidity. Training supplies the attenuation and noise."""
    rng = np.random.default_rng(seed)
    turbidity_per_mm = rng.uniform(0, 0.04)
    scene = LinkScene(
        code=framing.code,
        message=chr(rng.integers(1, 127)),
        turbidity_per_mm=turbidity_per_mm,
        plant=bool(rng.random() < 0.8),
        source_depth_mm=rng.uniform(1000, 2000),
        lamp_brightness=min(8 * np.exp(130 * turbidity_per_mm), 1000),
        width_px=128,
        seed=seed,
    )
    recording = simulate(scene)
    x_px, y_px, disparity_px, _ = recording.truth["source"]
    source = Source(x_px=x_px, y_px=y_px, disparity_px=disparity_px)
    edges, margin = recording.truth["bit_edges"][0], 2 * len(framing.code_chips)
    span = range(int(edges[0]) - margin, int(edges[-1]) + margin)
    cameras = np.ones((3, 3), bool)
    if rng.random() < 0.2:  # The same weights serve the centre camera alone.
        cameras = np.arange(9).reshape(3, 3) == 4
    video = source_video(recording.frames, span, source, cameras)
    return _labelled(video, edges - span.start, recording.truth["bits"].tolist(), scene, 1.0)


def recorded_clips(path: Path, settings: ClipSettings) -> list[Clip]:
    """One clip for each message that the matched receiver can time, and label or confirm."""
    from halocline.io import open_recording

    recording = open_recording(path, kind="cameras")
    assert isinstance(recording, CameraRecording)
    known = settings.payload
    search = DecodeSettings.from_values(settings.values() | {"message_bits": len(known) or None})
    found = decode(recording.frames, Rig.of(recording.setup), search)
    cameras, clips = np.ones(recording.frames.shape[1:3], bool), []
    for message, span in zip(found.messages, message_spans(found, search), strict=True):
        if known and (not message.complete or np.mean(np.array(message.bits) == known) < 0.8):
            continue
        if known or message.confidence.min() > SURE_ABOVE:
            video = source_video(recording.frames, span, message.source, cameras)
            edges, bits = message.edges - span.start, known or message.bits
            clips.append(_labelled(video, edges, bits, settings, message.frames_per_chip))
    if not clips:
        raise InputError(
            f"{path.name} holds no message that can be labelled. Check the code and the known "
            "bits, or record in clearer water."
        )
    return clips


def _labelled(
    video: Float32s,
    edges: NDArray[np.float64],
    bits: Sequence[int],
    framing: Framing,
    frames_per_chip: float,
) -> Clip:
    """Resample to one frame a chip, with up to two bits' time of darkness on either side."""
    chips = len(framing.code_chips)
    starts = np.interp(np.arange(len(bits) * chips) / chips, np.arange(len(edges)), edges)
    # A preamble or checksum there would be mislabelled as idle.
    margin = frames_per_chip * np.arange(1, 1 if framing.overhead_bits else 2 * chips + 1)
    before, after = starts[0] - margin[::-1], starts[-1] + margin
    before, after = before[before >= 0], after[after + frames_per_chip <= len(video)]
    resampled = exposures(video, np.r_[before, starts, after], frames_per_chip)
    labels = np.full(len(resampled) - chips + 1, IDLE)
    labels[len(before) + chips * np.arange(len(bits))] = bits
    message, lit = resampled[len(before) :][: len(starts)], framing.spread(bits) == 1
    footprint = message[lit].mean(axis=0) - message[~lit].mean(axis=0)
    return Clip(video=resampled, labels=labels, footprint=footprint)
