import csv
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile
import xarray
from scipy.signal import welch

import halocline
from halocline import InputError, lofar
from halocline.io import SoundRecording, open_recording
from halocline.io.recordings import Segment
from halocline.lofar.levels.bands import decidecades, hybrid_millidecades
from halocline_app.cli.main import main

START = datetime(2021, 6, 10, 3, 36, 55, tzinfo=UTC)


def noise(seconds, rate_hz, deviation=0.1, seed=0):
    return np.random.default_rng(seed).normal(0, deviation, round(seconds * rate_hz))


def measured(samples, rate_hz, *arguments, **details):
    return lofar.band_levels(SoundRecording.from_samples(samples, rate_hz, **details), *arguments)


def test_bands_are_a_hertz_wide_to_434_hz_and_then_a_thousand_a_decade():
    bands = hybrid_millidecades(24_000)
    assert len(bands) == 2178
    assert bands.centres_hz[:435].tolist() == list(range(435))
    assert bands.edges_hz[434:437] == pytest.approx([433.5, 434.510224, 435.511874])
    assert np.count_nonzero((bands.centres_hz > 1000) & (bands.centres_hz < 10_000)) == 1000
    assert bands.edges_hz[-2:] == pytest.approx([23988.329190, 24_000])
    assert np.diff(hybrid_millidecades(1000).edges_hz).min() > 0.99  # no empty band at the end


def test_decidecades_stop_below_the_nyquist_frequency():
    assert decidecades(4000).centres_hz[[0, 8, -1]] == pytest.approx([10, 63.096, 3162.3], 1e-4)
    assert len(decidecades(5)) == 0


@pytest.mark.parametrize("rate_hz", [125, 250.4, 4000])
def test_white_noise_reads_its_own_density_in_every_band(rate_hz):
    levels = measured(noise(600, rate_hz) + 3, rate_hz)  # an offset is not sound
    errors_db = levels.distribution().mean_db - 10 * np.log10(0.01 / (rate_hz / 2))
    assert abs(errors_db.mean()) < 0.05
    assert np.abs(errors_db).max() < 0.8  # 1,190 spectra leave a deviation of 0.13 to 0.2 dB
    widths_db = 10 * np.log10(np.diff(levels.decidecades.edges_hz) / (rate_hz / 2))
    assert levels.decidecade_db.mean(axis=0) == pytest.approx(widths_db - 20, abs=0.5)
    assert levels.band_level_db((0, rate_hz)) == pytest.approx(-20, abs=0.25)


def test_the_linear_bands_are_welchs_spectrum_also_across_several_reads():
    samples = np.cumsum(noise(60, 48_000, 1e-4))
    levels = measured(samples, 48_000)
    density = welch(samples - samples.mean(), 48_000, nperseg=48_000, detrend=False)[1]
    assert levels.psd_db[0, 2:434] == pytest.approx(10 * np.log10(density[2:434]), abs=0.006)
    assert levels.sound_s.tolist() == [60]


def test_a_tone_keeps_its_power_and_a_curve_applies(tmp_path):
    (curve := tmp_path / "curve.csv").write_text(
        "Frequency (Hz),Sensitivity (dB)\n0,-160\n2000,-180\n"
    )
    tone = 0.1 * np.sin(2 * np.pi * 1000.3 * np.arange(240_000) / 4000)
    levels = measured(tone, 4000, None, lofar.Calibration(calibration_curve=str(curve)))
    expected_db = 10 * np.log10(0.1**2 / 2) + 170
    assert levels.broadband_db == pytest.approx([expected_db], abs=0.02)
    assert levels.decidecade_db[0, 20] == pytest.approx(expected_db, abs=0.02)


def test_rows_follow_the_clock_and_record_their_seconds():
    samples = noise(200, 100)
    samples[2000:3000], samples[8000:10_000], samples[12_500:18_500] = np.nan, 0, 0
    samples[100] = 1
    levels = measured(samples, 100, start_time=START)
    assert levels.utc(levels.times_s[0]) == START.replace(second=0)
    assert levels.sound_s.tolist() == [5, 50, 40, 0, 15]
    assert levels.summary()["clipped_s"] == 0.5
    assert levels.band_level_db((0, 50))[1:3] == pytest.approx(-20, abs=0.3)  # not diluted
    assert np.isnan(levels.psd_db[3]).all()
    loose = measured(samples, 100, lofar.LevelSettings(clock_minutes=False), start_time=START)
    assert loose.times_s.tolist() == [0, 60, 120, 180]


def test_a_gap_of_years_has_no_rows():
    minute = noise(60, 100)[:, None]
    parts = tuple(Segment(start=start, samples=minute) for start in (0, 6000 * 10**7))
    levels = lofar.band_levels(SoundRecording(name="two", segments=parts, rate_hz=100))
    assert levels.times_s.tolist() == [0, 6e8]
    assert levels.during((100, 7e8)).times_s.tolist() == [6e8]


def test_percentiles_and_probability_are_those_of_the_rows():
    gains = np.repeat(np.random.default_rng(1).uniform(0.1, 1, 40), 6000)
    levels = measured(
        noise(2400, 100) * gains, 100, None, lofar.Calibration(sensitivity_db=-170.333)
    )
    spread, psd_db = levels.distribution(), levels.psd_db
    assert spread.percentiles_db == pytest.approx(
        np.percentile(psd_db, spread.percents, axis=0), abs=1e-3
    )
    edges_db = np.append(spread.levels_db - 0.5, spread.levels_db[-1] + 0.5)
    shares = [np.histogram(column, edges_db)[0] / 40 for column in psd_db.T]
    assert spread.probability == pytest.approx(np.transpose(shares))


@pytest.mark.parametrize(("rate_hz", "start_time"), [(1000, START), (10, None)])
def test_netcdf_opens_in_xarray_and_loads_whole(tmp_path, rate_hz, start_time):
    calibration = lofar.Calibration(sensitivity_db=-172.8)
    levels = measured(noise(130, rate_hz), rate_hz, None, calibration, start_time=start_time)
    levels.save(path := tmp_path / "levels.nc")
    with xarray.open_dataset(path) as opened:
        assert opened.psd.dims == ("time", "frequency")
        assert opened.psd.units == "dB re 1 µPa²/Hz"
        for name, variable in levels.to_xarray().variables.items():
            assert np.array_equal(opened[name], variable), name
    again = halocline.load(path)
    assert np.array_equal(again.psd_db, levels.psd_db)
    assert (again.settings, again.rows()) == (levels.settings, levels.rows())
    assert len(again.plot().axes) == 3
    assert again.to_dataframe().sound_s.sum() == 130


def test_levels_of_format_1_load():
    """Two minutes of a 10 Hz tone of peak 0.1, at a sensitivity of -170 dB."""
    levels = halocline.load(Path(__file__).parents[1] / "samples" / "levels-format-1.nc")
    assert levels.utc(levels.times_s[1]) == datetime(2021, 6, 10, 3, 37, tzinfo=UTC)
    assert levels.sound_s.tolist() == [5, 60, 55]
    assert levels.broadband_db == pytest.approx([146.99] * 3, abs=0.01)
    assert levels.calibration.sensitivity_db == -170


def test_the_command_writes_tables(tmp_path):
    soundfile.write(sound := tmp_path / "a_20210610_033655.wav", noise(70, 1000), 1000)
    levels = lofar.band_levels(open_recording(sound))
    tables = []
    for name in ("a.csv", "a.spectra.csv"):
        assert not main(["levels", str(sound), "-o", str(tmp_path / name)])
        with (tmp_path / name).open(encoding="utf-8-sig") as file:
            tables.append(list(csv.DictReader(file)))
    minutes, spectra = tables
    assert [row["start_utc"][11:] for row in minutes] == ["03:36:00Z", "03:37:00Z", "03:38:00Z"]
    assert float(minutes[1]["psd_100_hz"]) == pytest.approx(levels.psd_db[1, 100], abs=1e-3)
    assert (minutes[1]["sound_s"], minutes[1]["psd_unit"]) == ("60.0", "dBFS/Hz")
    mean_db = [float(row["mean_db"]) for row in spectra]
    assert mean_db == pytest.approx(levels.distribution().mean_db, abs=1e-3)


@pytest.mark.parametrize(
    ("samples", "settings", "words"),
    [
        (np.zeros(1000), {}, "holds no sound"),
        (noise(0.9, 100), {}, "a second of unbroken sound"),
        (noise(5, 100), {"channel": 1}, "no channel 1"),
        (noise(5, 100), {"broadband_hz": (60, 70)}, "nothing above 50 Hz"),
    ],
)
def test_what_cannot_be_measured_is_refused(samples, settings, words):
    with pytest.raises(InputError, match=words):
        measured(samples, 100, lofar.LevelSettings(**settings))
