"""What every decoding method returns. Frames count from the first one that it was given."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

BLOCKED_BELOW = 0.25  # of the best view's signal


def _no_series() -> NDArray[np.float32]:
    return np.zeros(0, np.float32)


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """Where the light is, in the pixels of the centre view."""

    x_px: float
    y_px: float
    disparity_px: float | None = None  # None unless two views see it
    depth_mm: float | None = None  # None without geometry, too
    blur_px: float | None = None  # standard deviation of its spot or halo
    view_weights: NDArray[np.float64] | None = None  # [row, col]: signal over the best view's
    # [y, x]: the code's amplitude over its noise, focused on the source. It spans the whole view.
    energy_map: NDArray[np.float32] | None = None

    @property
    def blocked(self) -> NDArray[np.bool_] | None:
        """The views [row, col] that hardly see the source, or are off."""
        return None if self.view_weights is None else self.view_weights < BLOCKED_BELOW


@dataclass(frozen=True, kw_only=True, eq=False)
class Message:
    """One payload, without its preamble and checksum."""

    bits: list[int]
    scores: NDArray[np.float64]  # [bit]: soft decisions, above 0 for a 1
    confidence: NDArray[np.float64]  # [bit]: the chance that it is right, given the alignment
    edges: NDArray[np.float64]  # [bit + 1]: the frame at which each bit begins, and the last ends
    frames_per_chip: float
    source: Source
    settled: bool = True  # False while it is still arriving, and may change
    complete: bool = True  # False if it stops short of `message_bits`, or may have been cut off
    preamble_ok: bool | None = None  # None where the link has none
    checksum_ok: bool | None = None
    alignment_confidence: float | None = None  # the chance that its first and last bits are these
    snr_db: float | None = None  # of one bit's soft decision

    @property
    def overall_confidence(self) -> float:
        """The chance that all of it is right."""
        aligned = 1.0 if self.alignment_confidence is None else self.alignment_confidence
        return aligned * float(self.confidence.prod())


@dataclass(frozen=True, kw_only=True)
class CameraFault:
    row: int
    col: int
    frame: int  # where it began
    kind: str  # "blank", "repeated a frame" or "dropped a frame"

    def __str__(self) -> str:
        """Everything counts from 1 here, as it does in the window."""
        camera = f"The camera in row {self.row + 1}, column {self.col + 1}"
        what = "was blank" if self.kind == "blank" else self.kind
        return f"{camera} {what} at frame {self.frame + 1}."


@dataclass(frozen=True, kw_only=True, eq=False)
class Decoding:
    """The messages of a recording, or of a stream so far. Only the last may be unsettled."""

    messages: tuple[Message, ...] = ()
    frames_seen: int = 0
    # Item i of both series belongs to frame `series_start + i * series_step`.
    trace: NDArray[np.float32] = field(default_factory=_no_series)  # the source's brightness
    score: NDArray[np.float32] = field(default_factory=_no_series)  # -1 to 1: a bit begins here
    series_start: int = 0
    series_step: int = 1
    faults: tuple[CameraFault, ...] = ()

    @property
    def present(self) -> bool:
        return bool(self.messages)

    @property
    def bits(self) -> list[int]:
        """The payloads of all the messages, joined."""
        return [bit for message in self.messages for bit in message.bits]

    @property
    def source(self) -> Source | None:
        """The source of the latest message."""
        return self.messages[-1].source if self.messages else None

    @property
    def depth_mm(self) -> float | None:
        return self.source.depth_mm if self.source else None

    @property
    def series_frames(self) -> NDArray[np.int64]:
        """The frame of each item of `trace` and `score`."""
        return self.series_start + self.series_step * np.arange(len(self.trace))
