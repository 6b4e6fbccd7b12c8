"""What a hydrophone really hears: striations, echoes, pulses, passing vessels, long deployments."""

import tracemalloc

import numpy as np
import pytest
from scipy.signal import lfilter

from halocline.io.recordings import Segment, SoundRecording
from halocline.lofar.detection import METHODS, DetectionSettings, detect_recording
from halocline.lofar.simulation.simulator import SceneSettings, simulate

RATE_HZ = 400


def noise(duration_s, seed=0, rate_hz=RATE_HZ):
    return np.random.default_rng(seed).normal(size=round(duration_s * rate_hz))


def line(duration_s, path_hz, snr_db, rate_hz=RATE_HZ):
    """Both may be functions of time. The SNR is in one hertz of `noise`."""
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    path_hz, snr_db = (f(times_s) if callable(f) else f + 0 * times_s for f in (path_hz, snr_db))
    peak = np.sqrt(4 * 10 ** (snr_db / 10) / rate_hz)
    return peak * np.sin(2 * np.pi * np.cumsum(path_hz) / rate_hz)


def search(samples, rate_hz=RATE_HZ, **settings):
    chosen = DetectionSettings(**{"band_hz": (0, 127), "false_alarm": 1e-3, **settings})
    return detect_recording(SoundRecording.from_samples(samples, rate_hz), chosen)


def frequencies(detection):
    return sorted(track.frequency_hz for track in detection.tracks)


def echoes(duration_s):
    taps = np.zeros(3 * 40 + 1)
    taps[::40] = 0.8 ** np.arange(4)
    return lfilter(taps, 1, 3 * noise(duration_s, 1))


def striations(duration_s):
    """Noise and its echo, which comes ever sooner."""
    sent, index = 4 * noise(duration_s, 1), np.arange(duration_s * RATE_HZ)
    return sent + 0.9 * np.interp(index - np.linspace(50, 35, len(index)), index, sent)


def pulses(duration_s):
    """A minke whale's thumps, nearly two a second."""
    train = np.zeros(duration_s * RATE_HZ)
    starts = np.cumsum(np.random.default_rng(1).normal(0.55, 0.01, 2 * duration_s)) * RATE_HZ
    train[starts[starts < len(train)].astype(int)] = 8
    return lfilter(np.hanning(24) * np.sin(2 * np.pi * 80 * np.arange(24) / RATE_HZ), 1, train)


def knocks(duration_s):
    """Bursts below 15 Hz. One falls on the very start, where the network sees no whole frame."""
    bursts = (np.arange(duration_s * RATE_HZ) / RATE_HZ % 31 < 0.5) * noise(duration_s, 1)
    return lfilter(np.hanning(40), 1, 10 * bursts)


@pytest.mark.parametrize("clutter", [echoes, striations, pulses, knocks])
def test_clutter_makes_no_track_and_hides_no_line(clutter):
    found = search(noise(100) + clutter(100) + line(100, 105.3, 14))
    assert frequencies(found) == pytest.approx([105.3], abs=0.1)


@pytest.mark.parametrize("method", list(METHODS)[1:])
def test_the_other_methods_stand_behind_the_same_floor(method):
    assert not search(noise(128) + striations(128), method=method).tracks


def test_steep_flow_noise_makes_no_track():
    frequencies_hz = np.fft.rfftfreq(600 * RATE_HZ, 1 / RATE_HZ)
    density = 1 + 1e5 / (1 + (frequencies_hz / 3) ** 6)
    flow = np.fft.irfft(np.fft.rfft(noise(600)) * np.sqrt(density))
    assert not search(flow, band_hz=(0, 40)).tracks


def test_each_line_of_a_passing_vessel_is_one_true_track_with_its_own_number():
    recording = simulate(SceneSettings(scene="passage", alpha=1.9, duration_s=300, seed=1))
    truth, followed = recording.truth, []
    tracks = detect_recording(recording, DetectionSettings(false_alarm=1e-3)).tracks
    for track in tracks:
        paths = [
            np.interp(track.times_s, truth["line_times_s"], p) for p in truth["line_frequencies_hz"]
        ]
        on = (abs(np.array(paths) - track.frequencies_hz) < 0.5).mean(axis=1)
        assert on.max() > 0.9
        followed.append(on.argmax())
        assert (track.harmonic or 0) == truth["line_harmonic"][on.argmax()]
    assert len(set(followed)) == len(followed) >= 0.7 * len(truth["line_harmonic"])
    assert len({track.score for track in tracks}) == len(tracks)


def test_lines_closer_than_a_cell_are_told_apart_and_read_their_own_levels():
    found = search(noise(100) + line(100, 50, 25) + line(100, 50.8, 20))
    low, high = sorted(found.tracks, key=lambda track: track.frequency_hz)
    assert (low.frequency_hz, high.frequency_hz) == pytest.approx((50, 50.8), abs=0.05)
    assert low.level_db == pytest.approx(25 - 10 * np.log10(RATE_HZ / 2), abs=0.5)
    assert low.resolution_hz < 0.5


def test_a_fast_line_keeps_wide_bins_while_a_steady_one_gets_narrow_ones():
    fast = line(64, lambda t: 80 + 4 * np.sin(t / 2), 20)
    slow, quick = sorted(
        search(noise(64) + fast + line(64, 30, 20)).tracks, key=lambda t: t.frequency_hz
    )
    assert (slow.resolution_hz, quick.resolution_hz) == (0.25, 1)


def test_a_line_is_one_track_through_a_long_fade_and_a_change_of_speed():
    def path_hz(times_s):
        return np.interp(times_s, [240, 270], [50, 58])

    def snr_db(times_s):
        return np.where(abs(times_s - 130) < 40, -40, 12)

    (track,) = search(noise(340) + line(340, path_hz, snr_db), band_hz=(30, 80)).tracks
    assert (track.start_s, track.end_s) == (0, 340)
    assert track.frequencies_hz == pytest.approx(path_hz(track.times_s), abs=0.6)
    assert track.levels_db[130] < track.levels_db[30] - 15


def test_a_fading_line_does_not_hop_to_its_rising_neighbour():
    lines = line(128, 50, lambda t: 20 - t / 5) + line(128, 52, lambda t: t / 5 - 5)
    found = search(noise(128) + echoes(128) / 3 + lines)
    assert frequencies(found) == pytest.approx([50, 52], abs=0.1)
    assert all(np.ptp(track.frequencies_hz) < 1 for track in found.tracks)


def test_a_ridge_that_crosses_two_lines_does_not_lead_a_track_from_one_to_the_other():
    def bridge_db(times_s):
        return np.where(abs(times_s - 64) < 6, 8, -40)

    lines = line(128, 50, lambda t: np.where(t < 60, 8, -1))
    lines += line(128, 51.7, lambda t: np.where(t < 68, -1, 8))
    lines += line(128, lambda t: np.interp(t, [60, 68], [50, 51.7]), bridge_db)
    found = search(noise(128) + echoes(128) / 6 + lines)
    assert frequencies(found) == pytest.approx([50, 51.7], abs=0.1)
    assert all(np.ptp(track.frequencies_hz) < 1.2 for track in found.tracks)


def test_a_fin_whales_calls_make_no_track_and_add_nothing_to_the_line_under_them():
    into_s = np.arange(128 * RATE_HZ) / RATE_HZ % 13.7
    sweeps = np.sin(2 * np.pi * (22 * into_s - 1.5 * into_s**2))
    calls = 9 * np.sin(np.pi * into_s.clip(max=1.4) / 1.4) ** 2 * sweeps
    (track,) = search(noise(128) + calls + line(128, 19, 8), band_hz=(0, 60)).tracks
    assert track.frequencies_hz == pytest.approx(19, abs=0.3)
    assert track.level_db == pytest.approx(8 - 10 * np.log10(RATE_HZ / 2), abs=2)


def test_a_shaking_engine_keeps_the_harmonic_that_is_as_wide_as_a_ridge():
    pole = 0.982 * np.exp(2j * np.pi * 92 / RATE_HZ)  # 2.3 Hz wide
    blurred = 0.2 * lfilter([1], [1, -pole], noise(20, 2)).real
    engine = sum(line(20, lambda t, n=n: n * (23 + 0.2 * np.sin(2 * t)), 22) for n in (2, 3))
    found = search(noise(20) + echoes(20) / 3 + engine + blurred)
    assert frequencies(found) == pytest.approx([46, 69, 92], abs=0.5)


def test_a_line_is_followed_into_tiles_that_could_not_have_found_it():
    faint = line(350, 60, lambda t: np.where(t < 100, 5, -8))
    (track,) = search(noise(350, 1) + faint, false_alarm=1e-6, band_hz=(40, 80)).tracks
    assert track.end_s > 320


def test_a_faint_harmonic_is_found_along_the_path_of_its_family():
    def family(snrs_db):
        return sum(
            line(128, lambda t, n=n: n * (9 + 0.03 * np.sin(t / 6)), s) for n, s in snrs_db.items()
        )

    found = search(noise(128) + family({7: 15, 9: 15, 12: 15, 11: -7}))
    assert sorted(track.harmonic for track in found.tracks) == [7, 9, 11, 12]


def test_other_channels_and_bands_are_pointed_out_or_searched():
    sound = np.stack(
        [noise(40) + line(40, 50, 20) + line(40, 170, 25), noise(40, 1) + line(40, 90, 20)], 1
    )
    one, both = search(sound), search(sound, all_channels=True)
    assert (one.channels, frequencies(one)) == ((0,), pytest.approx([50], abs=0.1))
    assert [(o.channel, o.frequency_hz) for o in one.outside] == [(0, 170), (1, 90)]
    assert one.outside[0].snr_db == pytest.approx(25, abs=2)
    assert [(t.channel, round(t.frequency_hz)) for t in both.tracks] == [(0, 50), (1, 90)]
    assert (both.channels, len(both.outside)) == ((0, 1), 1)


def test_the_ridges_of_echoes_are_not_pointed_out_as_lines():
    assert not search(noise(60) + echoes(60), band_hz=(0, 20)).outside


def test_two_minutes_a_year_apart_cost_two_minutes():
    sound, year_s = (noise(60) + line(60, 50, 15))[:, None], 365 * 86_400
    segments = tuple(Segment(start=at_s * RATE_HZ, samples=sound) for at_s in (0, year_s))
    recording = SoundRecording(name="two files", segments=segments, rate_hz=RATE_HZ)
    search(sound)  # what is loaded once does not count
    tracemalloc.start()
    found = detect_recording(recording, DetectionSettings(false_alarm=1e-3))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(t.start_s, t.end_s) for t in found.tracks] == [(0, 60), (year_s, year_s + 60)]
    assert peak_bytes < 60e6


@pytest.mark.parametrize("tail", [np.inf, 1.5])
def test_fast_sound_keeps_its_faint_lines_whether_it_is_slowed_or_too_impulsive_for_that(tail):
    count, rng = 40 * 16_000, np.random.default_rng(0)
    sea = rng.normal(size=count) if tail == np.inf else rng.standard_t(tail, count)
    (track,) = search(sea + line(40, 61.3, 5, 16_000), 16_000).tracks
    assert track.frequency_hz == pytest.approx(61.3, abs=0.1)
    assert track.level_db == pytest.approx(5 - 10 * np.log10(8000), abs=2)
