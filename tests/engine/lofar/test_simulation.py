import numpy as np
import pytest

from halocline.lofar.simulation.shallow_water import Passage, interference
from halocline.lofar.simulation.signals import stable_noise
from halocline.lofar.simulation.simulator import SceneSettings, simulate


@pytest.mark.parametrize("alpha", [1.0, 1.3, 2.0])
def test_stable_noise_has_its_characteristic_function(alpha):
    samples = stable_noise(np.random.default_rng(0), alpha, 100_000)
    for t in (0.3, 1.2):
        assert np.cos(t * samples).mean() == pytest.approx(np.exp(-(t**alpha)), abs=0.008)


def test_msnr_is_a_lines_variance_over_the_dispersion():
    scene = SceneSettings(lines=1, msnr_db=10, first_line_db=0, alpha=2, duration_s=32)
    assert simulate(scene).read(0, 32_000).var() / 1e-6 == pytest.approx(10 + 2, rel=0.02)


def test_a_generators_line_follows_the_doppler_curve_of_the_stated_passage():
    truth = simulate(SceneSettings(scene="passage", vessels=2, duration_s=400)).truth
    for vessel in range(2):
        closest_s, closest_m, speed = (
            truth[k][vessel] for k in ("closest_s", "closest_m", "speed_mps")
        )
        along_m = speed * (truth["line_times_s"] - closest_s)
        doppler = 1 - speed / 1500 * along_m / np.hypot(closest_m, along_m)
        own = (truth["line_vessel"] == vessel) & (truth["line_harmonic"] == 0)
        sent_hz = truth["line_frequencies_hz"][own][0] / doppler
        assert np.ptp(sent_hz) < 0.1 * np.ptp(doppler) * sent_hz[0]  # the depths make up the rest


def test_without_a_seabed_the_first_null_is_lloyds():
    depths = {"water_m": 100, "source_m": 8, "hydrophone_m": 50}
    course = Passage(closest_s=0, closest_m=1000, speed_mps=5, seabed_reflection=0, **depths)
    frequencies_hz = np.arange(500.0, 2500)
    heard = abs(interference(*course.paths(np.zeros(1)), frequencies_hz))[0]
    assert frequencies_hz[heard.argmin()] == pytest.approx(1500 * 1000 / (2 * 8 * 50), rel=0.01)
