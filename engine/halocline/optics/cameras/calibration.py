"""Lens calibrations, as OpenCV (YAML, XML or JSON), ROS and Kalibr write them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.readers.cells import read_text

MAX_FILE_BYTES = 8 << 20
MAX_ENTRIES = 5000  # OpenCV's parser recurses, so unbounded nesting would crash the program.
DISTORTION_LENGTHS = (4, 5, 8, 12, 14)
_MATRICES = ("camera_matrix", "cameraMatrix", "K", "mtx")
_DISTORTIONS = ("distortion_coefficients", "distCoeffs", "dist_coeffs", "D", "dist")
_IS_FISHEYE = dict.fromkeys(("equidistant", "equi", "fisheye", "kannala_brandt"), True)
_IS_FISHEYE |= dict.fromkeys(("plumb_bob", "rational_polynomial", "radtan", "pinhole"), False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Lens:
    """One camera's intrinsics, in the pixels of the recording."""

    matrix: NDArray[np.float64]
    distortion: NDArray[np.float64]
    rectification: NDArray[np.float64]
    fisheye: bool = False

    def undistortion_maps(
        self, ideal: NDArray[np.float64], size_px: tuple[int, int]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Maps for `cv2.remap` on to a pinhole camera `ideal`, of (width, height) pixels."""
        model = cv2.fisheye if self.fisheye else cv2
        return model.initUndistortRectifyMap(
            self.matrix, self.distortion, self.rectification, ideal, size_px, cv2.CV_16SC2
        )


def read_lenses(paths: Sequence[Path], *, cameras: int, size_px: tuple[int, int]) -> list[Lens]:
    """Return a lens for each camera, in file order, for pictures of (height, width).

    A file holds `camera_matrix` and `distortion_coefficients`, or `M1, D1, M2, D2 ...` with
    optional rectifying rotations `R1, R2 ...`, or Kalibr's `cam0, cam1 ...`. A single lens serves
    every camera.
    """
    lenses = [lens for path in paths for lens in _read_file(path, size_px)]
    if len(lenses) not in (1, cameras):
        raise InputError(
            f"The calibration describes {len(lenses)} cameras, but the recording has {cameras}. "
            "Give one calibration for all, or one for each."
        )
    return lenses * (cameras // len(lenses))


def _read_file(path: Path, size_px: tuple[int, int]) -> list[Lens]:
    text = read_text(path, MAX_FILE_BYTES)
    try:
        if sum(map(text.count, ("[", "{", "<", ":", "- ", "--"))) > MAX_ENTRIES:
            raise InputError(f"it has more than {MAX_ENTRIES} entries")
        is_opencv = text.lstrip().startswith(("%YAML:", "<", "{")) or "!!opencv" in text
        entries = _opencv_entries(text) if is_opencv else _yaml_entries(text)
        return [_lens(camera, size_px) for camera in _cameras(entries)]
    except InputError as error:
        raise InputError(f"Cannot use the calibration {path.name}: {error}.") from error


def _opencv_entries(text: str) -> dict[str, Any]:
    def value(node: cv2.FileNode) -> Any:
        if node.isSeq():
            return [value(node.at(place)) for place in range(node.size())]
        if node.isMap():
            return {key: value(node.getNode(key)) for key in node.keys()}  # noqa: SIM118
        return node.string() if node.isString() else node.real()

    storage = cv2.FileStorage()
    try:
        storage.open(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return _as_entries(value(storage.root()))
    except (cv2.error, RecursionError):
        return _as_entries(None)


def _yaml_entries(text: str) -> dict[str, Any]:
    import yaml

    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            raise InputError("it repeats values by YAML aliases. Write them out")
        return _as_entries(next(yaml.safe_load_all(text), None))
    except (yaml.YAMLError, RecursionError):
        return _as_entries(None)


def _as_entries(parsed: Any) -> dict[str, Any]:
    if not isinstance(parsed, dict):
        raise InputError("it is not an OpenCV, ROS or Kalibr calibration")
    return parsed


def _cameras(entries: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Each camera's entries, under the names of a file that holds only one."""
    cameras: list[Mapping[str, Any]] = []
    while f"M{len(cameras) + 1}" in entries:
        names = (_MATRICES[0], _DISTORTIONS[0], "rectification_matrix")
        own = zip(names, (f"{letter}{len(cameras) + 1}" for letter in "MDR"), strict=True)
        cameras.append({**entries, **{name: entries[key] for name, key in own if key in entries}})
    while isinstance(kalibr := entries.get(f"cam{len(cameras)}"), dict):
        intrinsics, size_px = (
            _numbers(kalibr, key).ravel() for key in ("intrinsics", "resolution")
        )
        if (len(intrinsics), len(size_px)) != (4, 2):
            raise InputError("only Kalibr's pinhole cameras are read")
        across, down, centre_x, centre_y = intrinsics
        cameras.append(
            {
                "camera_matrix": [across, 0, centre_x, 0, down, centre_y, 0, 0, 1],
                "distortion_coefficients": kalibr.get("distortion_coeffs"),
                "distortion_model": kalibr.get("distortion_model"),
                "image_width": size_px[0],
                "image_height": size_px[1],
            }
        )
    return cameras or [entries]


def _numbers(entries: Mapping[str, Any], *names: str) -> NDArray[np.float64]:
    name = next((name for name in names if name in entries), None)
    if name is None:
        raise InputError(f"it has no {names[0]}")
    stored = entries[name]
    try:
        values = np.array(stored["data"] if isinstance(stored, dict) else stored, np.float64)
        if isinstance(stored, dict) and "rows" in stored:
            values = values.reshape(int(stored["rows"]), -1)
    except (ValueError, TypeError, KeyError):
        values = np.array(np.nan)
    if not values.size or not np.isfinite(values).all():
        raise InputError(f"{name} is not all finite numbers")
    return values


def _lens(entries: Mapping[str, Any], size_px: tuple[int, int]) -> Lens:
    zoom = 1.0
    if "image_width" in entries and "image_height" in entries:
        height, width = (_numbers(entries, f"image_{side}").flat[0] for side in ("height", "width"))
        zoom = size_px[1] / max(width, 1)
        if abs(height * zoom - size_px[0]) > 1:
            raise InputError(
                f"it is for {width:g} x {height:g} pictures, not {size_px[1]} x {size_px[0]}"
            )
    matrix, distortion = _numbers(entries, *_MATRICES).ravel(), _numbers(entries, *_DISTORTIONS)
    rotation = _numbers({"rectification_matrix": np.eye(3), **entries}, "rectification_matrix")
    if matrix.size != 9 or min(matrix[0], matrix[4]) <= 0:
        raise InputError("its camera matrix is not a 3 x 3 camera matrix")
    if rotation.size != 9:
        raise InputError("its rectification is not a 3 x 3 rotation")
    fisheye = _is_fisheye(entries, distortion)
    if fisheye and (distortion.size < 4 or distortion.ravel()[4:].any()):
        raise InputError("a fisheye's distortion must hold 4 numbers")
    if distortion.size not in DISTORTION_LENGTHS:
        raise InputError("its distortion must hold 4, 5, 8, 12 or 14 numbers")
    to_recording = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]])
    return Lens(
        matrix=to_recording @ matrix.reshape(3, 3),
        distortion=distortion.ravel()[: 4 if fisheye else None],
        rectification=rotation.reshape(3, 3),
        fisheye=fisheye,
    )


def _is_fisheye(entries: Mapping[str, Any], distortion: NDArray[np.float64]) -> bool:
    if "fisheye_model" in entries:
        return bool(_numbers(entries, "fisheye_model").any())
    if model := entries.get("distortion_model") or entries.get("model"):
        if str(model).lower() not in _IS_FISHEYE:
            raise InputError(f"its distortion model, {model}, is neither pinhole nor fisheye")
        return _IS_FISHEYE[str(model).lower()]
    # OpenCV's fisheye calibration gives a column of four, and its pinhole one a row or five.
    if distortion.shape == (4, 1) and distortion[2:].any():
        raise InputError(
            "its four coefficients may be a fisheye's or a pinhole's. "
            "Add the entry fisheye_model, as 1 or 0"
        )
    return False
