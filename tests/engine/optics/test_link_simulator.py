import numpy as np
import pytest

from halocline.optics import LinkScene, refocus, simulate
from halocline.optics.receiver import text_to_bits
from halocline.optics.simulation import scenery


@pytest.mark.parametrize("optical_depth", [0.0, 1.2, 8.0])
def test_the_spot_obeys_beers_law_and_the_halo_holds_the_scattered_light(optical_depth):
    spot, halo = scenery.lamp((128, 160), 0.6, optical_depth)
    assert spot.sum() == pytest.approx(np.exp(-optical_depth), rel=1e-3)
    absorbed = (1 - scenery.SCATTERING_ALBEDO) * optical_depth
    assert spot.sum() + halo.sum() == pytest.approx(np.exp(-absorbed), rel=1e-3)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_lamp_is_where_and_when_the_truth_says_and_hidden_from_the_centre(seed):
    scene = LinkScene(message="é", turbidity_per_mm=0, lamp_brightness=1, width_px=160, seed=seed)
    made = simulate(scene)
    x_px, y_px, disparity_px, _ = made.truth["source"]
    frames = made.frames[int(made.truth["bit_edges"][0, 0]) :][:112]
    lit = scene.spread(text_to_bits("é")) == 1
    light = frames[lit].mean(axis=0) - frames[~lit].mean(axis=0)
    peak = np.unravel_index(refocus(light, disparity_px).argmax(), light.shape[2:])
    assert peak == pytest.approx((y_px, x_px), abs=1)
    brightest = light.max(axis=(2, 3))
    assert brightest[1, 1] < 0.5 * brightest.max()  # only the spot's rim passes the blade


def test_frames_are_the_same_in_any_order():
    scene = LinkScene(field_effects=True, width_px=80)
    forwards, backwards = simulate(scene).frames[40:44], simulate(scene).frames[43:39:-1]
    np.testing.assert_array_equal(forwards, backwards[::-1])
    assert (forwards[0] != forwards[1]).mean() > 0.3


def test_an_empty_message_is_refused():
    with pytest.raises(ValueError, match="Type a message"):
        LinkScene(message="")
