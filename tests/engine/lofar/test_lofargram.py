import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import spectrogram

from halocline.cells import cell_edges
from halocline.io.recordings import Segment, SoundRecording
from halocline.lofar import Calibration, Lofargram, LofargramSettings, draw
from halocline.lofar.lofargram.baseband import BandFilter
from halocline.lofar.lofargram.clipping import clipped_samples
from halocline.progress import Cancelled


def sine(frequency_hz, rate_hz, duration_s, peak=0.1):
    return peak * np.sin(2 * np.pi * frequency_hz * np.arange(duration_s * rate_hz) / rate_hz)


def noise(count, rms=0.01):
    return np.random.default_rng(0).normal(0, rms, int(count))


def lofargram(samples, rate_hz, calibration=None, **settings):
    recording = SoundRecording.from_samples(samples.astype(np.float32), rate_hz)
    return Lofargram(recording, LofargramSettings(**{"normalise": False, **settings}), calibration)


def test_density_equals_scipys_spectrogram():
    samples = noise(10_000)
    made = lofargram(samples, 1000, band_hz=(0, 500), bin_hz=2)
    # Row k is centred on (k + 1/2) * 250 samples, so row 1's window begins at sample 125.
    *_, expected = spectrogram(samples[125:], 1000, "hann", nperseg=500, noverlap=250)
    assert made.density(range(1, 30)) == pytest.approx(expected.T[:29], rel=1e-3, abs=1e-12)


@pytest.mark.parametrize("band_hz", [(0, 200), (3000, 3100)])
def test_decimating_first_gives_the_full_transforms_cells(band_hz):
    samples = noise(160_000)
    narrow = lofargram(samples, 16_000, band_hz=band_hz, bin_hz=1)
    wide = lofargram(samples, 16_000, band_hz=(0, 8000), bin_hz=1)
    assert narrow.grid.factor >= 8 and wide.grid.factor == 1
    rows = range(2, 15)  # bins 0 and 1 are left out: they depend on how the offset is measured
    expected = wide.density(rows)[:, band_hz[0] + 2 : band_hz[1] + 1]
    assert narrow.density(rows)[:, 2:] == pytest.approx(expected, abs=float(expected.mean()) / 100)


@pytest.mark.parametrize("centre_hz", [0, 1000])
def test_the_band_filter_rejects_aliases_by_110_db(centre_hz):
    band = BandFilter(rate_hz=8000, factor=20, centre_hz=centre_hz)
    alias = sine(centre_hz + 310, 8000, 2, peak=1).astype(np.float32)  # would fold to -90 Hz
    assert np.abs(band.read(lambda a, b: alias[a:b], 10, 700)).max() < 10 ** (-110 / 20)


@pytest.mark.parametrize(
    ("rate_hz", "band_hz", "bin_hz", "tone_hz"),
    [(2000, (49, 51), 0.01, 50.03), (44_100, (9000, 9100), 0.3, 9051), (124.99, (0, 200), 0.5, 60)],
)
def test_a_tone_lands_in_its_bin(rate_hz, band_hz, bin_hz, tone_hz):
    made = lofargram(sine(tone_hz, rate_hz, 1.5 / bin_hz), rate_hz, band_hz=band_hz, bin_hz=bin_hz)
    picture = draw(made)
    found_hz = picture.frequencies_hz[np.nanargmax(picture.levels_db, axis=1)]
    assert found_hz == pytest.approx(tone_hz, abs=bin_hz / 2)
    assert made.grid.bin_hz == pytest.approx(bin_hz, rel=0.005)


def test_integration_averages_in_power():
    samples = noise(200_000)
    single = lofargram(samples, 1000, bin_hz=1).density(range(400))
    averaged = lofargram(samples, 1000, bin_hz=1, integration_s=10).density(range(20))
    assert averaged == pytest.approx(single.reshape(20, 20, -1).mean(axis=1), rel=1e-3)
    assert averaged[:, 5:].mean() == pytest.approx(0.01**2 / 500, rel=0.02)  # variance / Nyquist


def test_normalising_flattens_coloured_noise_and_leaves_no_lane_beside_a_strong_line():
    samples = np.cumsum(noise(200_000)) + sine(100, 1000, 200, peak=1)
    made = lofargram(samples, 1000, bin_hz=0.5, normalise=True)
    mean_db = 10 * np.log10(made.shown(made.density(range(made.grid.rows))).mean(axis=0))
    assert mean_db[200] > 50
    assert np.abs(np.delete(mean_db, range(199, 202))[80:]).max() < 1.5  # 200 spectra: ±0.3 dB


def test_the_overview_keeps_a_one_cell_event_and_the_true_average():
    samples = noise(400_000)
    samples[250_000:251_000] += sine(77, 1000, 1)
    made = lofargram(samples, 1000, bin_hz=1)
    full, small = draw(made), draw(made, most_cells=400)
    assert small.levels_db.size <= 400
    assert small.levels_db.max() == full.levels_db.max()
    assert small.average_spectrum_db() == pytest.approx(full.average_spectrum_db(), abs=1e-3)
    assert full.average_spectrum_db((250, 251))[77] > full.average_spectrum_db((0, 9))[77] + 30


def duty_cycled(files, apart_s, samples, **settings):
    parts = tuple(Segment(start=1000 * apart_s * n, samples=samples[:, None]) for n in range(files))
    recording = SoundRecording(name="cycled", segments=parts, rate_hz=1000)
    return Lofargram(recording, LofargramSettings(**{"normalise": False, "bin_hz": 1, **settings}))


@given(st.integers(1, 30), st.integers(4, 10**6), st.integers(1, 2**16))
def test_a_picture_stays_within_its_cells_and_loses_no_sound(files, apart_s, most):
    picture = draw(duty_cycled(files, apart_s, sine(50, 1000, 4)), most_cells=most)
    assert picture.levels_db.size <= most
    assert picture.pooling == (1, 1) or files * 16 * 201 > most
    assert picture.slab_rows.sum() == 8 * files
    assert picture.band_level_db((45, 55)) == pytest.approx(-23.01, abs=0.01)


def test_a_gap_of_weeks_costs_no_pixels_and_holds_no_sound():
    later_s = 20 * 86_400
    picture = draw(duty_cycled(2, later_s, sine(50, 1000, 60)))
    assert (picture.pooling, len(picture.levels_db)) == ((1, 1), 242)
    edges_s, heard = cell_edges(picture.centres()[1]), np.isfinite(picture.levels_db[:, 50])
    changes = np.flatnonzero(np.diff(heard, prepend=False, append=False))
    assert edges_s[changes].tolist() == [0, 60, later_s, later_s + 60]
    assert picture.band_level_db((45, 55), (later_s, later_s + 9)) == pytest.approx(
        -23.01, abs=0.01
    )
    assert np.isfinite(picture.thumbnail(100, 1).levels_db).sum() == 2


def test_long_rows_transform_only_their_sound(monkeypatch):
    made, reads = duty_cycled(3, 86_400, noise(60_000), integration_s=86_400), []
    read = SoundRecording.read
    monkeypatch.setattr(SoundRecording, "read", lambda *given: reads.append(1) or read(*given))
    assert draw(made).band_level_db((0, 200)) == pytest.approx(-44, abs=0.2)
    assert len(reads) < 20  # the gaps would take a thousand


def test_a_part_equals_that_part_of_the_whole():
    made = lofargram(noise(800_000), 8000, bin_hz=1, normalise=True)
    part = draw(made, span_s=(30, 40), band_hz=(49.5, 60.5))
    assert (part.span_s, part.band_hz) == ((30, 40), (49.5, 60.5))
    assert part.levels_db == pytest.approx(draw(made).levels_db[60:80, 50:61], abs=0.01)


def test_memory_does_not_grow_with_the_recording(monkeypatch):
    monkeypatch.setattr("halocline.parallel.usable_cores", lambda: 2)
    second = noise(8000).astype(np.float32)[:, None]
    segments = tuple(Segment(start=8000 * index, samples=second) for index in range(7200))
    made = Lofargram(SoundRecording(name="two hours", segments=segments, rate_hz=8000))
    tracemalloc.start()
    draw(made, most_cells=2**18)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 7200 * second.nbytes / 2


def test_drawing_can_be_cancelled():
    def stop(fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        draw(lofargram(noise(10_000), 1000), progress=stop)


def test_a_bad_sample_spoils_no_row_and_a_lost_stretch_only_its_own():
    samples = sine(50, 8000, 30) + noise(240_000, 1e-4)
    samples[[40_000, 80_123]] = np.nan, np.inf
    samples[160_000:184_000] = np.nan
    levels_db = draw(lofargram(samples, 8000, bin_hz=1)).levels_db[:, 50]
    assert np.flatnonzero(np.isnan(levels_db)).tolist() == list(range(40, 46))
    assert np.nanmax(levels_db) - np.nanmin(levels_db) < 0.01


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"bin_hz": 0.1}, "need 10 s of unbroken sound"),
        ({"band_hz": (600, 700)}, "nothing above 500 Hz"),
        ({"band_hz": (10, 12), "bin_hz": 1}, "fewer than 4 bins"),
        ({"band_hz": (20, 10)}, "upper frequency"),
        ({"channel": 1}, "no channel 1"),
    ],
)
def test_an_impossible_request_names_its_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        lofargram(noise(2000), 1000, **settings)


@pytest.mark.parametrize(
    ("samples", "clips"),
    [
        (np.clip(sine(50, 8000, 1, peak=1.2), -1, 1), True),
        (0.3 * np.clip(noise(8000, 0.5), -1, 1), True),
        (noise(8000, 0.1), False),
        (np.rint(sine(50, 48_000, 1) * 2**15) / 2**15, False),
        (np.rint(noise(80_000, 1.5)) / 2**15, False),
        (sine(1000, 8000, 1), False),
        (np.zeros(100), False),
        (np.full(100, np.nan), False),
    ],
)
def test_clipping_is_told_from_ordinary_peaks(samples, clips):
    assert (len(clipped_samples(samples.astype(np.float32))) > 0) == clips


def test_a_quiet_sound_that_repeats_its_extreme_by_chance_does_not_clip():
    blocks = np.rint(np.random.default_rng(0).normal(0, 4, (100, 20_000))).astype(np.float32)
    assert not any(len(clipped_samples(block / 2**15)) for block in blocks)


@pytest.mark.parametrize(
    ("table", "sensitivity_db"),
    [
        ("Frequency (Hz),Sensitivity (dB re 1 V/µPa)\n200,-160\n0,-180\n", None),
        ("0;-10,0\n200;10,0\n", -170),
    ],
)
def test_a_calibration_curve_is_interpolated(tmp_path, table, sensitivity_db):
    (tmp_path / "curve.csv").write_text(table, encoding="utf-8")
    curve = Calibration(sensitivity_db=sensitivity_db, calibration_curve=f"{tmp_path}/curve.csv")
    assert curve.offset_db([0, 50, 900]) == pytest.approx([180, 175, 160])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("10,-1\n20,1\n", "relative response"),
        ("10,-170\n10,-171\n", "line 2: 10 Hz has two values"),
        ("10,-170\n20,170\n30,-170\n", "line 2.*sign"),
    ],
)
def test_a_doubtful_curve_is_refused(tmp_path, table, cause):
    (tmp_path / "curve.csv").write_text(table)
    with pytest.raises(ValueError, match=cause):
        Calibration(calibration_curve=f"{tmp_path}/curve.csv").offset_db([10])


def test_gain_voltage_and_end_to_end_figures_follow_the_formula():
    chain = Calibration(sensitivity_db=-170, gain_db=12, peak_to_peak_v=5)
    assert 10 ** (chain.offset_db(1) / 20) == pytest.approx(2.5 / 10 ** ((-170 + 12) / 20))
    assert Calibration(sensitivity_db=176.2).offset_db(1) == pytest.approx(176.2)
