"""Element data for a scene, as a towed array would record it."""

from dataclasses import replace
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.io.setups import ArraySetup
from halocline.oawrs.array.navigation import pose_at
from halocline.oawrs.beamforming.bands import Band, matched_band
from halocline.oawrs.beamforming.baseband import Baseband, Signals, fast_size, samples_per_row
from halocline.oawrs.beamforming.focusing import echo_distance_m, runs, zone_keys
from halocline.oawrs.beamforming.steering import advance_and_sum, arrival_delays_s, phasors
from halocline.oawrs.maps.geometry import Pose, towards
from halocline.oawrs.settings import EchoSettings
from halocline.oawrs.simulation import survey_scene
from halocline.oawrs.simulation.scenes import (
    SceneSettings,
    Truth,
    echo_density,
    floor_density,
    point_targets,
    seabed,
)
from halocline.oawrs.simulation.ships import ship_noise
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

SOUND_SPEED_MPS = 1500.0
_PING_INTERVAL_S = 40.0
_FIRST_AXIS_DEG = 45.0
_POSITION_DEG = {"latitude_deg": 17.0, "longitude_deg": 110.0}  # the paper's South China Sea
_MOST_VALUES = 1 << 28
_SHORTEST_ZONE = 32  # samples of diffuse echo that share one wavefront curvature
_START_AND_LENGTH_S = {"square": (46.0, 20.0), "ships": (0.0, 40.0)}


def simulate(
    settings: SceneSettings | None = None, *, progress: Progress = silent
) -> ArrayRecording:
    """Make what a towed array would record of a scene.

    Returns
    -------
    A recording, whose `truth` holds what is in the scene. Each active ping is made when it is
    first read.

    Examples
    --------
    >>> ships = oawrs.simulate(oawrs.SceneSettings(scene="ships", elements=8, duration_s=2))
    >>> ships.samples.shape, len(ships.truth["track_bearing_deg"])
    ((1, 16000, 8), 5)
    """
    settings = settings or SceneSettings()
    if settings.scene == "survey":
        return simulate_survey(settings)
    start_s, duration_s = _START_AND_LENGTH_S.get(
        settings.scene, (0.0, 5.0 if settings.from_paper else 12.0)
    )
    length = round((settings.duration_s or duration_s) * settings.sample_rate_hz)
    if length < 1:
        raise InputError("The ping is shorter than one sample. Make it longer.")
    if (length + settings.pulse_s * settings.sample_rate_hz) * settings.elements >= _MOST_VALUES:
        raise InputError(f"A ping may hold {_MOST_VALUES:,} values at most. Make it shorter.")
    rng = np.random.default_rng(settings.seed)
    gains = _channel_gains(settings, settings.elements, rng)
    setup = ArraySetup(
        sample_rate_hz=settings.sample_rate_hz,
        element_spacing_m=settings.element_spacing_m,
        sound_speed_mps=SOUND_SPEED_MPS,
        axis_deg=_FIRST_AXIS_DEG,
    ).updated(_POSITION_DEG)
    about: dict[str, Any] = {"name": f"Simulated {settings.scene}", "simulation": settings.values()}
    if settings.scene == "ships":
        samples, truth = ship_noise(settings, setup, length, rng, progress)
        samples *= gains.astype(np.float32)
        return ArrayRecording(samples=samples[None], setup=setup, truth=truth, **about)

    navigation = _navigation(settings)
    baseline_m = float(np.hypot(navigation["source_east_m"], navigation["source_north_m"])[0])
    setup = replace(
        setup,
        centre_frequency_hz=settings.centre_frequency_hz,
        bandwidth_hz=settings.bandwidth_hz,
        pulse_s=settings.pulse_s,
        start_s=start_s + baseline_m / SOUND_SPEED_MPS,
    ).updated({name: values[0] for name, values in navigation.items()})
    navigation["time_s"] = np.arange(settings.ping_count, dtype=float) * _PING_INTERVAL_S
    blank = ArrayRecording(samples=np.empty((0, 0, 0)), setup=setup, navigation=navigation, **about)
    poses = [pose_at(blank, ping) for ping in range(settings.ping_count)]
    band = matched_band(setup, EchoSettings(), baseband=False)
    truth = _truth(settings, setup, band, length, poses[0], rng)
    return replace(blank, samples=_Pings(settings, setup, length, poses, truth, gains), truth=truth)


def simulate_survey(settings: SceneSettings, **sea: Any) -> ArrayRecording:
    """`sea` may give the `water_depth_m` or the `speed_profile`, as functions of place."""
    rng, navigation = (
        np.random.default_rng(settings.seed),
        survey_scene.navigation(settings.ping_count, _FIRST_AXIS_DEG),
    )
    setup = survey_scene.SETUP.updated(_POSITION_DEG | {n: v[0] for n, v in navigation.items()})
    navigation["time_s"] = np.arange(settings.ping_count, dtype=float) * _PING_INTERVAL_S
    blank = ArrayRecording(
        name="Simulated survey",
        simulation=settings.values(),
        samples=np.empty((0, 0, 0)),
        setup=setup,
        navigation=navigation,
        full_scale_db=survey_scene.FULL_SCALE_DB,
    )
    poses = [pose_at(blank, ping) for ping in range(settings.ping_count)]
    truth = survey_scene.survey_truth(poses, settings.snr_db, settings.noise_db, rng, sea)
    gains = _channel_gains(settings, survey_scene.ELEMENTS, rng)
    length = round(survey_scene.DURATION_S * setup.sample_rate_hz)
    return replace(blank, samples=_Pings(settings, setup, length, poses, truth, gains), truth=truth)


def _channel_gains(settings: SceneSettings, elements: int, rng: np.random.Generator) -> Float64s:
    gains = 10 ** (rng.normal(0, settings.channel_error_db, elements) / 20)
    gains[rng.choice(elements, min(settings.dead_channels, elements - 2), replace=False)] = 0
    return gains


def _navigation(settings: SceneSettings) -> dict[str, Float64s]:
    """A tow past a moored source. The paper's scenes hold still, with the source at the array."""
    moving = not settings.from_paper
    axis_deg = (_FIRST_AXIS_DEG + moving * settings.turn_deg * np.arange(settings.ping_count)) % 360
    steps_m = moving * settings.speed_mps * _PING_INTERVAL_S * np.array(towards(axis_deg))
    east_m, north_m = np.cumsum(steps_m, axis=1) - steps_m
    source_east, source_north = towards(_FIRST_AXIS_DEG + 205)
    return {
        "axis_deg": axis_deg,
        "array_east_m": east_m,
        "array_north_m": north_m,
        "source_east_m": moving * settings.baseline_m * source_east - east_m,
        "source_north_m": moving * settings.baseline_m * source_north - north_m,
    }


def _truth(
    settings: SceneSettings,
    setup: ArraySetup,
    band: Band,
    length: int,
    pose: Pose,
    rng: np.random.Generator,
) -> dict[str, NDArray[Any]]:
    reach_m = (setup.start_s + length / setup.sample_rate_hz) * SOUND_SPEED_MPS / 2
    truth = seabed(settings, reach_m, rng)
    targets_m = point_targets(settings, pose, reach_m, rng)
    wavelength_m = SOUND_SPEED_MPS / band.centre_hz
    beam_width_sine = wavelength_m / (settings.elements * settings.element_spacing_m)
    # A target stands its SNR above the seabed in a row of the default number of looks.
    row_s = EchoSettings().looks / band.width_hz
    target_floor = floor_density(truth, pose.to_polar(*targets_m)[0]) * beam_width_sine * row_s
    far_floor = floor_density(truth, np.array(reach_m)) * beam_width_sine * band.echo_width_s
    noise = far_floor * 10 ** (settings.noise_db / 10) * settings.elements / band.noise_width_hz
    return truth | {
        "target_east_m": targets_m[0],
        "target_north_m": targets_m[1],
        "target_mean_square": target_floor * 10 ** (settings.snr_db / 10),
        "noise_per_hz": np.asarray(noise),
    }


class _Pings:
    """A lazy [ping, time, element] array that keeps the last ping it made."""

    dtype = np.dtype(np.float32)

    def __init__(
        self,
        settings: SceneSettings,
        setup: ArraySetup,
        length: int,
        poses: list[Pose],
        truth: Truth,
        gains: Float64s,
    ) -> None:
        self.shape = (len(poses), length, len(gains))
        self._lock = Lock()
        self._ping = lru_cache(maxsize=1)(
            lambda ping: _record(setup, length, poses[ping], truth, gains, (settings.seed, ping))
        )

    def __getitem__(self, index: Any) -> Any:
        pings, *rest = index if isinstance(index, tuple) else (index,)
        chosen = range(self.shape[0])[pings]
        if isinstance(chosen, range):
            return np.stack([self[(ping, *rest)] for ping in chosen])
        with self._lock:
            return self._ping(chosen)[tuple(rest)]


def _record(
    setup: ArraySetup, length: int, pose: Pose, truth: Truth, gains: Float64s, seed: tuple[int, int]
) -> NDArray[np.float32]:
    rng, rate_hz = np.random.default_rng([*seed, 1]), setup.sample_rate_hz
    band = matched_band(setup, EchoSettings(), baseband=False)
    size = fast_size(length + round(1.1 * band.length_s * rate_hz) + 2)
    assert setup.element_spacing_m is not None
    position_m = (np.arange(len(gains)) - (len(gains) - 1) / 2) * setup.element_spacing_m
    bin_hz = rate_hz / size
    centre, reach = round(band.centre_hz / bin_hz), int(band.occupied_hz / 2 / bin_hz)
    bins = np.arange(max(centre - reach, 1), min(centre + reach, size // 2 - 1) + 1)

    cells = fast_size(samples_per_row(band, size / rate_hz))
    empty = Baseband(
        samples=np.empty((max(1, round(cells * length / size)), 0), np.complex64),
        rate_hz=cells * bin_hz,
        carrier_hz=centre * bin_hz,
        occupied_hz=band.occupied_hz,
    )
    arrivals = np.fft.fft(_diffuse(empty, setup, pose, truth, position_m, rng), cells, axis=0)
    arrivals = arrivals[bins - centre]
    elements_m = np.outer(towards(pose.axis_deg), position_m) + np.vstack(
        [pose.east_m, pose.north_m]
    )
    targets = zip(
        *(truth[f"target_{name}"] for name in ("east_m", "north_m", "mean_square")), strict=True
    )
    for east_m, north_m, mean_square in targets:
        path_m = np.hypot(east_m - pose.source_east_m, north_m - pose.source_north_m)
        path_m += np.hypot(east_m - elements_m[0], north_m - elements_m[1])
        delay_s = path_m / setup.sound_speed_mps - setup.start_s
        if 0 <= delay_s.mean() < length / rate_hz:
            arrivals += mean_square**0.5 * phasors(-bin_hz * bins[:, None] * delay_s)

    pulse = band.response(bin_hz * bins.astype(float)).conj() * band.length_s  # of unit mean square
    arrivals *= (pulse * rate_hz / np.sqrt(2 * size))[:, None]
    noise = np.float32(np.sqrt(truth["noise_per_hz"] * rate_hz / 2))
    samples = np.empty((len(gains), length), np.float32)
    streams = rng.spawn(len(gains))

    def record(channel: int) -> None:
        spectrum = np.zeros(size // 2 + 1, np.complex64)
        spectrum[bins] = arrivals[:, channel]
        heard = streams[channel].standard_normal(dtype=np.float32, out=samples[channel])
        heard *= noise
        heard += np.fft.irfft(spectrum, size, norm="ortho")[:length]
        heard *= np.float32(gains[channel])

    list(map_blocks(record, range(len(gains))))
    samples.flags.writeable = False
    return samples.T


def _diffuse(
    clock: Baseband,
    setup: ArraySetup,
    pose: Pose,
    truth: Truth,
    position_m: Float64s,
    rng: np.random.Generator,
) -> Signals:
    """[time, element] impulse response of independent Gaussian scatterers in range and sine."""
    speed_mps, count = setup.sound_speed_mps, len(clock.samples)
    assert setup.element_spacing_m is not None
    length_m, wavelength_m = len(position_m) * setup.element_spacing_m, speed_mps / clock.carrier_hz
    directions = max(640, round(6 * length_m / wavelength_m))
    if directions * count > _MOST_VALUES // 4:
        raise InputError("That scene has too many scatterers. Shorten the ping or the array.")
    sines = (2 * np.arange(directions) + 1) / directions - 1
    range_m = (setup.start_s + np.arange(count) / clock.rate_hz) * speed_mps / 2
    # The scene is smooth over a few range cells, and looking it up is most of the cost.
    density = echo_density(truth, pose, range_m[::4] + 0.75 * speed_mps / clock.rate_hz, sines)
    spread = np.sqrt(density / (clock.rate_hz * directions)).astype(np.float32)
    field = rng.standard_normal((count, directions, 2), np.float32).view(np.complex64)[..., 0]
    field *= spread.repeat(4, axis=0)[:count]
    signals = replace(clock, samples=field)

    def hear(zone: slice) -> Signals:
        distance_m = echo_distance_m(pose, range_m[zone], sines, length_m)
        advance_s = -arrival_delays_s(position_m, sines, speed_mps, distance_m).T
        return advance_and_sum(signals, advance_s, np.ones(1), zone.start, zone.stop)

    keys = zone_keys(range_m[::_SHORTEST_ZONE], pose, length_m, wavelength_m)
    zones = runs(keys.repeat(_SHORTEST_ZONE)[:count], 1024)
    return np.concatenate(list(map_blocks(hear, zones)))
