import numpy as np
import pytest

from halocline.oawrs import deconvolution as dc
from halocline.oawrs.deconvolution.evaluation.sweep import SweepSettings, run_sweep

AXIS = np.linspace(-10, 10, 401)


def bump(centre, sigma):
    return np.exp(-0.5 * ((AXIS - centre) / sigma) ** 2)


def test_width_and_position_are_those_of_the_peak_near_the_cursor():
    cut = bump(-4.02, 0.5) + 0.1 * bump(5.01, 1)
    assert dc.width_3db(cut, AXIS) == pytest.approx(2.3548 * 0.5, rel=0.005)
    assert dc.width_3db(cut, AXIS, near=3) == pytest.approx(2.3548, rel=0.005)
    assert dc.peak_position(cut, AXIS) == pytest.approx(-4.02, abs=0.002)
    assert dc.peak_position(cut, AXIS, near=3) == pytest.approx(5.01, abs=0.002)


def test_a_high_floor_does_not_move_a_peak():
    assert dc.peak_position(1 + 2 * bump(6.01, 0.5), AXIS) == pytest.approx(6.01, abs=0.002)


@pytest.mark.parametrize("cut", [bump(10, 1), 0 * AXIS, np.nan * AXIS, 1 + 0 * AXIS])
def test_a_cut_without_two_flanks_has_no_width(cut):
    assert np.isnan(dc.width_3db(cut, AXIS))


def test_nmse_and_gain_are_in_decibels():
    truth = [1, 100, 1, 100]
    assert dc.nmse([10, 100, 1, np.nan], truth) == pytest.approx(10**2 / 20**2)
    by_row = dc.nmse([[10, 100], [100, 1000]], [[1, 100], [100, 1000]], [[0.1], [100]])
    assert by_row == pytest.approx(10**2 / (10**2 + 30**2 + 0 + 10**2))
    assert dc.gain_over_cbf([10, 100, 1, 100], [100, 100, 1, 100], truth) == pytest.approx(4)


@pytest.mark.parametrize("looks", [None, 50])
def test_swept_cbf_width_is_0_886_wavelengths_over_the_aperture(looks):
    settings = SweepSettings(
        against="elements", methods=("cbf",), bearings_deg=(0,), looks=looks, snr_db=35, trials=3
    )
    error, _, width = (chart.curves[0] for chart in run_sweep(settings))
    np.testing.assert_allclose(width.y, np.degrees(0.886 * 2 / np.array(width.x)), rtol=0.02)
    assert max(error.y) < 0.02


def test_a_sweep_leaves_out_what_a_method_cannot_serve():
    settings = SweepSettings(against="elements", methods=("unet", "cbf"), trials=1)
    charts = run_sweep(settings)
    assert len(charts) == 6
    unet, cbf = sorted(charts[2].curves, key=lambda curve: len(curve.x))
    assert unet.x == [32]
    assert unet.y[0] < cbf.y[cbf.x.index(32)] / 4
