"""The result of the `decode` job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from halocline.array_types import Float32s, Int64s
from halocline.errors import InputError
from halocline.io.recordings import CameraRecording
from halocline.io.setups import CameraSetup
from halocline.optics.cameras.alignment import AlignedArray, Mounting
from halocline.optics.cameras.rig import Rig, RigCorrections
from halocline.optics.cameras.rig_fit import RigFit
from halocline.optics.evaluation.metrics import BitScore, KnownMessage
from halocline.optics.link.message import Message, Source
from halocline.results.formats import Formats
from halocline.results.result import BaseResult, Variable
from halocline.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Group = TypeVar("Group", bound=Settings)
_NAMED_IN_SUMMARY = 3  # messages


def _no_series() -> Float32s:
    return np.zeros(0, np.float32)


@dataclass(frozen=True, kw_only=True)
class CameraFault:
    """Something that went wrong with one camera. `row`, `col` and `frame` count from 0.

    Examples
    --------
    >>> print(optics.CameraFault(row=0, col=2, camera=3, frame=59, kind="blank"))
    Camera 3 was blank at frame 60.
    """

    row: int
    col: int
    camera: int  # its number, as on its picture and its button
    frame: int  # where it began
    kind: str  # "blank", "repeated a frame" or "dropped a frame"

    def __str__(self) -> str:
        what = "was blank" if self.kind == "blank" else self.kind
        return f"Camera {self.camera} {what} at frame {self.frame + 1}."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Decoding(BaseResult):
    """The messages of a recording, or of a stream so far, in the order in which they ended.

    Attributes
    ----------
    trace, score
        The level of the first light that is being read, or else of whatever changes most, and how
        well a bit fits that begins there, from -1 (a 0) to 1. `series_frames` gives their frames.
    faults
        What went wrong with the cameras.
    rig_fit
        What the rig measured of itself: pointing, shake, start times and gains.
    camera_numbers
        [row, col]: the number of each camera that was used, and 0 for one that was not.

    Examples
    --------
    >>> found = optics.decode(optics.simulate(optics.LinkScene(message="Hi", width_px=80)))
    >>> found.save("hi.json")
    >>> halocline.load("hi.json").messages[0].text
    'Hi'
    """

    job: ClassVar[str] = "decode"
    columns: ClassVar[tuple[str, ...]] = (
        *("transmitter", "start_frame", "start_s", "text", "hex", "bits", "confidence", "doubts"),
        *("snr_db", "frames_per_chip", "x_px", "y_px", "depth_mm", "depth_uncertainty_mm"),
    )

    messages: tuple[Message, ...] = ()
    frames_seen: int = 0
    trace: Float32s = field(default_factory=_no_series)
    score: Float32s = field(default_factory=_no_series)
    series_start: int = 0
    series_step: int = 1
    faults: tuple[CameraFault, ...] = ()
    camera_numbers: Int64s = field(default_factory=lambda: np.arange(1, 10).reshape(3, 3))
    rig_fit: RigFit | None = None
    array: AlignedArray | None = None  # what was decoded; a stored result opens it again

    @property
    def present(self) -> bool:
        """Whether there is any message."""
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
        """The distance to that source, where the rig can support one."""
        return self.source.depth_mm if self.source else None

    @property
    def series_frames(self) -> Int64s:
        """The frame of each item of `trace` and `score`."""
        return self.series_start + self.series_step * np.arange(len(self.trace))

    @property
    def bit_score(self) -> BitScore | None:
        """The errors against the known message, if one is among its settings."""
        known = self.used(KnownMessage)
        return known.score(self.messages) if known.payload else None

    @property
    def doubts(self) -> list[str]:
        """Every reason for care, in sentences, the gravest first."""
        frames_by_doubt: dict[str, list[int]] = {}
        for message in self.messages:
            if message.settled and message.doubts:
                frames = frames_by_doubt.setdefault(", ".join(message.doubts), [])
                frames.append(int(message.edges[0]) + 1)
        of_messages = [
            f"The message at frame {first}{f' and {len(rest)} more' * bool(rest)}: {doubt}."
            for doubt, (first, *rest) in frames_by_doubt.items()
        ]
        of_depths = dict.fromkeys(m.source.depth_doubt for m in self.messages if m.settled)
        return [*of_messages, *filter(None, of_depths), *map(str, self.faults)]

    def used(self, group: type[Group]) -> Group:
        """The settings of one group that it was made with."""
        return group.from_values({k: v for each in self.settings for k, v in each.values().items()})

    def using(self, *groups: Settings) -> Self:
        """A copy with these settings, such as a known message, in place of their like."""
        others = [each for each in self.settings if type(each) not in map(type, groups)]
        return replace(self, settings=(*others, *groups))

    def of_array(self, array: AlignedArray) -> Self:
        """A copy that knows the cameras behind it, and calls them by their own numbers."""
        numbers = array.numbers * (self.camera_numbers > 0)
        faults = (replace(f, camera=int(array.numbers[f.row, f.col])) for f in self.faults)
        named = replace(self, array=array, camera_numbers=numbers, faults=tuple(faults))
        return named.using(array.mounting)

    def aligned_array(self) -> AlignedArray:
        """The views that were decoded, aligned, steadied and in step, for making pictures."""
        if self.array is not None:
            return self.array.fitted(self.rig_fit)
        if not self.origin.paths:
            raise InputError("This result names no recording, so it has no pictures.")
        recording = self.origin.open()
        assert isinstance(recording, CameraRecording)
        rig = Rig.of(self.used(CameraSetup), self.used(RigCorrections))
        return AlignedArray(recording.frames, rig, self.used(Mounting)).fitted(self.rig_fit)

    def blocked_cameras(self, source: Source) -> list[int]:
        """The numbers of the cameras that were used but hardly see a source."""
        if source.blocked is None:
            return []
        return sorted(self.camera_numbers[source.blocked & (self.camera_numbers > 0)].tolist())

    @classmethod
    def formats(cls) -> Formats:
        """The files that `save` can write."""
        from halocline.optics.storing import FORMATS

        return FORMATS

    def summary(self) -> dict[str, Any]:
        """The counts, the first texts, the lowest confidence and every doubt."""
        texts = [message.text for message in self.messages[:_NAMED_IN_SUMMARY]]
        lowest = min((message.overall_confidence for message in self.messages), default=None)
        levels_db = [message.snr_db for message in self.messages if message.snr_db is not None]
        spread_mm = self.source and self.source.depth_uncertainty_mm
        score = self.bit_score
        return {
            "messages": len(self.messages),
            "bits": len(self.bits),
            "text": " | ".join(texts),
            "confidence": lowest and round(lowest, 3),
            "snr_db": round(float(np.median(levels_db)), 1) if levels_db else None,
            "depth_mm": self.depth_mm and round(self.depth_mm, 1),
            "depth_uncertainty_mm": spread_mm and round(spread_mm, 1),
            "camera_faults": len(self.faults),
            **({"rig": str(fit)} if (fit := self.rig_fit) and fit.moves_views else {}),
            **({"score": str(score), "bit_error_rate": score.error_rate} if score else {}),
            **({"doubts": " ".join(doubts)} if (doubts := self.doubts) else {}),
        }

    def rows(self) -> Sequence[Mapping[str, Any]]:
        """One record for each message."""
        rate_hz, records = self.used(CameraSetup).frame_rate_hz, []
        for message in self.messages:
            start, source = float(message.edges[0]), message.source
            values = (
                *(message.transmitter, start, rate_hz and start / rate_hz, message.text),
                *(message.hex, len(message.bits), message.overall_confidence),
                "; ".join(filter(None, [*message.doubts, source.depth_doubt])),
                *(message.snr_db, message.frames_per_chip, source.x_px, source.y_px),
                *(source.depth_mm, source.depth_uncertainty_mm),
            )
            records.append(dict(zip(self.columns, values, strict=True)))
        return records

    def transmitter_levels(self) -> dict[int, Float32s]:
        """Each transmitter's level at `series_frames`. It is NaN between its messages."""
        frames, levels = self.series_frames, dict[int, Float32s]()
        for message in self.messages:
            if message.trace is not None and message.trace_frames is not None:
                if message.transmitter not in levels:
                    levels[message.transmitter] = np.full(len(frames), np.nan, np.float32)
                first, last = np.searchsorted(frames, message.trace_frames[[0, -1]])
                levels[message.transmitter][first : last + 1] = np.interp(
                    frames[first : last + 1], message.trace_frames, message.trace
                )
        return levels

    def variables(self) -> Mapping[str, Variable]:
        """The series, by frame."""
        series: dict[str, Any] = {
            "frame": self.series_frames,
            "trace": self.trace,
            "score": self.score,
        }
        levels = {f"transmitter_{n}": level for n, level in self.transmitter_levels().items()}
        return {name: Variable(("frame",), each) for name, each in (series | levels).items()}

    def draw(self, figure: "Figure") -> None:
        """Each transmitter's level against time, with its messages written over it."""
        levels = self.transmitter_levels() or {1: self.trace}
        panels = figure.subplots(len(levels), sharex=True, squeeze=False)[:, 0]
        for panel, (number, level) in zip(panels, levels.items(), strict=True):
            panel.plot(self.series_frames, level, linewidth=0.8)
            panel.set_ylabel(f"Level of transmitter {number}" if self.present else "Level")
            panel.margins(y=0.2)
            for message in (m for m in self.messages if m.transmitter == number):
                sure = message.overall_confidence
                panel.axvspan(*message.edges[[0, -1]], alpha=0.05 + 0.1 * sure, color="tab:green")
                place = message.edges[0], 0.93, f" {message.text} ({sure:.0%})"
                panel.text(*place, transform=panel.get_xaxis_transform(), parse_math=False)
        panels[-1].set_xlabel("Frame")
