import cv2
import numpy as np
import pytest

from halocline import InputError
from halocline.optics.cameras.calibration import read_lenses

MATRIX = np.array([[90.0, 0, 80], [0, 90, 60], [0, 0, 1]])
BEND = [-0.03, 0.02, -0.01, 0.002]
ROS = f"""image_width: 160
image_height: 120
camera_matrix: {{rows: 3, cols: 3, data: {MATRIX.ravel().tolist()}}}
distortion_model: MODEL
distortion_coefficients: {{rows: 1, cols: 4, data: {BEND}}}
"""
KALIBR = f"""cam0:
  intrinsics: [90, 90, 80, 60]
  distortion_model: MODEL
  distortion_coeffs: {BEND}
  resolution: [160, 120]
"""


def opencv(**entries):
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in {"K": MATRIX, "D": np.c_[BEND], **entries}.items():
        storage.write(name, value)
    return storage.releaseAndGetString()


def lens_of(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    return read_lenses([tmp_path / "a.yaml"], cameras=1, size_px=(120, 160))[0]


@pytest.mark.parametrize(
    ("text", "model"),
    [
        (ROS.replace("MODEL", "equidistant"), cv2.fisheye),
        (ROS.replace("MODEL", "plumb_bob"), cv2),
        (KALIBR.replace("MODEL", "equidistant"), cv2.fisheye),
        (KALIBR.replace("MODEL", "radtan"), cv2),
        (opencv(fisheye_model=1), cv2.fisheye),
        (opencv(fisheye_model=0), cv2),
    ],
    ids=lambda value: getattr(value, "__name__", "file"),
)
def test_a_lens_is_undone_by_the_model_that_its_file_names(tmp_path, text, model):
    whole_px, _ = lens_of(tmp_path, text).undistortion_maps(MATRIX, (160, 120))
    ray = np.array([[[(150 - 80) / 90, 0, 1]]])
    seen = (
        cv2.projectPoints(ray, np.zeros(3), np.zeros(3), MATRIX, np.array(BEND))[0]
        if model is cv2
        else cv2.fisheye.distortPoints(ray[..., :2], MATRIX, np.array(BEND))
    )
    assert whole_px[60, 150] == pytest.approx(seen.ravel(), abs=1)  # the maps' whole pixels


@pytest.mark.parametrize(
    ("text", "cause"), [(opencv(), "fisheye_model"), (ROS.replace("MODEL", "fov"), "neither")]
)
def test_a_model_that_is_unstated_or_unknown_is_not_guessed(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        lens_of(tmp_path, text)
