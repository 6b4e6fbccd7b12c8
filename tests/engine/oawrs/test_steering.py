import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from halocline import oawrs
from halocline.oawrs.beamforming.baseband import Baseband, fast_size
from halocline.oawrs.beamforming.steering import advance_and_sum
from halocline.oawrs.maps.geometry import Pose, rebin


def test_a_delay_of_a_quarter_sample_matches_the_closed_form():
    rate_hz, carrier_hz, offsets_hz = 260.0, 1800.0, np.array([-95.0, -20.0, 60.0, 99.0])
    time_s = np.arange(900) / rate_hz

    def envelope(advance_s):
        phases = np.outer(time_s + advance_s, offsets_hz) + carrier_hz * advance_s
        return np.exp(2j * np.pi * phases).mean(axis=1)

    signals = Baseband(
        samples=envelope(0)[:, None].astype(np.complex64),
        rate_hz=rate_hz,
        carrier_hz=carrier_hz,
        occupied_hz=205.0,
    )
    advances_s = np.array([[0.25, -0.25, 0.5, 7.25]]) / rate_hz
    found = advance_and_sum(signals, advances_s, np.ones(1), 100, 800)
    expected = np.transpose([envelope(advance_s)[100:800] for advance_s in advances_s[0]])
    assert np.abs(found - expected).max() < 2e-3  # the delay filters are cut off near -60 dB


@pytest.mark.parametrize("cycle_share", [0.25, 1.3])
def test_beams_of_a_tone_are_the_dirichlet_kernel(tones, cycle_share):
    frequency_hz, elements = 1500.0, 16
    sine = cycle_share / 8000 * 3600  # neighbours differ by that share of a sample
    recording = tones(np.degrees(np.arcsin(sine)), [frequency_hz], elements=elements)
    beams = oawrs.form_beams(recording, oawrs.Recipe().updated({"time_step_s": 0.5}))
    phase = np.pi * frequency_hz / 3600 * (beams.sines - sine)
    expected = 0.1**2 / 2 * (np.sin(elements * phase) / (elements * np.sin(phase))) ** 2
    np.testing.assert_allclose(beams.cbf[0][1], expected, atol=1e-3 * expected.max())


def test_a_wide_band_keeps_its_full_gain_near_end_fire(echoes, at, peak_of):
    # Phase steering at the centre frequency alone would lose about 7 dB here.
    options = {"method": "cbf", "looks": 4, "pulse_taper": 0}
    levels_db = [
        peak_of(oawrs.image(echoes(at(608, bearing), elements=96, seconds=1.2), **options))[2]
        for bearing in (0, 60)
    ]
    assert levels_db[1] == pytest.approx(levels_db[0], abs=0.2)


@given(st.integers(1, 10**7))
def test_fast_sizes_have_only_small_factors_and_waste_little(least):
    size = rest = fast_size(least)
    for factor in (2, 3, 5):
        while rest % factor == 0:
            rest //= factor
    assert rest == 1
    assert least <= size <= 1.15 * least + 1


@given(
    axis_deg=st.floats(0, 360),
    source=st.tuples(st.floats(-900, 900), st.floats(-900, 900)),
    range_m=st.floats(700, 9000),
    bearing_deg=st.floats(-89, 89),
    side=st.sampled_from([-1, 1]),
)
def test_map_and_polar_coordinates_are_inverses(axis_deg, source, range_m, bearing_deg, side):
    pose = Pose(
        axis_deg=axis_deg, east_m=30, north_m=-20, source_east_m=source[0], source_north_m=source[1]
    )
    found = pose.to_polar(*pose.to_map(range_m, bearing_deg, side))
    np.testing.assert_allclose(found, (range_m, bearing_deg, side), atol=1e-6)


def test_rebinning_shares_each_cell_by_its_overlap():
    shared = rebin(
        np.array([4.0, 10.0]), np.array([0.0, 2, 3]), np.array([-1.0, 0.5, 2.5, 9]), axis=0
    )
    np.testing.assert_allclose(shared, [1, 8, 5])
