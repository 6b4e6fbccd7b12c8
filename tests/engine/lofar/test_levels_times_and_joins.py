"""Real files whose right level, time or lines are known."""

import csv
import time

import numpy as np
import pytest
import soundfile

from halocline import lofar
from halocline.io import open_recording
from halocline.io.recordings import SoundRecording
from halocline.lofar import Calibration, DetectionSettings, Lofargram, LofargramSettings
from halocline.lofar.lofargram.clipping import clipped_seconds
from halocline.lofar.lofargram.grid import COSINE_TERMS

HYDROPHONE = Calibration(sensitivity_db=-170, peak_to_peak_v=2)
SINE_LEVEL_DB = 146.99  # 20 log10(0.1 / sqrt 2) + 170


def sound(duration_s, rate_hz, *, peak=0.1, tones_hz=(60.3,), noise=1e-4, seed=0):
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    tones = sum(peak * np.sin(2 * np.pi * tone_hz * time_s) for tone_hz in tones_hz)
    return tones + np.random.default_rng(seed).normal(0, noise, len(time_s))


def opened(folder, files, rate_hz, subtype="FLOAT"):
    for name, samples in files.items():
        soundfile.write(folder / name, samples, rate_hz, subtype)
    return open_recording([folder / name for name in files])


def lines_of(recording, **settings):
    chosen = DetectionSettings(**settings)
    return lofar.detected_lines(lofar.detect_recording(recording, chosen), chosen)


@pytest.mark.parametrize("suppression", ["off", "ainp", "adaptive", "gaussian"])
@pytest.mark.parametrize("window", COSINE_TERMS)
def test_a_calibrated_sine_reads_its_level_in_the_lofargram(window, suppression):
    recording = SoundRecording.from_samples(sound(16, 8000), 8000)
    for bin_hz in (0.25, 2):
        settings = LofargramSettings(window=window, bin_hz=bin_hz)
        made = Lofargram(recording, settings, HYDROPHONE, suppression=suppression)
        assert lofar.draw(made).band_level_db((40, 80)) == pytest.approx(SINE_LEVEL_DB, abs=0.01)


@pytest.mark.parametrize("suppression", ["off", "ainp"])
def test_a_calibrated_sine_reads_its_level_as_a_track(suppression):
    recording = SoundRecording.from_samples(sound(32, 1000), 1000)
    lines = lines_of(recording, suppression=suppression, false_alarm=1e-4)
    report = lofar.Report(recording=recording, annotations=lines, calibration=HYDROPHONE)
    assert [row["level_db"] for row in report.rows()] == pytest.approx([SINE_LEVEL_DB], abs=0.02)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_32", "FLOAT"])
def test_the_level_is_the_same_at_every_bit_depth(tmp_path, subtype):
    recording = opened(tmp_path, {"sine.wav": sound(4, 8000, noise=0)}, 8000, subtype)
    level_db = lofar.draw(Lofargram(recording, None, HYDROPHONE)).band_level_db((20, 100))
    assert level_db == pytest.approx(SINE_LEVEL_DB, abs=0.005)


@pytest.mark.parametrize(
    ("fault", "clips"),
    [
        (lambda x: x + 10 * x.std(), False),
        (lambda x: 0.007 * x / np.abs(x).max(), False),
        (lambda x: np.clip(0.5 * x / x.std(), -1, 1), True),
    ],
    ids=["offset", "quiet", "clipped"],
)
def test_an_offset_a_low_level_or_clipping_leaves_the_lines(tmp_path, fault, clips):
    clean = sound(40, 1000, peak=0.01, tones_hz=(47, 111), noise=0.03)
    recording = opened(tmp_path, {"faulty.wav": fault(clean)}, 1000, "PCM_16")
    found_hz = sorted(line.frequency_hz for line in lines_of(recording, false_alarm=1e-4))
    assert found_hz == pytest.approx([47, 111], abs=0.1)
    made = Lofargram(recording)
    picture = lofar.draw(made)
    assert picture.frequencies_hz[np.argmax(picture.levels_db.mean(axis=0)[:40])] in (46, 48)
    assert bool(made.clipped_seconds) == bool(clipped_seconds(recording)) == clips


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The time zone cannot be set here.")
@pytest.mark.parametrize("zone", ["UTC0", "JST-9", "EST5EDT"])
def test_exported_times_do_not_depend_on_the_time_zone(tmp_path, monkeypatch, zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        recording = opened(tmp_path, {"8565.250810123000.wav": sound(2, 1000)}, 1000)
        mark = lofar.Annotation(start_s=1, end_s=2, low_hz=1, high_hz=2)
        (record,) = lofar.Report(recording=recording, annotations=[mark]).records()
    time.tzset()
    assert record["start_utc"] == "2025-08-10T12:30:01.000Z"


def test_files_a_minute_apart_keep_their_gap_and_no_track_crosses_it(tmp_path):
    names = ("1.250810120000.wav", "1.250810120100.wav")
    recording = opened(tmp_path, dict.fromkeys(names, sound(10, 1000, noise=0.01)), 1000)
    picture = lofar.draw(Lofargram(recording, LofargramSettings(bin_hz=1)))
    times_s, blank = picture.centres()[1], np.isnan(picture.levels_db).all(axis=1)
    assert np.array_equal(blank, (times_s > 10) & (times_s < 60))
    spans_s = [(line.start_s, line.end_s) for line in lines_of(recording, false_alarm=1e-4)]
    assert np.array(spans_s) == pytest.approx(np.array([(0, 10), (60, 70)]), abs=1)


def test_an_event_one_second_into_the_second_file_is_at_six_in_raven(tmp_path):
    names = ("1.250810120000.wav", "1.250810120005.wav")
    recording = opened(tmp_path, dict.fromkeys(names, sound(5, 1000)), 1000)
    mark = lofar.Annotation(start_s=6.0, end_s=7.0, low_hz=1, high_hz=2)
    lofar.Report(recording=recording, annotations=[mark]).write_raven(tmp_path / "table.txt")
    (row,) = csv.DictReader((tmp_path / "table.txt").read_text().splitlines(), delimiter="\t")
    assert (float(row["Begin Time (s)"]), float(row["File Offset (s)"])) == (6, 1)
    assert row["Begin Path"].endswith(names[1])


def test_noise_split_over_many_files_is_the_unsplit_noise(tmp_path):
    noise = sound(60, 4000, peak=0, noise=0.05).astype(np.float32)
    parts = {f"1.2508101200{3 * n:02}.wav": part for n, part in enumerate(np.split(noise, 20))}
    split, whole = opened(tmp_path, parts, 4000), SoundRecording.from_samples(noise, 4000)
    assert np.array_equal(*(lofar.draw(Lofargram(r)).levels_db for r in (split, whole)))
    first, second = (lofar.detect_recording(r, DetectionSettings()) for r in (split, whole))
    assert first.score == pytest.approx(second.score)
    assert not first.tracks


@pytest.mark.parametrize("rate_hz", [1000, 48_000])
@pytest.mark.parametrize(
    "settings",
    [{"bin_hz": 8}, {"bin_hz": 1}, {"bin_hz": 4, "integration_s": 2}, {"band_hz": (300, 400)}],
)
def test_an_impulse_at_five_seconds_is_at_five_seconds_in_every_view(rate_hz, settings):
    samples = sound(12, rate_hz, peak=0, noise=1e-7)
    samples[5 * rate_hz] = 1
    recording = SoundRecording.from_samples(samples, rate_hz)
    made = Lofargram(recording, LofargramSettings(normalise=False, **settings))
    for picture in (lofar.draw(made), lofar.draw(made, span_s=(3.3, 9))):
        power = (10 ** (picture.levels_db / 10)).mean(axis=1)
        assert power @ picture.centres()[1] / power.sum() == pytest.approx(5, abs=0.005)
    heard = lofar.excerpt(recording, span_s=(2, 8), band_hz=(0, 400), speed=2)
    loud = np.abs(heard.samples) > 0.9 * np.abs(heard.samples).max()
    assert 2 + 2 * np.flatnonzero(loud).mean() / 48_000 == pytest.approx(5, abs=0.005)
