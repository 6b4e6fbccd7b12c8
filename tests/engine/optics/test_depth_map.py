import cv2
import numpy as np
import pytest
import tifffile

from halocline import InputError, optics

RIG = optics.Rig(focal_length_px=200, camera_pitch_mm=30)
INSIDE, OUTSIDE = np.s_[36:54, 46:74], np.s_[8:22, 8:112]


@pytest.fixture(scope="module")
def views():
    """A card at 6 px of disparity before a wall at 2 px."""
    noise = np.random.default_rng(0).uniform(0, 255, (2, 90, 120)).astype(np.float32)
    wall, card = (cv2.GaussianBlur(each, (0, 0), 1) for each in noise)
    cover = np.pad(np.ones((30, 40), bool), ((30, 30), (40, 40)))
    made = np.empty((3, 3, 90, 120), np.float32)
    for at in np.ndindex(3, 3):
        step = 1 - np.array(at)
        near, hidden = (np.roll(each, 6 * step, (0, 1)) for each in (card, cover))
        made[at] = np.where(hidden, near, np.roll(wall, 2 * step, (0, 1)))
    return made


def test_each_plane_has_its_depth_and_both_are_sharp(views):
    found = optics.depth_map(views, RIG)
    for part, depth_mm in (INSIDE, 1000), (OUTSIDE, 3000):
        assert found.depth_mm[part] == pytest.approx(depth_mm, rel=0.05)
        assert found.sure[part].all()
        assert abs(found.all_in_focus - views[1, 1])[part].mean() < 0.05 * views.std()


def test_open_water_has_no_sure_depth():
    water = np.random.default_rng(0).normal(100, 2, (3, 3, 40, 50))
    assert optics.depth_map(water).sure.mean() < 0.05


def test_one_camera_is_refused(views):
    with pytest.raises(InputError, match="two cameras"):
        optics.depth_map(views[:1, :1])


def test_a_decoding_writes_its_depth_map_and_sharp_picture(views, tmp_path):
    found = optics.decode(views[None], RIG)
    for name in "a.depth.tif", "a.sharp.tif":
        found.save(tmp_path / name)
    assert tifffile.imread(tmp_path / "a.depth.tif")[0][INSIDE] == pytest.approx(1000, rel=0.05)
    assert tifffile.imread(tmp_path / "a.sharp.tif").shape == (1, 90, 120)
