"""What a recording is, whichever file or simulator it came from. Samples are read on demand."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.settings import Settings, setting


class LazyArray(Protocol):
    """Read-only and thread-safe; indexed by integers and slices. A NumPy array is one too."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, index: Any, /) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class SoundSetup(Settings, key="sound_setup"):
    sample_rate_hz: float = setting(help="Samples a second in each channel.", low=1e-6, high=1e10)


@dataclass(frozen=True, kw_only=True)
class ArraySetup(SoundSetup, key="array_setup"):
    """A uniform line array and, if it is active, its pulse."""

    element_spacing_m: float = setting(help="Distance between elements.", low=1e-6, high=1e4)
    sound_speed_mps: float = setting(help="Speed of sound in the medium.", low=1.0, high=1e5)
    centre_frequency_hz: float | None = setting(
        None, help="Centre of the pulse; the carrier of baseband data.", low=1e-3, unset="none"
    )
    bandwidth_hz: float | None = setting(
        None, help="Width of the pulse's frequency sweep.", low=1e-6, unset="none"
    )
    pulse_s: float | None = setting(
        None, help="Length of the pulse. Passive data has none.", low=0.0, unset="passive"
    )
    start_s: float = setting(0.0, help="Time of the first sample after the pulse begins.")
    axis_deg: float = setting(
        90.0, help="Compass direction from the first element to the last.", low=-360, high=360
    )
    source_east_m: float = setting(0.0, help="The source's position east of the array's centre.")
    source_north_m: float = setting(0.0, help="The source's position north of the array's centre.")
    latitude_deg: float | None = setting(
        None, help="WGS 84 latitude of the array's centre.", low=-90, high=90, unset="unknown"
    )
    longitude_deg: float | None = setting(
        None, help="WGS 84 longitude of the array's centre.", low=-180, high=360, unset="unknown"
    )

    @property
    def active(self) -> bool:
        return self.pulse_s is not None


@dataclass(frozen=True, kw_only=True)
class CameraSetup(Settings, key="camera_setup"):
    """What a file may say about its cameras. Views without geometry refocus in pixels."""

    frame_rate_hz: float | None = setting(None, help="Frames a second.", low=1e-3, unset="unknown")
    focal_length_mm: float | None = setting(
        None, help="Focal length of the lenses.", low=1e-3, unset="unknown"
    )
    pixel_pitch_um: float | None = setting(
        None, help="Distance between pixels on the sensor.", low=1e-3, unset="unknown"
    )
    camera_pitch_mm: float | None = setting(
        None, help="Distance between neighbouring cameras.", low=1e-3, unset="unknown"
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording:
    name: str  # for titles and messages
    paths: tuple[Path, ...] = ()  # every file that is read; none for one made in memory
    opened_with: Mapping[str, Any] = field(default_factory=dict)  # the fields of its `Origin`
    notices: tuple[str, ...] = ()  # what the reader repaired or doubts
    simulation: Mapping[str, Any] | None = None  # the simulator's settings
    truth: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # what the simulator put in


@dataclass(frozen=True, kw_only=True, eq=False)
class ArrayRecording(Recording):
    samples: LazyArray  # [ping, time, element]; real, or complex baseband
    setup: ArraySetup
    # One value a ping, under the names of ArraySetup (`axis_deg`, `source_east_m`, `latitude_deg`
    # ...), and `array_east_m`, `array_north_m` for the array's own movement.
    navigation: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class BeamformedImage(Recording):
    cbf_db: NDArray[np.floating]  # [range, bearing]
    range_m: NDArray[np.float64]  # half the travel path
    bearing_deg: NDArray[np.float64]
    attributes: Mapping[str, Any]  # the settings that made it, as far as they are known


@dataclass(frozen=True, kw_only=True, eq=False)
class Segment:
    """An unbroken stretch of sound: one file, or one run of records."""

    start: int  # position of its first sample on the timeline
    samples: LazyArray  # [time, channel]
    scale: float = 1.0  # turns stored values into shares of full scale
    path: Path | None = None

    @property
    def stop(self) -> int:
        return self.start + self.samples.shape[0]


@dataclass(frozen=True, kw_only=True, eq=False)
class SoundRecording(Recording):
    """One timeline, made of segments in time order with gaps between them."""

    segments: tuple[Segment, ...]
    rate_hz: float
    start_time: datetime | None = None  # of sample 0, in UTC

    @classmethod
    def from_samples(cls, samples: NDArray[Any], rate_hz: float, **details: Any) -> Self:
        """Wrap [time] or [time, channel] samples that are already in memory."""
        segment = Segment(start=0, samples=samples[:, None] if samples.ndim == 1 else samples)
        return cls(segments=(segment,), rate_hz=rate_hz, **{"name": "samples", **details})

    @property
    def length(self) -> int:
        return self.segments[-1].stop

    @property
    def channels(self) -> int:
        return self.segments[0].samples.shape[1]

    @property
    def duration_s(self) -> float:
        return self.length / self.rate_hz

    def read(self, start: int, stop: int, channel: int = 0) -> NDArray[np.float32]:
        """Samples `start` to `stop` of the timeline; NaN in gaps and beyond either end."""
        if not 0 <= channel < self.channels:
            raise InputError(f"There is no channel {channel}: choose 0 to {self.channels - 1}.")
        out = np.empty(stop - start, np.float32)
        filled = start
        first = bisect_right(self.segments, start, key=lambda segment: segment.stop)
        last = bisect_left(self.segments, stop, key=lambda segment: segment.start)
        for segment in self.segments[first:last]:
            low, high = max(filled, segment.start), min(stop, segment.stop)
            out[filled - start : low - start] = np.nan
            stored = segment.samples[low - segment.start : high - segment.start, channel]
            np.multiply(stored, np.float32(segment.scale), out=out[low - start : high - start])
            filled = high
        out[filled - start :] = np.nan
        return out


@dataclass(frozen=True, kw_only=True, eq=False)
class CameraRecording(Recording):
    # [time, row, col, y, x], with RGB last if in colour. A single video has one row and column.
    frames: LazyArray
    setup: CameraSetup
