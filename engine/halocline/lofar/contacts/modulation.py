"""DEMON: the rhythm with which a propeller modulates its own cavitation noise."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.lofargram.baseband import BandFilter, without_offset
from halocline.lofar.lofargram.grid import LofargramSettings, Span, usable_band
from halocline.lofar.lofargram.picture import Picture, draw
from halocline.lofar.lofargram.spectra import Lofargram
from halocline.parallel import map_blocks
from halocline.progress import Progress, portion, silent
from halocline.settings import Settings, setting

_MOST_ENVELOPE_SAMPLES = 2**25
_BLOCK_SAMPLES = 2**21
_BLADES = range(3, 8)
_MOST_HARMONICS = 21
_PEAK_SIGMAS = 4.5  # noise alone rarely passes this in any of a few hundred bins
_BLADE_MARGIN_DB = 2.0
_PEAK_SD_BINS = 0.2
_PULSE_SAMPLES, _PULSE_CONTRAST, _LONGEST_PAUSE_S = 2**15, 4.0, 8.0


@dataclass(frozen=True, kw_only=True)
class DemonSettings(Settings, key="demon"):
    """Which noise `demon` listens to, and which rates it looks for.

    Examples
    --------
    >>> lofar.DemonSettings(cavitation_band_hz=(2000, 8000)).highest_rate_hz
    50.0
    """

    cavitation_band_hz: tuple[float, float] | None = setting(
        None,
        help="The noise whose envelope is analysed. Automatic is the top three octaves recorded.",
        low=1,
        high=1e7,
    )
    highest_rate_hz: float = setting(50.0, help="Fastest modulation to show.", low=2, high=1000)
    rate_resolution_hz: float | None = setting(
        None, label="Rate bin", help="Width of a modulation bin.", low=0.01, high=10
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class Propeller:
    """`blades` is None when no harmonic stands out; `shaft_hz` may then be the blade rate.

    Examples
    --------
    >>> lofar.Propeller(shaft_hz=2.5, blades=4).blade_hz
    10.0
    """

    shaft_hz: float
    blades: int | None
    shaft_sd_hz: float = 0.0  # the standard deviation of the rate as it is heard

    @property
    def blade_hz(self) -> float | None:
        return None if self.blades is None else self.blades * self.shaft_hz


@dataclass(frozen=True, kw_only=True, eq=False)
class Demon:
    """What `demon` heard: a `propeller`, or a train of pulses at `pulses_hz`, or neither.

    Examples
    --------
    >>> sea = io.SoundRecording.from_samples(np.random.default_rng(0).normal(size=30_000), 1000)
    >>> heard = lofar.demon(sea)
    >>> heard.propeller, heard.pulses_hz
    (None, None)
    """

    picture: Picture  # modulation rate against time since `start_s`
    start_s: float
    cavitation_band_hz: Span
    rates_hz: NDArray[np.float64]
    spectrum_db: NDArray[np.float64]  # the average, over its background
    propeller: Propeller | None
    pulses_hz: float | None = None  # pings or clicks a second, as of an echo sounder


def demon(
    recording: SoundRecording,
    settings: DemonSettings | None = None,
    *,
    span_s: Span | None = None,
    channel: int = 0,
    progress: Progress = silent,
) -> Demon:
    """Find a propeller's rates, by band-passing and rectifying its noise.

    Parameters
    ----------
    span_s
        The start and end to listen to. By default, the whole recording.

    Examples
    --------
    >>> turns = 2 * np.pi * 2.5 * np.arange(60_000) / 2000
    >>> beat = 1 + 0.2 * np.cos(turns) + 0.4 * np.cos(4 * turns)
    >>> noise = beat * np.random.default_rng(0).normal(size=len(turns))
    >>> propeller = lofar.demon(io.SoundRecording.from_samples(noise, 2000)).propeller
    >>> round(propeller.shaft_hz, 1), propeller.blades
    (2.5, 4)
    """
    from scipy.ndimage import median_filter

    settings = settings or DemonSettings()
    start_s, end_s = np.clip(span_s or (0, math.inf), 0, recording.duration_s).tolist()
    band_hz = _cavitation_band(settings, recording.rate_hz)
    factor = int(recording.rate_hz / (4 * settings.highest_rate_hz))
    smoother = BandFilter(rate_hz=recording.rate_hz, factor=factor)
    outputs = range(int(start_s * smoother.rate_hz), int(end_s * smoother.rate_hz))
    if not 16 <= len(outputs) <= _MOST_ENVELOPE_SAMPLES:
        longest_h = _MOST_ENVELOPE_SAMPLES / smoother.rate_hz / 3600
        raise InputError(f"DEMON takes from a few seconds to {longest_h:.0f} hours of sound.")
    envelope = _envelope(recording, channel, band_hz, smoother, outputs, portion(progress, 0, 0.9))

    # Sixteen or more spectra in the average keep chance peaks low.
    automatic_hz = max(2.0 ** math.ceil(math.log2(8 / (end_s - start_s))), 0.125)
    analysis = LofargramSettings(
        band_hz=(0, settings.highest_rate_hz), bin_hz=settings.rate_resolution_hz or automatic_hz
    )
    lofargram = Lofargram(SoundRecording.from_samples(envelope, smoother.rate_hz), analysis)
    picture = draw(lofargram, progress=portion(progress, 0.9, 1))
    spectrum_db = picture.average_spectrum_db()
    if not np.isfinite(spectrum_db).all():
        raise InputError("There is no sound in this span. Choose another for DEMON.")
    spectrum_db -= median_filter(spectrum_db, 41, mode="mirror")
    pulses_hz = _pulse_rate_hz(envelope, smoother.rate_hz, settings.highest_rate_hz)
    return Demon(
        picture=picture,
        start_s=start_s,
        cavitation_band_hz=band_hz,
        rates_hz=picture.frequencies_hz,
        spectrum_db=spectrum_db,
        propeller=None if pulses_hz else find_propeller(picture.frequencies_hz, spectrum_db),
        pulses_hz=pulses_hz,
    )


def _pulse_rate_hz(
    envelope: NDArray[np.inexact], rate_hz: float, highest_hz: float
) -> float | None:
    """Blades swell and ebb through much of a turn, while a ping is over in a moment.

    So the likeness of a propeller's envelope to its own past swings as far down as up, while that
    of pulses lies flat but for a spike at each period.
    """
    from scipy.ndimage import maximum_filter1d, uniform_filter1d
    from scipy.signal import correlate

    beats = without_offset(envelope[:_PULSE_SAMPLES]).astype(float)
    shortest, longest = (
        round(rate_hz / highest_hz),
        min(round(_LONGEST_PAUSE_S * rate_hz), len(beats) // 5),
    )
    if longest <= shortest:
        return None
    beats -= uniform_filter1d(beats, longest)
    likeness = correlate(beats, beats)[len(beats) - 1 :]
    lags = np.arange(shortest, longest)
    # Two snaps of a shrimp make one spike by chance, but no second one at twice the lag.
    repeated = np.minimum(likeness[lags], maximum_filter1d(likeness, 3)[2 * lags])
    if repeated.max() <= _PULSE_CONTRAST * abs(np.percentile(likeness[lags], 10)):
        return None
    first = lags[np.argmax(repeated > 0.5 * repeated.max())]
    around = np.arange(first - 1, first + 3)
    return rate_hz / float(np.average(around, weights=likeness[around].clip(0)))


def _cavitation_band(settings: DemonSettings, rate_hz: float) -> Span:
    top_hz = 0.45 * rate_hz
    automatic_hz = (min(top_hz, 20e3) / 8, min(top_hz, 20e3))
    low_hz, high_hz = usable_band(settings.cavitation_band_hz or automatic_hz, rate_hz)
    high_hz = min(high_hz, top_hz)
    if high_hz - low_hz < 2 * settings.highest_rate_hz:
        raise InputError(
            f"A cavitation band of {low_hz:g} to {high_hz:g} Hz cannot carry modulation at "
            f"{settings.highest_rate_hz:g} Hz. Widen the band or lower the highest rate."
        )
    return low_hz, high_hz


def _envelope(
    recording: SoundRecording,
    channel: int,
    band_hz: Span,
    smoother: BandFilter,
    outputs: range,
    progress: Progress,
) -> NDArray[np.inexact]:
    from scipy.signal import butter, sosfilt

    sections = butter(4, band_hz, "bandpass", fs=recording.rate_hz, output="sos")
    settling = int(20 * recording.rate_hz / min(band_hz[0], band_hz[1] - band_hz[0]))

    def rectified(start: int, stop: int) -> NDArray[np.float32]:
        samples = recording.read(start - settling, stop, channel)
        heard = np.isfinite(samples)
        passed = sosfilt(sections, without_offset(samples))
        # The magnitude, unlike the square, adds no harmonics and gives snaps little weight.
        return np.where(heard, np.abs(passed), np.nan)[settling:].astype(np.float32)

    size = max(_BLOCK_SAMPLES // smoother.factor, 1)
    blocks = [outputs[first : first + size] for first in range(0, len(outputs), size)]
    parts = []
    for part in map_blocks(lambda block: smoother.read(rectified, block.start, block.stop), blocks):
        parts.append(part)
        progress(len(parts) / len(blocks))
    return np.concatenate(parts)


def find_propeller(
    rates_hz: NDArray[np.float64], spectrum_db: NDArray[np.float64]
) -> Propeller | None:
    """Fit a comb to a spectrum's peaks: its spacing is the shaft rate, its tallest tooth blades."""
    bin_hz = float(rates_hz[1] - rates_hz[0])
    peaks_hz, peaks_db = _peaks(rates_hz, spectrum_db)
    tallest_hz = peaks_hz[np.argsort(-peaks_db)[:8]]
    spacings_hz = np.divide.outer(tallest_hz, np.arange(1, _BLADES.stop)).ravel()
    best_score, best = -math.inf, None
    for spacing_hz in spacings_hz[spacings_hz >= 3 * bin_hz]:
        numbers = np.rint(peaks_hz / spacing_hz).astype(int)
        fits = np.abs(peaks_hz - numbers * spacing_hz) < 0.6 * bin_hz
        fits &= (numbers >= 1) & (numbers <= _MOST_HARMONICS)
        if not fits.any():
            continue
        # Missing teeth count against a comb, or half the true spacing would fit as well.
        score = np.sum(1 + peaks_db[fits] / 20) - 0.15 * (numbers[fits].max() - fits.sum())
        if score > best_score:
            shaft_hz = float(peaks_hz[fits] @ numbers[fits] / (numbers[fits] @ numbers[fits]))
            teeth_db = np.bincount(numbers[fits], peaks_db[fits], _BLADES.stop + 1)
            sd_hz = _PEAK_SD_BINS * bin_hz / float(np.linalg.norm(numbers[fits]))
            best_score = score
            best = Propeller(shaft_hz=shaft_hz, blades=_blades(teeth_db), shaft_sd_hz=sd_hz)
    return best


def _peaks(
    rates_hz: NDArray[np.float64], spectrum_db: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the significant maxima, placed between bins by a parabola."""
    spread_db = 1.4826 * np.median(np.abs(spectrum_db))
    left, middle, right = spectrum_db[:-2], spectrum_db[1:-1], spectrum_db[2:]
    found = (middle > left) & (middle >= right) & (middle > _PEAK_SIGMAS * spread_db)
    found[:2] = False  # slow changes of level
    left, middle, right = left[found], middle[found], right[found]
    shift = 0.5 * (left - right) / (left - 2 * middle + right)
    return rates_hz[1:-1][found] + shift * (rates_hz[1] - rates_hz[0]), middle


def _blades(teeth_db: NDArray[np.number]) -> int | None:
    blades = max(_BLADES, key=lambda count: teeth_db[count])
    neighbours_db = max(teeth_db[blades - 1], teeth_db[blades + 1])
    return blades if teeth_db[blades] > neighbours_db + _BLADE_MARGIN_DB else None
