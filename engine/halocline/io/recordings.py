"""What a recording is, whichever file or simulator it came from. Samples are read on demand."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.errors import InputError
from halocline.io.setups import ArraySetup, CameraSetup, SoundSetup
from halocline.settings import lists_settings

UNNAMED = "samples"


class LazyArray(Protocol):
    """Read-only and thread-safe; indexed by integers and slices. A NumPy array is one too."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, index: Any, /) -> Any: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording:
    """What every kind of recording has: a name, its files, and what the reader has to say.

    Examples
    --------
    >>> sound = io.SoundRecording.from_samples(np.zeros(100), 1000, name="Quiet")
    >>> sound.name, sound.paths, sound.notices
    ('Quiet', (), ())
    """

    name: str  # for titles and messages
    paths: tuple[Path, ...] = ()  # every file that is read; none for one made in memory
    opened_with: Mapping[str, Any] = field(default_factory=dict)  # the fields of its `Origin`
    notices: tuple[str, ...] = ()  # what the reader repaired or doubts
    damage: list[str] = field(default_factory=list)  # grows as reads meet damaged parts
    simulation: Mapping[str, Any] | None = None  # the simulator's settings
    truth: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # what the simulator put in


@dataclass(frozen=True, kw_only=True, eq=False)
class ArrayRecording(Recording):
    """The elements of an array, for one ping or several. Passive data is one long ping.

    Examples
    --------
    >>> array = io.ArrayRecording.from_samples(
    ...     np.zeros((4000, 3)), sample_rate_hz=4000, element_spacing_m=0.75, sound_speed_mps=1500
    ... )
    >>> array.samples.shape, array.positions_m[:, 0].tolist()
    ((1, 4000, 3), [-0.75, 0.0, 0.75])
    """

    samples: LazyArray  # [ping, time, element]; real, or complex baseband
    setup: ArraySetup
    # One value a ping, under the names of ArraySetup (`axis_deg`, `source_east_m`, `latitude_deg`
    # ...), and `array_east_m`, `array_north_m` for the array's own movement. `time_s` is
    # how long after `start_time` each ping's first sample was taken.
    navigation: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    # [element, 2 or 3]: x along `axis_deg`, y to its left, z up. They beat the setup's spacing.
    element_position_m: NDArray[np.float64] | None = None
    full_scale_db: float | None = None  # a sample of 1 in dB re 1 µPa, if the file says
    start_time: datetime | None = None  # of the first ping's first sample, in UTC

    def __post_init__(self) -> None:
        if self.element_position_m is not None:
            checked = checked_positions(self.element_position_m, self.samples.shape[2])
            object.__setattr__(self, "element_position_m", checked)
        elif self.setup.element_spacing_m is None:
            raise InputError("An array needs an element spacing or its elements' positions.")

    @classmethod
    @lists_settings(ArraySetup)
    def from_samples(
        cls,
        samples: ArrayLike,
        *,
        element_position_m: ArrayLike | None = None,
        start_time: datetime | None = None,
        name: str = UNNAMED,
        **setup: Any,
    ) -> Self:
        """Wrap samples that are already in memory, without copying them.

        Parameters
        ----------
        samples
            [time, element] or [ping, time, element]; real, or complex baseband. Integers are
            shares of their type's range.
        element_position_m
            [element, 2 or 3], in place of a spacing: x towards the last element, y to its left
            and z up.
        start_time
            Of the first ping. One with no zone is in UTC.
        {settings}

        Examples
        --------
        >>> corners_m = [(0, 0), (1, 0), (0, 1)]
        >>> values = {"sample_rate_hz": 100, "sound_speed_mps": 340}
        >>> io.ArrayRecording.from_samples(
        ...     np.zeros((500, 3)), element_position_m=corners_m, **values
        ... ).positions_m.shape
        (3, 3)
        """
        held = _numbers(samples, (2, 3), "[time, element] or [ping, time, element]", "iufc")
        if held.dtype.kind in "iu" and full_scale(held.dtype) == (0, 1):
            held = held.astype(np.float64)
        if held.shape[-1] < 2:
            raise InputError("An array needs two or more elements, along the last axis.")
        described = ArraySetup.from_values(setup)
        if held.dtype.kind == "c" and described.centre_frequency_hz is None:
            raise InputError("Complex samples are baseband, and need their centre frequency.")
        return cls(
            name=name,
            samples=held[None] if held.ndim == 2 else held,
            setup=described,
            element_position_m=None if element_position_m is None else np.array(element_position_m),
            start_time=_in_utc(start_time),
        )

    @property
    def positions_m(self) -> NDArray[np.float64]:
        """[element, 3]: the stated positions, or else an even line along x about its middle."""
        count, stated = self.samples.shape[2], self.element_position_m
        if stated is None:
            assert self.setup.element_spacing_m is not None
            stated = (np.arange(count)[:, None] - (count - 1) / 2) * self.setup.element_spacing_m
        return np.pad(stated, ((0, 0), (0, 3 - stated.shape[1])))


@dataclass(frozen=True, kw_only=True, eq=False)
class BeamformedImage(Recording):
    """An image of range and bearing that arrives without its elements' samples."""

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
    file_offset: int = 0  # position of its first sample among those of its file

    @property
    def stop(self) -> int:
        return self.start + self.samples.shape[0]


@dataclass(frozen=True, kw_only=True, eq=False)
class SoundRecording(Recording):
    """One timeline, made of segments in time order with gaps between them.

    Examples
    --------
    >>> sound = io.SoundRecording.from_samples(np.zeros((3000, 2)), 1000)
    >>> sound.channels, sound.duration_s
    (2, 3.0)
    """

    segments: tuple[Segment, ...]
    rate_hz: float
    start_time: datetime | None = None  # of sample 0, in UTC

    @classmethod
    def from_samples(
        cls,
        samples: ArrayLike,
        rate_hz: float,
        *,
        start_time: datetime | None = None,
        name: str = UNNAMED,
        **details: Any,
    ) -> Self:
        """Wrap samples that are already in memory, without copying them.

        Parameters
        ----------
        samples
            [time] or [time, channel], with NaN in gaps. Integers are shares of their type's range.
        start_time
            Of the first sample. One with no zone is in UTC.
        details
            Other fields of `Recording`, such as `notices`.

        Examples
        --------
        >>> io.SoundRecording.from_samples(np.int16([16384, -8192]), 1000).read(0, 2).tolist()
        [0.5, -0.25]
        """
        held = _numbers(samples, (1, 2), "[time] or [time, channel]", "iuf")
        middle, half_range = full_scale(held.dtype)
        held = held - np.float64(middle) if middle else held
        segment = Segment(start=0, samples=held.reshape(len(held), -1), scale=1 / half_range)
        return cls(
            name=name,
            segments=(segment,),
            rate_hz=SoundSetup(sample_rate_hz=rate_hz).sample_rate_hz,
            start_time=_in_utc(start_time),
            **details,
        )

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
        return read_segments(self.segments, range(start, stop), channel, out)

    def read_channels(self, start: int, stop: int) -> NDArray[np.float32]:
        """As `read`, but every channel in one pass: [time, channel]."""
        out = np.empty((stop - start, self.channels), np.float32)
        return read_segments(self.segments, range(start, stop), slice(None), out)


def read_segments(
    segments: Sequence[Segment], times: range, channels: int | slice, out: NDArray[Any]
) -> NDArray[Any]:
    """Fill `out` with the samples at these places on the timeline, and with NaN in its gaps."""
    filled = 0
    first = bisect_right(segments, times.start, key=lambda segment: segment.stop)
    last = bisect_left(segments, times.stop, key=lambda segment: segment.start)
    for segment in segments[first:last]:
        low, high = bisect_left(times, segment.start, filled), bisect_left(times, segment.stop)
        own = times[low:high]
        within = slice(own.start - segment.start, own.stop - segment.start, own.step)
        out[filled:low] = np.nan
        stored = segment.samples[within, channels]
        with np.errstate(invalid="ignore"):  # a file may hold a NaN of the kind that signals
            np.multiply(stored, np.float32(segment.scale), out=out[low:high])
        filled = high
    out[filled:] = np.nan
    return out


@dataclass(frozen=True, kw_only=True, eq=False)
class CameraRecording(Recording):
    """The frames of a grid of cameras, or of one, in step.

    Examples
    --------
    >>> io.CameraRecording.from_frames(np.zeros((5, 2, 3, 48, 64), "u1")).frames.shape
    (5, 2, 3, 48, 64)
    """

    # [time, row, col, y, x], with RGB last if in colour. A single video has one row and column.
    frames: LazyArray
    setup: CameraSetup

    @classmethod
    @lists_settings(CameraSetup)
    def from_frames(cls, frames: ArrayLike, *, name: str = "frames", **setup: Any) -> Self:
        """Wrap frames that are already in memory, without copying them.

        Parameters
        ----------
        frames
            [time, row, col, y, x], or [time, y, x] from one camera; with RGB last if in colour.
        {settings}

        Examples
        --------
        >>> film = io.CameraRecording.from_frames(np.zeros((5, 48, 64, 3), "u1"), frame_rate_hz=20)
        >>> film.frames.shape
        (5, 1, 1, 48, 64, 3)
        """
        axes = "[time, row, col, y, x] or [time, y, x], with RGB last if in colour"
        held = _numbers(frames, (3, 4, 5, 6), axes, "iuf")
        if held.ndim in (4, 6) and held.shape[-1] != 3:
            raise InputError(f"The array must be {axes}, not of shape {held.shape}.")
        held = held[:, None, None] if held.ndim < 5 else held
        return cls(name=name, frames=held, setup=CameraSetup(**setup))


def full_scale(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The middle of a type's range, and half of that range: the one rule for integer samples.

    No converter has 64 bits, so such integers are plain numbers, as floating-point ones are.
    """
    if dtype.kind not in "iu" or dtype.itemsize > 4:
        return 0.0, 1.0
    half_range = 2.0 ** (8 * dtype.itemsize - 1)
    return half_range * (dtype.kind == "u"), half_range


def checked_positions(positions_m: ArrayLike, count: int) -> NDArray[np.float64]:
    given = np.asarray(positions_m)
    if given.shape not in ((count, 2), (count, 3)) or given.dtype.kind not in "iuf":
        raise InputError(
            f"The positions must be 2 or 3 numbers for each of {count} elements, "
            f"not of shape {given.shape}."
        )
    if not np.isfinite(given).all() or not np.ptp(given, axis=0).any():
        raise InputError("The elements' positions must be finite, and not all the same.")
    return given.astype(np.float64)


def _numbers(values: ArrayLike, ndims: tuple[int, ...], axes: str, kinds: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in kinds:
        raise InputError(f"The array must hold {'real ' * ('c' not in kinds)}numbers.")
    if array.ndim not in ndims or not array.size:
        raise InputError(f"The array must be {axes}, not of shape {array.shape}.")
    return array


def _in_utc(time: datetime | None) -> datetime | None:
    return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))
