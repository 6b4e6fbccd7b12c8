import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from halocline.io.recordings import Segment, SoundRecording
from halocline.lofar import detect
from halocline.lofar.detection import (
    METHODS,
    DetectionSettings,
    detect_recording,
    measure_track,
)
from halocline.lofar.detection.evaluation.metrics import score_against_truth
from halocline.lofar.simulation.simulator import SceneSettings, simulate
from halocline.progress import Cancelled

RATE_HZ = 400
TIMES_S = np.arange(64 * RATE_HZ) / RATE_HZ
BAND = {"band_hz": (0, 127)}


def noise(count=None, seed=0):
    return np.random.default_rng(seed).normal(size=count or len(TIMES_S))


def tone(frequency_hz, peak, times_s=TIMES_S):
    return peak * np.sin(2 * np.pi * frequency_hz * times_s)


def found(samples, **settings):
    return detect(samples, RATE_HZ, **{"false_alarm": 1e-3, **BAND, **settings}).tracks


def frequencies(tracks):
    return sorted(track.frequency_hz for track in tracks)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_draws_the_papers_scene(method):
    scene = SceneSettings(msnr_db=-17, first_line_db=0, lines=3, duration_s=128, recorder=True)
    recording = simulate(scene)
    detection = detect_recording(recording, DetectionSettings(method=method, **BAND))
    assert detection.present
    assert detection.probability.shape == (128, 128)
    assert score_against_truth(detection, recording.truth).mean_iou > 0.7
    assert detection.alpha == pytest.approx(scene.alpha, abs=0.06)


@pytest.mark.parametrize(("msnr_db", "wander_hz"), [(-31, 0.005), (-25, 1.0)])
def test_the_tracker_finds_a_family_that_the_eye_cannot(msnr_db, wander_hz):
    scene = SceneSettings(msnr_db=msnr_db, wander_hz=wander_hz, first_line_db=0, duration_s=128)
    recording = simulate(scene)
    detection = detect_recording(recording, DetectionSettings(**BAND))
    assert sorted(track.harmonic for track in detection.tracks) == [1, 2, 3, 4]
    assert score_against_truth(detection, recording.truth).mean_iou > 0.7


@pytest.mark.parametrize("method", METHODS)
def test_false_alarms_come_at_about_the_rate_asked(method):
    alarms = [
        detect(noise(128 * RATE_HZ, seed), RATE_HZ, method=method, false_alarm=0.3, **BAND)
        for seed in range(30)
    ]
    assert 2 <= sum(d.present for d in alarms) <= 16  # 9 expected; this holds 99.7 % of the time
    assert all(d.present == bool(d.tracks) for d in alarms)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("duration_s", "band_hz"), [(6, (0, 127)), (64, (40, 55))])
def test_a_small_search_has_its_share_of_the_false_alarms(method, duration_s, band_hz):
    settings = {"method": method, "band_hz": band_hz, "false_alarm": 0.1}
    alarms = [found(noise(duration_s * RATE_HZ, seed), **settings) for seed in range(12)]
    assert sum(map(bool, alarms)) <= 1  # a sixteenth of a tile or less, so 0.08 are expected


def test_level_and_snr_match_their_closed_forms():
    (track,) = found(tone(60.3, 2) + noise())
    assert track.frequency_hz == pytest.approx(60.3, abs=0.03)
    assert track.level_db == pytest.approx(10 * np.log10(2), abs=0.1)
    assert track.snr_db == pytest.approx(10 * np.log10(2 * RATE_HZ / 2), abs=0.4)


def test_a_drawn_path_measures_as_a_found_one():
    recording = SoundRecording.from_samples(tone(60.3, 2) + noise(), RATE_HZ)
    track = measure_track(recording, [5, 50], [60.3, 60.3], DetectionSettings())
    assert track.level_db == pytest.approx(10 * np.log10(2), abs=0.1)


@pytest.mark.parametrize("suppression", ["off", "ainp", "adaptive"])
@pytest.mark.parametrize("noise_rms", [0, 1e-4, 0.1])
def test_a_strong_tone_is_one_track(suppression, noise_rms):
    samples = np.rint(32_767 * (tone(31.7, 0.1) + noise_rms * noise()))
    assert frequencies(found(samples, suppression=suppression)) == pytest.approx([31.7], abs=0.05)


@pytest.mark.parametrize("second_peak", [0.25, 100])
def test_a_line_is_found_beside_a_strong_one(second_peak):
    tracks = found(tone(60.3, 100) + tone(64, second_peak) + noise())
    assert frequencies(tracks) == pytest.approx([60.3, 64], abs=0.1)


@pytest.mark.parametrize("peak", [0.35, 30])
def test_births_deaths_and_drift_are_found(peak):
    sweep = tone(30 + 0.2 * TIMES_S, peak) * ((TIMES_S > 15) & (TIMES_S < 50))
    (track,) = found(sweep + noise())
    assert (track.start_s, track.end_s) == pytest.approx((15, 50), abs=2)
    assert track.drift_hz_per_s == pytest.approx(0.4, abs=0.03)


def test_a_line_that_ends_is_not_joined_to_another_that_begins():
    sound = tone(50, 0.25) * (TIMES_S < 30) + tone(58, 0.25) * (TIMES_S > 35) + noise()
    first, second = found(sound)
    assert first.frequencies_hz == pytest.approx(50, abs=0.5)
    assert second.frequencies_hz == pytest.approx(58, abs=0.5)
    assert (first.end_s, second.start_s) == pytest.approx((30, 35), abs=3)


def test_harmonics_form_a_family_and_a_stranger_stays_out():
    lines = sum(tone(11.3 * number, 0.6) for number in (3, 4, 6, 9)) + tone(83.1, 0.6)
    tracks = sorted(found(lines + noise()), key=lambda track: track.frequency_hz)
    assert [track.harmonic for track in tracks] == [3, 4, 6, None, 9]
    assert tracks[0].fundamental_hz == pytest.approx(11.3, abs=0.02)


def test_a_ridge_of_noise_is_not_a_line():
    spectrum, at_hz = np.fft.rfft(noise(seed=1)), np.fft.rfftfreq(len(TIMES_S), 1 / RATE_HZ)
    ridge = np.fft.ifft(spectrum * np.exp(-0.5 * (at_hz / 4) ** 2), len(TIMES_S)).real
    assert not found(noise() + 6 * ridge * tone(40 + 0.3 * TIMES_S, 1))


def band_of_noise(order, band_hz):
    sound = sosfilt(butter(order, band_hz, "band", fs=RATE_HZ, output="sos"), noise(seed=2))
    return sound / sound.std()


def test_the_rim_of_a_resonance_is_not_a_line():
    assert not found(noise() + 1.5 * band_of_noise(4, (84, 96)))


@pytest.mark.parametrize("method", ["tracker", "hmm"])
@pytest.mark.parametrize("rumble", ["drift", "swell", "heavy swell"])
def test_rumble_below_the_band_neither_makes_lines_nor_hides_them(method, rumble):
    swell = band_of_noise(4, (0.1, 0.4))
    below = {"drift": 30 * TIMES_S, "swell": 10 * swell, "heavy swell": 300 * swell}[rumble]
    tracks = found(below + tone(7.3, 0.5) + noise(), method=method)
    assert frequencies(tracks) == pytest.approx([7.3], abs=0.2)


def test_one_line_through_many_tiles_is_one_track_until_a_gap():
    times_s = np.arange(420 * RATE_HZ) / RATE_HZ
    samples = (tone(50.2, 0.2, times_s) + noise(len(times_s)))[:, None]
    segments = (
        Segment(start=0, samples=samples[: 300 * RATE_HZ]),
        Segment(start=310 * RATE_HZ, samples=samples[310 * RATE_HZ :]),
    )
    recording = SoundRecording(name="two files", segments=segments, rate_hz=RATE_HZ)
    detection = detect_recording(recording, DetectionSettings(band_hz=(30, 70), false_alarm=1e-3))
    assert [(t.start_s, t.end_s) for t in detection.tracks] == [(0, 300), (310, 420)]
    assert not detection.probability[300:310].any()
    assert detection.detected[:300, 20].all()


def test_a_line_where_two_bands_meet_is_one_track():
    times_s = np.arange(32_000) / 1000
    samples = tone(250.4, 0.5, times_s) + noise(len(times_s))
    assert len(detect(samples, 1000, band_hz=(0, 480), false_alarm=1e-3).tracks) == 1


@pytest.mark.parametrize(
    ("resolution_hz", "time_step_s", "shape"), [(0.25, 1, (64, 81)), (2, 4, (16, 11))]
)
def test_the_result_lies_on_the_grid_that_was_asked(resolution_hz, time_step_s, shape):
    grid = {"band_hz": (50, 70), "resolution_hz": resolution_hz, "time_step_s": time_step_s}
    probability = detect(tone(62, 1) + noise(), RATE_HZ, **grid).probability
    assert probability.shape == shape
    assert probability[:, round(12 / resolution_hz)].mean() > 0.9
    assert probability.sum(axis=1).mean() < 1.5


def test_a_marked_stretch_raises_the_threshold_past_what_it_holds():
    times_s = np.arange(256 * RATE_HZ) / RATE_HZ
    hum = tone(50, 0.07, times_s) * (times_s < 128)
    samples = hum + tone(90, 1, times_s) * (times_s > 140) + noise(len(times_s))
    assert frequencies(found(samples)) == pytest.approx([50, 90], abs=0.1)
    assert frequencies(found(samples, noise_stretch_s=(0, 128))) == pytest.approx([90], abs=0.1)


def test_progress_rises_and_cancels():
    recording, seen = SoundRecording.from_samples(noise(2000 * RATE_HZ), RATE_HZ), []

    def progress(fraction):
        seen.append(fraction)
        if fraction > 0.05:
            raise Cancelled

    with pytest.raises(Cancelled):
        detect_recording(recording, DetectionSettings(method="hmm"), progress=progress)
    assert seen == sorted(seen)
    assert seen[-1] < 0.2


@pytest.mark.parametrize(
    ("samples", "settings", "cause"),
    [
        (np.zeros(8000), {}, "holds no sound"),
        (np.full(8000, np.nan), {}, "holds no sound"),
        (noise(100), {}, "too short"),
        (noise(8000).reshape(2, -1), {}, "one channel"),
        (noise(8000), {"band_hz": (0, 300)}, "above half the sample rate"),
        (noise(8000), {"band_hz": (50, 20)}, "must end above"),
        (noise(8000), {"time_step_s": 1e-6}, "limits"),
        (noise(8000), {"noise_stretch_s": (0, 3)}, "too little sound"),
        (noise(8000), {"method": "magic"}, "one of"),
    ],
)
def test_bad_input_names_its_cause(samples, settings, cause):
    with pytest.raises(ValueError, match=cause):
        detect(samples, RATE_HZ, **settings)
