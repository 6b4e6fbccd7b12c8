import cv2
import numpy as np
import pytest

from halocline.optics import AlignedArray, Mounting, Rig

NUMBERED = np.arange(1, 10, dtype=np.uint8).reshape(1, 3, 3, 1, 1) * np.ones((2, 1, 1, 4, 6), "u1")
MATRIX = np.array([[200.0, 0, 79.5], [0, 200, 59.5], [0, 0, 1]])
BARREL = np.array([-0.3, 0.05, 0.002, -0.001, 0.0])


def write_calibration(path, **entries):
    storage = cv2.FileStorage(path.suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in entries.items():
        storage.write(name, value)
    path.write_text(storage.releaseAndGetString(), encoding="utf-8")
    return str(path)


def spot(x_px, y_px):
    y, x = np.mgrid[:120, :160]
    return np.exp(-((x - x_px) ** 2 + (y - y_px) ** 2) / 8).astype(np.float32)


def centroid(view):
    moments = cv2.moments(view)
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


@pytest.mark.parametrize(
    ("mounting", "expected"),
    [
        (Mounting(flip_rows=True), [7, 8, 9, 4, 5, 6, 1, 2, 3]),
        (Mounting(flip_columns=True), [3, 2, 1, 6, 5, 4, 9, 8, 7]),
        (Mounting(camera_order=(1, 4, 7, 2, 5, 8, 3, 6, 9)), [1, 4, 7, 2, 5, 8, 3, 6, 9]),
    ],
)
def test_order_and_flips_move_whole_cameras(mounting, expected):
    array = AlignedArray(NUMBERED, Rig(), mounting)
    assert array.views(1)[:, :, 0, 0].ravel().tolist() == expected
    assert array.mono[0:2][1, :, :, 0, 0].ravel().tolist() == expected


def test_a_camera_stays_off_wherever_it_is_placed():
    array = AlignedArray(NUMBERED, Rig(), Mounting(cameras_off=(1,), flip_rows=True))
    assert np.argwhere(~array.cameras).tolist() == [[2, 0]]


def test_an_offset_moves_one_cameras_picture_back():
    frames = np.tile(spot(80, 60), (1, 3, 3, 1, 1))
    frames[0, 0, 1] = spot(82.5, 58.75)
    offsets = (0, 0, 2.5, -1.25, *[0] * 14)
    views = AlignedArray(frames, Rig(), Mounting(camera_offsets_px=offsets)).views(0)
    for view in views.reshape(9, 120, 160):
        assert centroid(view) == pytest.approx((80, 60), abs=0.04)  # maps have steps of 1/32 px


@pytest.mark.parametrize("name", ["Tromsø 南海.yml", "rig.xml", "rig.json"])
def test_calibrated_cameras_agree_on_a_distant_point(tmp_path, name):
    ray, entries, views = np.array([[0.28, -0.2, 1.0]]), {}, []
    for number in range(1, 10):
        matrix = MATRIX + (number - 5) * np.array([[1, 0, 0.8], [0, 1.5, -0.5], [0, 0, 0]])
        entries |= {f"M{number}": matrix, f"D{number}": BARREL * number / 5}
        seen, _ = cv2.projectPoints(ray, np.zeros(3), np.zeros(3), matrix, BARREL * number / 5)
        views.append(spot(*seen.ravel()))
    mounting = Mounting(calibration=(write_calibration(tmp_path / name, **entries),))
    array = AlignedArray(np.reshape(views, (1, 3, 3, 120, 160)), Rig(camera_pitch_mm=50), mounting)
    for view in array.views(0).reshape(9, 120, 160):
        # Undistortion stretches one side of a spot more than the other.
        assert centroid(view) == pytest.approx((79.5 + 56, 59.5 - 40), abs=0.15)
    assert array.rig.disparity_px(1000) == pytest.approx(200 * 50 / 1000)


def test_a_calibration_at_full_size_serves_a_binned_recording(tmp_path):
    lens = {"camera_matrix": MATRIX * [[2], [2], [1]], "distortion_coefficients": BARREL}
    path = write_calibration(tmp_path / "a.yml", image_width=320, image_height=240, **lens)
    array = AlignedArray(np.zeros((1, 3, 3, 120, 160)), Rig(), Mounting(calibration=(path,)))
    assert array.rig.focal_px == pytest.approx(200)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"camera_matrix": MATRIX}, "no distortion_coefficients"),
        ({"camera_matrix": MATRIX[:2], "distortion_coefficients": BARREL}, "3 x 3"),
        ({"camera_matrix": "text", "distortion_coefficients": BARREL}, "not all finite numbers"),
        ({"M1": MATRIX, "D1": BARREL, "M2": MATRIX, "D2": BARREL}, "describes 2 cameras"),
        ({"M1": MATRIX, "D1": BARREL, "image_width": 90, "image_height": 90}, "90 x 90"),
    ],
)
def test_an_unfit_calibration_is_named(tmp_path, entries, cause):
    mounting = Mounting(calibration=(write_calibration(tmp_path / "a.yml", **entries),))
    with pytest.raises(ValueError, match=cause):
        AlignedArray(NUMBERED, Rig(), mounting)


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\xfe\x00", b"fx 200", b"%YAML:1.0\n---\na: " + b"[" * 200_000],
    ids=["empty", "binary", "text", "nested"],
)
def test_a_file_that_is_no_calibration_is_refused_by_name(tmp_path, content):
    (path := tmp_path / "lens.yml").write_bytes(content)
    with pytest.raises(ValueError, match=r"lens\.yml"):
        AlignedArray(NUMBERED, Rig(), Mounting(calibration=(str(path),)))


@pytest.mark.parametrize(
    ("mounting", "cause"),
    [
        (Mounting(camera_order=(1, 2, 3, 4, 5, 6, 7, 8, 8)), "1 to 9 once"),
        (Mounting(cameras_off=(10,)), "no camera 10"),
        (Mounting(cameras_off=tuple(range(1, 10))), "turned off"),
        (Mounting(camera_offsets_px=(1.0, 2.0)), "18 numbers"),
    ],
)
def test_a_mounting_that_does_not_fit_the_grid_is_named(mounting, cause):
    with pytest.raises(ValueError, match=cause):
        AlignedArray(NUMBERED, Rig(), mounting)
