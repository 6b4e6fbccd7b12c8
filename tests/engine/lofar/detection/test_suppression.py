import numpy as np
import pytest
from scipy.signal import lfilter

from halocline.io.recordings import SoundRecording
from halocline.lofar import detect
from halocline.lofar.detection import SUPPRESSORS, read_suppressed, suppress
from halocline.lofar.detection.frontend.suppressors import ainp_weights
from halocline.lofar.simulation.signals import stable_noise

RATE_HZ, COUNT = 1000, 64_000
ACTIVE = [name for name in SUPPRESSORS if name != "off"]
POLES = np.poly([0.95, 0.9 * np.exp(0.5j), 0.9 * np.exp(-0.5j)]).real


def noise(alpha, count=COUNT):
    return stable_noise(np.random.default_rng(1), alpha, count)


def tone(frequency_hz, peak):
    return peak * np.sin(2 * np.pi * frequency_hz * np.arange(COUNT) / RATE_HZ)


def peak_at(samples, frequency_hz):
    turns = frequency_hz * np.arange(COUNT) / RATE_HZ
    return 4 * abs(np.mean(samples * np.hanning(COUNT) * np.exp(-2j * np.pi * turns)))


def test_ainp_is_equations_2_and_3():
    assert ainp_weights(np.array([0, 1, 4, 8, 40.0])) == pytest.approx([1, 1, 1, 1 / 4, 1 / 100])


@pytest.mark.parametrize(("suppression", "loss_db"), [("adaptive", 0.75), ("ainp", 2.0)])
@pytest.mark.parametrize("coloured", [False, True])
def test_stable_noise_is_left_little_stronger_than_gaussian(suppression, loss_db, coloured):
    poles = POLES if coloured else [1.0]
    sound = lfilter([1], poles, noise(1.3)) + 500
    white = lfilter(poles, [1], suppress(sound, RATE_HZ, suppression) - 500)
    assert 10 * np.log10(white.var() / 2) == pytest.approx(loss_db, abs=0.3)


@pytest.mark.parametrize("suppression", ACTIVE)
@pytest.mark.parametrize("peak", [0.3, 1, 3, 100])
def test_a_tone_keeps_its_level_and_breeds_no_harmonics(suppression, peak):
    out = suppress(noise(1.4) + tone(31.25, peak), RATE_HZ, suppression)
    noise_peak = np.sqrt(4 * 1.5 * 3 / COUNT)  # RMS of `peak_at` in noise of variance 3
    assert peak_at(out, 31.25) == pytest.approx(peak, abs=3 * noise_peak)
    assert max(peak_at(out, 93.75), peak_at(out, 156.25)) < 3 * noise_peak


def test_a_comb_with_sharp_peaks_is_not_taken_for_impulses():
    comb = sum(np.roll(tone(12.5 * number, 5), -20 // number) for number in (1, 2, 4, 5))
    out = suppress(comb + noise(2), RATE_HZ, "ainp")
    assert max(peak_at(out, 12.5 * number) for number in (3, 6, 7, 8)) < 0.05


@pytest.mark.parametrize("alpha", [1.2, 1.6, 2.0])
def test_alpha_is_found_through_colour_and_offset(alpha):
    sound = lfilter([1], POLES, noise(alpha)) + 100
    assert detect(sound, RATE_HZ, method="hmm").alpha == pytest.approx(alpha, abs=0.04)


def test_gaps_and_silence_stay_as_they_are():
    sound = noise(1.5)
    sound[10_000:20_000] = np.nan
    assert np.array_equal(np.isnan(suppress(sound, RATE_HZ, "adaptive")), np.isnan(sound))
    assert not suppress(np.zeros(5000), RATE_HZ, "adaptive").any()


def test_a_sample_does_not_depend_on_the_span_that_is_read():
    recording = SoundRecording.from_samples(noise(1.5, 300_000), RATE_HZ)
    whole = read_suppressed(recording, -10, 300_010, 0, "ainp")
    assert np.isfinite(whole).sum() == 300_000
    across_blocks = read_suppressed(recording, 250_000, 270_000, 0, "ainp")
    assert np.array_equal(across_blocks, whole[250_010:270_010])
    assert np.isnan(read_suppressed(recording, 300_100, 300_200, 0, "ainp")).all()
