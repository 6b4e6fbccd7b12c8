import math

import numpy as np
import pytest

from halocline.oawrs import deconvolution as dc
from halocline.oawrs.deconvolution.guards import with_measured_levels
from halocline.oawrs.deconvolution.looks import independent_share
from halocline.oawrs.deconvolution.pattern import Rows, blur, lag_window


def db(intensity):
    return 10 * np.log10(intensity)


def peaks_over(image, level_db):
    tops = (image > np.roll(image, 1, 1)) & (image >= np.roll(image, -1, 1))
    return np.count_nonzero(tops & (db(image / np.median(image)) > level_db))


@pytest.mark.parametrize("taper", ["rect", "hann"])
@pytest.mark.parametrize("looks", [1, 4, 30])
def test_looks_are_measured_from_speckle_beside_a_target(sea, looks, taper):
    snapshots = sea.record(sea.point(10, 15), rows=60, looks=looks)
    image = sea.beamform(snapshots, taper=dc.taper_weights(taper, 32))
    assert dc.estimate_looks(image, elements=32, taper=taper) == pytest.approx(looks, rel=0.4)


@pytest.mark.parametrize("stated", [None, 12, 1000, math.inf])
def test_overstated_looks_invent_no_peaks(sea, stated):
    image = sea.beamform(sea.noise(30, 4, 32))
    found = dc.deconvolve(image, elements=32, looks=stated)
    assert peaks_over(found, 3) <= 2 < peaks_over(image, 3)


@pytest.mark.parametrize("cause", ["oversampled ranges", "overlapping sub-apertures"])
def test_correlated_looks_invent_no_peaks(sea, cause):
    if cause == "oversampled ranges":
        snapshots, independent = np.repeat(sea.noise(30, 3, 32), 4, axis=1), 3
    else:
        whole = sea.noise(30, 2, 44)
        snapshots = np.concatenate([whole[..., i : i + 32] for i in range(0, 13, 2)], axis=1)
        independent = 2.5
    assert independent_share(snapshots) * snapshots.shape[1] == pytest.approx(independent, rel=0.25)
    found = dc.deconvolve_snapshots(snapshots, cells=640)
    assert peaks_over(found, 3) < peaks_over(sea.beamform(snapshots), 3) / 4


def test_a_triangular_factor_stands_for_its_looks(sea):
    snapshots = sea.record(sea.point(20, 10), looks=100)
    factor = np.linalg.qr(snapshots, mode="r") * (32 / 100) ** 0.5
    np.testing.assert_allclose(
        dc.deconvolve_snapshots(factor, cells=640, looks=100),
        dc.deconvolve_snapshots(snapshots, cells=640),
        rtol=1e-3,
    )


@pytest.mark.parametrize("snr_db", [20, 40, 60])
def test_a_strong_point_keeps_its_energy(sea, snr_db):
    field = sea.point(20, snr_db)
    snapshots = sea.record(field)
    measured = sea.beamform(snapshots)[:, field.argmax()] * 640 / 32
    found = dc.deconvolve_snapshots(snapshots, cells=640)[:, np.abs(sea.sines - 0.342) < 0.03]
    assert np.abs(db(found.sum(1) / measured)).max() < 0.5


def test_only_strong_points_are_brought_to_the_measured_level(sea):
    window, field = lag_window(np.ones(32)), sea.point(20, 40)[None]
    rows = Rows(image=blur(field, window), window=window, looks=10, groups=[])
    corrected = with_measured_levels(field / 5, rows)
    np.testing.assert_allclose(corrected, np.where(field > 1, field, field / 5))


@pytest.mark.parametrize("fault", [0.0, 0.02, np.nan])
def test_undeclared_dead_channels_leave_no_ghosts(sea, fault):
    field = sea.point(20, 40)
    snapshots = sea.record(field)
    snapshots[..., [4, 19]] = fault * sea.noise(12, 10, 2)
    found = dc.deconvolve_snapshots(snapshots, cells=640)
    assert db(found[:, np.abs(sea.sines - 0.342) > 0.06].max()) < 10  # unguarded, over 25 dB


def test_subapertures_may_hold_a_dead_channel_at_different_places(sea):
    whole = sea.record(sea.point(20, 40), looks=4, elements=64)
    whole[..., 24] = 0
    snapshots = np.concatenate([whole[..., i : i + 32] for i in (0, 16, 32)], axis=1)
    found = dc.deconvolve_snapshots(snapshots, cells=640)
    assert db(found[:, np.abs(sea.sines - 0.342) > 0.06].max()) < 10


def test_fading_in_one_look_is_not_taken_for_a_dead_channel(sea):
    assert dc.find_live_channels(np.abs(sea.noise(20, 32)) ** 2, samples=1).mean() > 0.995
    assert list(dc.find_live_channels([1, 1.2, 0.09, 0.9, 0.11, 1])) == [1, 1, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("formed", "stated", "cause"), [("hann", "rect", "smoother"), ("rect", "hann", "sharper")]
)
def test_the_wrong_taper_is_refused(sea, formed, stated, cause):
    image = sea.beamform(sea.record(sea.point(20, 20)), taper=dc.taper_weights(formed, 32))
    with pytest.raises(ValueError, match=cause):
        dc.deconvolve(image, elements=32, taper=stated)


@pytest.mark.parametrize("spacing", [0.2, 0.4])
def test_the_floor_is_right_under_half_a_wavelength(sea, spacing):
    snapshots = sea.record(np.ones(640), spacing=spacing)
    array = {"spacing_wavelengths": spacing}
    for found in (
        dc.deconvolve_snapshots(snapshots, cells=640, **array),
        dc.deconvolve(sea.beamform(snapshots, spacing), elements=32, **array),
    ):
        assert np.sqrt(np.mean(db(found) ** 2)) < 1


@pytest.mark.parametrize("method", dc.METHODS)
def test_scale_silence_and_gaps_stay_in_their_rows(sea, method):
    row = sea.record(sea.point(20, 20), rows=1)[0]
    scale = np.array([1, 1e-100, 1e100, 0, np.nan])[:, None]
    snapshots, image = row * scale[..., None], sea.beamform(row) * scale**2
    results = [dc.deconvolve_snapshots(snapshots, cells=640, method=method, looks=10)]
    if not dc.METHODS[method].needs_elements:
        results.append(dc.deconvolve(image, elements=32, method=method, looks=10))
    for found in results:
        np.testing.assert_allclose(found, found[0] * scale**2, rtol=1e-3)
        assert found[0].min() > 0


def test_missing_cells_stay_local(sea):
    image = sea.beamform(sea.record(sea.point(20, 20), rows=2))
    image[0, 100:104], image[1, 50] = np.nan, np.inf
    np.testing.assert_array_equal(np.isnan(dc.deconvolve(image, elements=32)), ~np.isfinite(image))


def test_a_noise_free_plane_wave_is_located(sea):
    snapshots = sea.steering(32, sines=[0.25])[None]
    found = dc.deconvolve_snapshots(snapshots, cells=640)[0]
    assert dc.peak_position(found, sea.sines) == pytest.approx(0.25, abs=0.005)
    assert abs(db(found.mean())) < 1


def test_marks_show_what_cannot_be_trusted():
    sines = np.array([-1.2, *np.sin(np.radians([-12, -11, 0, 11, 12]))])
    found = dc.marks([[1, 1, 1e-6, 1, np.nan, 1]], sines, spacing_wavelengths=2.5)
    aliased, beyond, masked = dc.Mark.ALIASED, dc.Mark.BEYOND_ENDFIRE, dc.Mark.MASKED
    assert list(found[0]) == [beyond, aliased, masked, 0, 0, aliased]
