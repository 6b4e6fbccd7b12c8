"""What a lofargram is asked to be, and the cells that this gives on a recording."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.lofargram.coverage import unbroken_runs
from halocline.settings import Settings, setting

Span = tuple[float, float]

MIN_BINS, MAX_BINS = 4, 2**18
MAX_WINDOW_SAMPLES = 2**28
COSINE_TERMS = {
    "hann": (0.5, -0.5),
    "hamming": (0.54, -0.46),
    "blackman-harris": (0.35875, -0.48829, 0.14128, -0.01168),
}
# Below the least factor a direct transform is cheaper; above the most, the filter is too long.
_LEAST_FACTOR, _MOST_FACTOR = 8, 1024
_LEAST_TRANSFORM = 256  # keeps the band filter short beside the window


@dataclass(frozen=True, kw_only=True)
class LofargramSettings(Settings, key="lofargram"):
    """The channel, the band and the size of the cells of a `Lofargram`.

    Examples
    --------
    >>> settings = lofar.LofargramSettings(band_hz=(40, 60), bin_hz=0.25)
    >>> lofar.Lofargram(lofar.simulate(lofar.SceneSettings()), settings).grid.bins
    81
    """

    channel: int = setting(0, help="The channel to analyse, counted from 0.", low=0, high=65535)
    band_hz: tuple[float, float] = setting(
        (0.0, 200.0), help="Frequencies to analyse; cut at half the sample rate.", low=0, high=1e7
    )
    bin_hz: float | None = setting(
        None,
        label="Bin width",
        help="Width of a frequency bin. The window lasts one over this.",
        low=0.01,
        high=1e5,
    )
    integration_s: float | None = setting(
        None,
        help="Time averaged into each row. Automatic is half a window, one spectrum a row.",
        low=1e-4,
        high=86400,
    )
    normalise: bool = setting(
        True,
        label="Normalise background",
        help="Show each cell against the noise beside it (split window), not as a level.",
    )
    background_bins: int = setting(
        20,
        help="Bins on each side of a cell that measure its background.",
        low=2,
        high=2000,
        advanced=True,
    )
    window: str = setting(
        "hann",
        help="Taper of each spectrum.",
        choices={
            "hann": "Narrow lines and little leakage: right for most work.",
            "hamming": "Slightly narrower lines, with more distant leakage.",
            "blackman-harris": "Wider lines, with leakage 92 dB down: for very strong tones.",
        },
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.band_hz[0] >= self.band_hz[1]:
            raise InputError("The band's upper frequency must be above its lower one.")


def usable_band(band_hz: Span, rate_hz: float) -> Span:
    """Return the part of a band that lies below the Nyquist frequency."""
    if band_hz[0] >= rate_hz / 2:
        raise InputError(
            f"The recording holds nothing above {rate_hz / 2:g} Hz. Choose a lower band."
        )
    return band_hz[0], min(band_hz[1], rate_hz / 2)


@dataclass(frozen=True, slots=True, kw_only=True)
class Grid:
    """Row k covers k to k + 1 times `step_s`; column j is centred on (first_bin + j) * bin_hz."""

    rows: int
    step_s: float
    frames_per_row: int  # spectra averaged into a row; they overlap by half or more
    first_bin: int
    bins: int
    bin_hz: float
    factor: int  # decimation before the transform
    centre_bin: int  # shifted to zero before decimating
    transform_length: int  # in decimated samples

    @property
    def frequencies_hz(self) -> NDArray[np.float64]:
        return np.arange(self.first_bin, self.first_bin + self.bins, dtype=float) * self.bin_hz

    def rows_in(self, span_s: Span | None) -> range:
        """Return the rows that a span touches; None means all."""
        return _touched(span_s, origin=0.0, step=self.step_s, count=self.rows)

    def bins_in(self, band_hz: Span | None) -> range:
        origin = (self.first_bin - 0.5) * self.bin_hz
        return _touched(band_hz, origin=origin, step=self.bin_hz, count=self.bins)


def _touched(span: Span | None, *, origin: float, step: float, count: int) -> range:
    if span is None:
        return range(count)
    first = min(max(math.floor((span[0] - origin) / step), 0), count - 1)
    return range(first, min(max(math.ceil((span[1] - origin) / step), first + 1), count))


def plan_grid(recording: SoundRecording, settings: LofargramSettings) -> Grid:
    """Return the cells of the lofargram, or raise InputError if the recording cannot give them."""
    rate_hz = recording.rate_hz
    low_hz, high_hz = usable_band(settings.band_hz, rate_hz)
    longest_s = int(np.diff(unbroken_runs(recording)).max()) / rate_hz
    asked_hz = settings.bin_hz or _balanced_bin_hz(high_hz - low_hz, longest_s)
    _check_bins(asked_hz, high_hz - low_hz, longest_s, rate_hz)

    # A band that starts near zero stays real, which halves the filter's work.
    centre_hz = 0.0 if low_hz < high_hz / 3 else (low_hz + high_hz) / 2
    reach_hz = high_hz - centre_hz + asked_hz
    factor, length = _split_window(round(rate_hz / asked_hz), int(rate_hz / (4 * reach_hz)))
    bin_hz = rate_hz / (factor * length)
    first_bin = math.ceil(low_hz / bin_hz - 1e-6)
    last_bin = min(math.floor(high_hz / bin_hz + 1e-6), factor * length // 2)

    step_s = max(settings.integration_s or 0.5 / bin_hz, factor / rate_hz)
    step_s = min(step_s, recording.duration_s)
    frames_per_row = max(1, math.ceil(2 * step_s * bin_hz - 1e-6))
    return Grid(
        rows=max(1, math.ceil(recording.duration_s / step_s - 0.5 / frames_per_row)),
        step_s=step_s,
        frames_per_row=frames_per_row,
        first_bin=first_bin,
        bins=last_bin - first_bin + 1,
        bin_hz=bin_hz,
        factor=factor,
        centre_bin=round(centre_hz / bin_hz) if factor > 1 else 0,
        transform_length=length,
    )


def _balanced_bin_hz(width_hz: float, duration_s: float) -> float:
    """A power of two that gives about as many rows as bins, and no more bins than a screen."""
    balanced_hz = max(math.sqrt(width_hz / (2 * max(duration_s, 1e-9))), width_hz / 1000)
    return max(2.0 ** round(math.log2(min(balanced_hz, width_hz / (2 * MIN_BINS)))), 0.01)


def _check_bins(bin_hz: float, width_hz: float, longest_s: float, rate_hz: float) -> None:
    if bin_hz * longest_s < 1:
        raise InputError(
            f"Bins of {bin_hz:g} Hz need {1 / bin_hz:g} s of unbroken sound, and the recording "
            f"has {longest_s:.3g} s. Choose wider bins or a wider band."
        )
    if width_hz < MIN_BINS * bin_hz:
        raise InputError(
            f"The band holds fewer than {MIN_BINS} bins of {bin_hz:g} Hz. "
            "Choose narrower bins or a wider band."
        )
    if width_hz > MAX_BINS * bin_hz:
        raise InputError(
            f"The band holds more than {MAX_BINS:,} bins of {bin_hz:g} Hz. "
            "Choose wider bins or a narrower band."
        )
    if rate_hz / bin_hz > MAX_WINDOW_SAMPLES:
        raise InputError(
            f"At this sample rate bins must be at least {rate_hz / MAX_WINDOW_SAMPLES:.2g} Hz."
        )


def _split_window(samples: int, allowed_factor: int) -> tuple[int, int]:
    """Return a decimation and a transform length whose product is, if possible, `samples`."""
    most = min(allowed_factor, _MOST_FACTOR, samples // _LEAST_TRANSFORM)
    if most < _LEAST_FACTOR:
        return 1, samples
    exact = (factor for factor in range(most, most // 2, -1) if samples % factor == 0)
    factor = next(exact, most)
    return factor, round(samples / factor)
