"""The filter that each element passes through: a matched filter, or a band of passive listening."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Complex128s, Float64s
from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.io.setups import ArraySetup
from halocline.oawrs.settings import EchoSettings

LONGEST_REPLICA = 1 << 21
_IMPULSE_BANDWIDTH = 0.8  # of its centre frequency, as from a usual pulse-echo transducer
_ROLL_OFF = 0.06  # of a matched filter's band, at both edges together
_WIDEST_SUBBAND = 2 ** (1 / 3)  # a beam's width then varies by 12 % either way


@dataclass(frozen=True, kw_only=True, eq=False)
class Band:
    centre_hz: float
    width_hz: float  # nominal: one over this is a range cell
    skirt_hz: float  # how far the response reaches beyond either nominal edge
    length_s: float  # how far past a moment the filter reads
    response: Callable[[Float64s], NDArray[np.inexact]]

    @property
    def occupied_hz(self) -> float:
        return self.width_hz + 2 * self.skirt_hz

    def power_response(self, points: int = 2048) -> tuple[Float64s, Float64s]:
        """Offsets from the centre, in even steps over the occupied band, and the power passed."""
        offset_hz = ((np.arange(points) + 0.5) / points - 0.5) * self.occupied_hz
        return offset_hz, np.abs(self.response(self.centre_hz + offset_hz)) ** 2

    @property
    def noise_width_hz(self) -> float:
        """White noise leaves the filter with its power in this many hertz."""
        return float(self.power_response()[1].mean() * self.occupied_hz)

    @property
    def echo_width_s(self) -> float:
        """Energy of the compressed pulse over its peak power."""
        power = self.power_response()[1]
        return float((power**2).mean() / power.mean() ** 2 / self.occupied_hz)

    def independent_looks(self, samples: int, rate_hz: float) -> float:
        """The number of independent values whose mean is as steady as that of these samples."""
        offset_hz, power = self.power_response(512)
        # Samples further apart than these are all but uncorrelated.
        lag = np.arange(1, min(samples, 128))
        correlation = np.exp(2j * np.pi * np.outer(lag / rate_hz, offset_hz)) @ power / power.sum()
        return float(samples**2 / (samples + 2 * (samples - lag) @ np.abs(correlation) ** 2))


def tukey(share: Float64s, slopes: float) -> Float64s:
    """Tukey's window at `share` (0 to 1) of its length; `slopes` of it is tapered."""
    inside = np.minimum(share, 1 - share) / max(slopes / 2, 1e-12)
    return np.sin(np.pi / 2 * np.clip(inside, 0, 1)) ** 2


def matched_band(setup: ArraySetup, echo: EchoSettings, *, baseband: bool) -> Band:
    """The pulse's matched filter. An echo of that pulse peaks at its own mean square."""
    if echo.replica:
        return _recorded_pulse(Path(echo.replica), setup, baseband)
    pulse = setup.centre_frequency_hz, setup.bandwidth_hz, setup.pulse_s
    return _described_pulse(*pulse, echo.sweep.replace("auto", "up"), echo.pulse_taper)


@lru_cache(maxsize=4)  # every ping is tried with each sweep
def _described_pulse(
    centre_hz: float | None, width_hz: float | None, pulse_s: float | None, sweep: str, taper: float
) -> Band:
    if centre_hz is not None and not pulse_s:
        width_hz = width_hz or _IMPULSE_BANDWIDTH * centre_hz
    if pulse_s and sweep == "cw":
        width_hz = 1 / pulse_s
    if centre_hz is None or width_hz is None:
        raise InputError(
            "Active data needs its centre frequency and bandwidth. Give both, or for a pulse of "
            "one frequency set the sweep to cw."
        )
    if not pulse_s:
        return Band(
            centre_hz=centre_hz,
            width_hz=width_hz,
            skirt_hz=0.1 * width_hz,
            length_s=0.0,
            response=lambda hz: tukey((hz - centre_hz) / (1.2 * width_hz) + 0.5, 1 / 3),
        )
    count = max(256, round(4 * width_hz * pulse_s))
    if count > LONGEST_REPLICA:
        raise InputError(f"A pulse of {pulse_s:g} s over {width_hz:g} Hz is too long. Check both.")
    share = (np.arange(count) + 0.5) / count
    cycles = pulse_s * _sweep_cycles_per_s(sweep, share, centre_hz, width_hz)
    pulse = tukey(share, taper) * np.exp(2j * np.pi * cycles)
    spectrum = _PulseSpectrum(pulse, count / pulse_s, centre_hz, first_s=pulse_s / count / 2)
    return spectrum.matched(centre_hz, max(width_hz, 1 / pulse_s), pulse_s)


def _sweep_cycles_per_s(sweep: str, share: Float64s, centre_hz: float, width_hz: float) -> Float64s:
    """The pulse's phase about its centre frequency, over its length, at each `share` of that."""
    rise_hz = 0.0 if sweep == "cw" else -width_hz if sweep.endswith("down") else width_hz
    if not sweep.startswith("hfm"):
        return rise_hz / 2 * (share - 0.5) ** 2
    if width_hz >= 2 * centre_hz:
        raise InputError("A hyperbolic sweep cannot reach 0 Hz. Check the bandwidth.")
    first_hz, last_hz = centre_hz - rise_hz / 2, centre_hz + rise_hz / 2  # the period is linear
    return -first_hz * last_hz / rise_hz * np.log1p(-rise_hz / last_hz * share) - centre_hz * share


def listening_bands(low_hz: float, high_hz: float) -> list[Band]:
    """Bands of at most a third of an octave, whose powers add up to the whole band's."""
    if not 0 < low_hz < high_hz <= 1024 * low_hz:
        raise InputError(
            f"The band {low_hz:g} to {high_hz:g} Hz must rise, start above 0 and span at most "
            "ten octaves."
        )
    count = max(1, int(np.ceil(np.log(high_hz / low_hz) / np.log(_WIDEST_SUBBAND) - 1e-6)))
    edges_hz = np.geomspace(low_hz, high_hz, count + 1)
    crossover = 0.04 * (edges_hz[1] / edges_hz[0] - 1)

    def above(hz: Float64s, edge_hz: float) -> Float64s:
        return np.pi / 2 * np.clip((hz / edge_hz - 1) / (2 * crossover) + 0.5, 0, 1)

    def between(low: float, high: float) -> Band:
        return Band(
            centre_hz=(low + high) / 2,
            width_hz=high - low,
            skirt_hz=crossover * high,
            length_s=0.0,
            response=lambda hz: np.sin(above(hz, low)) * np.cos(above(hz, high)),
        )

    return [between(low, high) for low, high in pairwise(edges_hz.tolist())]


class _PulseSpectrum:
    """A pulse's Fourier transform, finely sampled so that any frequency can be looked up."""

    def __init__(
        self, pulse: NDArray[np.inexact], rate_hz: float, carrier_hz: float, first_s: float = 0.0
    ) -> None:
        size = 1 << (16 * len(pulse)).bit_length() if len(pulse) < 1 << 17 else 1 << 23
        middle = len(pulse) // 2
        # About the pulse's middle the phase turns slowest, so the samples are easily joined.
        centred = np.roll(np.pad(pulse, (0, size - len(pulse))), -middle)
        self.offset_hz = np.fft.fftshift(np.fft.fftfreq(size, 1 / rate_hz))
        self.values = np.fft.fftshift(np.fft.fft(centred)) / rate_hz
        if not np.iscomplexobj(pulse):
            self.values[self.offset_hz <= 0] = 0
        self.carrier_hz, self.middle_s = carrier_hz, first_s + middle / rate_hz
        self.energy = np.cumsum(np.abs(self.values) ** 2) * rate_hz / size

    def matched(self, centre_hz: float, width_hz: float, duration_s: float) -> Band:
        """A direct blast may be 100 dB over the noise, so the filter must not ring or repeat."""
        # A sweep's spectrum spills past its ends by about the root of its rate.
        spill_hz = 0.35 * (width_hz / duration_s) ** 0.5
        skirt_hz = min(max(1 / duration_s, 0.02 * width_hz, spill_hz), width_hz)

        def edges(hz: Float64s) -> Float64s:
            passed = tukey((hz - centre_hz) / (width_hz + 2 * skirt_hz) + 0.5, _ROLL_OFF)
            return np.maximum(passed, 1e-6)  # Doppler's correction needs the phase beyond them

        heard = np.diff(self.energy, prepend=0) @ edges(self.carrier_hz + self.offset_hz)
        scale = np.sqrt(self.energy[-1] / duration_s) / heard

        def response(hz: Float64s) -> Complex128s:
            offset_hz = hz - self.carrier_hz
            delay = np.exp(2j * np.pi * offset_hz * self.middle_s)
            return np.asarray(scale * edges(hz) * self._at(offset_hz).conj() * delay)

        return Band(
            centre_hz=centre_hz,
            width_hz=width_hz,
            skirt_hz=skirt_hz,
            length_s=2 * self.middle_s,
            response=response,
        )

    def _at(self, offset_hz: Float64s) -> Complex128s:
        """By cubics. Straight lines would repeat each echo, many pulses later and 75 dB down."""
        place = (offset_hz - self.offset_hz[0]) / (self.offset_hz[1] - self.offset_hz[0])
        index = np.floor(place).astype(np.intp)
        past = place - index
        before, at, after, beyond = (self.values.take(index + k, mode="clip") for k in range(-1, 3))
        bend = (2 - past) * (before - 2 * at + after) + (1 + past) * (at - 2 * after + beyond)
        values = at + past * (after - at) - past * (1 - past) / 6 * bend
        return np.where((index >= 0) & (index < len(self.values)), values, 0)


def _recorded_pulse(path: Path, setup: ArraySetup, baseband: bool) -> Band:
    from halocline.io import open_recording

    sound = open_recording(path, kind="sound")
    assert isinstance(sound, SoundRecording)
    if sound.length > LONGEST_REPLICA:
        raise InputError(f"{path.name} is too long for a replica. Cut it down to the pulse.")
    pulse: NDArray[np.inexact] = sound.read(0, sound.length).astype(float)
    carrier_hz = 0.0
    if baseband and sound.channels == 2:
        pulse, carrier_hz = pulse + 1j * sound.read(0, sound.length, 1), carrier_of(setup)
    else:
        pulse -= pulse.mean()
    if not (np.isfinite(pulse).all() and pulse.any()):
        raise InputError(f"The replica {path.name} is silent or has gaps. Choose another.")
    spectrum = _PulseSpectrum(pulse, sound.rate_hz, carrier_hz)
    shares = np.array([0.005, 0.995]) * spectrum.energy[-1]
    low_hz, high_hz = carrier_hz + np.interp(shares, spectrum.energy, spectrum.offset_hz)
    loud = np.flatnonzero(np.abs(pulse) > 0.01 * np.abs(pulse).max())
    duration_s = (loud[-1] - loud[0] + 1) / sound.rate_hz
    return spectrum.matched((low_hz + high_hz) / 2, high_hz - low_hz, duration_s)


def carrier_of(setup: ArraySetup) -> float:
    """The frequency about which complex samples are given."""
    if setup.centre_frequency_hz is None:
        raise InputError("Complex samples need their carrier. Give the centre frequency.")
    return setup.centre_frequency_hz
