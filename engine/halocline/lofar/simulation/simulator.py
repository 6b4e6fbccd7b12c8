"""Passing vessels or fluctuating lines, in symmetric alpha-stable noise, with their truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Floats
from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.simulation.signals import (
    add_line,
    random_walk,
    slow_drift,
    stable_noise,
    through_recorder,
)
from halocline.lofar.simulation.vessels import add_vessels
from halocline.settings import Settings, setting

_MOST_SAMPLES = 30_000_000
_KNOTS_PER_SECOND = 8  # the frequency is drawn this often, and is linear in between
_NOISE_SCALE = 1e-3  # of full scale, so that levels read like those of a real recorder


@dataclass(frozen=True, kw_only=True)
class SceneSettings(Settings):
    """What `simulate` records. The settings of lines do not apply to a passage.

    Examples
    --------
    >>> lofar.SceneSettings(scene="passage", vessels=2, duration_s=600).vessels
    2
    """

    scene: str = setting(
        "harmonics",
        help="What makes the lines.",
        choices={
            "harmonics": "One machine: a fundamental and its harmonics, wandering together.",
            "unrelated": "Separate sources that wander apart, start late and stop early.",
            "passage": "Vessels that pass in shallow water, with striations, fades and Doppler.",
            "noise": "Noise alone.",
        },
    )
    vessels: int = setting(1, help="How many vessels pass, one after another.", low=1, high=24)
    vessel_db: float = setting(
        16.0,
        help="How far a vessel's broadband noise lies over the sea's at its closest point.",
        low=-20,
        high=60,
        label="Vessel level",
        advanced=True,
    )
    lines: int = setting(4, help="How many lines there are.", low=1, high=24)
    msnr_db: float = setting(
        -21.0,
        help="Mixed signal-to-noise ratio: each line's variance over the noise's dispersion.",
        low=-60,
        high=60,
        label="MSNR",
    )
    first_line_db: float = setting(
        10.0, help="How much stronger the first line is than the rest.", low=-60, high=100
    )
    alpha: float = setting(
        1.6, help="The noise's exponent: 2 is Gaussian, and less is more impulsive.", low=1, high=2
    )
    wander_hz: float = setting(
        0.6, help="How far the highest line strays in a second (RMS).", low=0, high=50
    )
    duration_s: float = setting(256.0, help="Length of the recording.", low=4, high=86_400)
    seed: int = setting(0, help="Another seed gives another scene.", low=0)
    recorder: bool = setting(
        False,
        help="Add what a real recorder does: a coloured response, a drifting gain and an offset.",
        label="Recorder effects",
    )
    fading_db: float = setting(
        0.0, help="How much each line's level fades (RMS).", low=0, high=20, advanced=True
    )
    line_band_hz: tuple[float, float] = setting(
        (15.0, 100.0), help="Where the highest harmonic, or each line, stays.", low=0, advanced=True
    )
    sample_rate_hz: float = setting(
        1000.0, help="Samples a second.", low=16, high=192_000, advanced=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.line_band_hz[0] < self.line_band_hz[1] <= self.sample_rate_hz / 2:
            raise InputError("The line band must rise, and end at or below half the sample rate.")
        if self.duration_s * self.sample_rate_hz > _MOST_SAMPLES:
            raise InputError(
                f"A scene holds at most {_MOST_SAMPLES:,} samples. Shorten it or lower its rate."
            )


def simulate(settings: SceneSettings) -> SoundRecording:
    """Make one channel of sound whose lines are known.

    Returns
    -------
    A recording whose `truth` holds `line_frequencies_hz` [line, time] on `line_times_s`. A line's
    frequency is NaN while it is silent. A passage adds each vessel's `closest_s`, `closest_m`,
    `speed_mps`, `shaft_hz` and `blades`, and each line's `line_vessel` and `line_harmonic` of the
    shaft rate, which is 0 for a generator's line.

    Examples
    --------
    >>> recording = lofar.simulate(lofar.SceneSettings(scene="passage", duration_s=60))
    >>> recording.duration_s, len(recording.truth["closest_s"])
    (60.0, 1)
    """
    rng, rate_hz = np.random.default_rng(settings.seed), settings.sample_rate_hz
    times_s = np.arange(int(settings.duration_s * _KNOTS_PER_SECOND) + 1) / _KNOTS_PER_SECOND
    samples = stable_noise(rng, settings.alpha, round(settings.duration_s * rate_hz))
    truth: dict[str, NDArray[Any]] = {"line_times_s": times_s, "alpha": np.array(settings.alpha)}
    if settings.scene == "passage":
        truth |= add_vessels(rng, samples, rate_hz, times_s, settings.vessels, settings.vessel_db)
    else:
        paths_hz, sounding = _draw_lines(rng, settings, len(times_s))
        for index, (path_hz, on) in enumerate(zip(paths_hz, sounding, strict=True)):
            level_db = settings.fading_db * slow_drift(rng, len(times_s), 80)
            level_db += settings.msnr_db + settings.first_line_db * (index == 0)
            add_line(rng, samples, rate_hz, times_s, path_hz, on * 10 ** (level_db / 10))
        truth["line_frequencies_hz"] = np.where(sounding, paths_hz, np.nan)
        truth["msnr_db"] = np.array(settings.msnr_db)
    if settings.recorder:
        samples = through_recorder(rng, samples)
    return SoundRecording.from_samples(
        (_NOISE_SCALE * samples).astype(np.float32),
        rate_hz,
        name="Simulated passage" if settings.scene == "passage" else "Simulated lines",
        simulation=settings.values(),
        truth=truth,
    )


def _draw_lines(
    rng: np.random.Generator, settings: SceneSettings, knots: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """Each line's frequency and whether it sounds, both [line, knot]."""
    step_hz, band_hz = settings.wander_hz / np.sqrt(_KNOTS_PER_SECOND), settings.line_band_hz
    count = 0 if settings.scene == "noise" else settings.lines
    if settings.scene != "unrelated":
        shares = np.arange(1, count + 1) / settings.lines
        paths_hz = np.outer(shares, random_walk(rng, knots, step_hz, band_hz))
        return paths_hz, np.ones(paths_hz.shape, bool)
    steps_hz = step_hz * np.geomspace(1, 0.02, count)
    paths_hz = np.array([random_walk(rng, knots, step, band_hz) for step in steps_hz])
    elapsed = np.linspace(0, 1, knots)
    births, deaths = rng.uniform(-0.3, 0.35, (count, 1)), rng.uniform(0.65, 1.3, (count, 1))
    return paths_hz, (elapsed >= births) & (elapsed < deaths)
