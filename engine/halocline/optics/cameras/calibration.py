"""Lens calibrations, as OpenCV's FileStorage writes them in YAML, XML or JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError

MAX_FILE_BYTES = 8 << 20
MAX_ENTRIES = 5000  # OpenCV's parser recurses, so unbounded nesting would crash the program.
DISTORTION_LENGTHS = (4, 5, 8, 12, 14)


@dataclass(frozen=True, slots=True, kw_only=True)
class Lens:
    """One camera's intrinsics, in the pixels of the recording."""

    matrix: NDArray[np.float64]
    distortion: NDArray[np.float64]
    rectification: NDArray[np.float64]


def read_lenses(paths: Sequence[Path], *, cameras: int, size_px: tuple[int, int]) -> list[Lens]:
    """Return a lens for each camera, in file order, for pictures of (height, width).

    A file holds `camera_matrix` and `distortion_coefficients`, or `M1, D1, M2, D2 ...` with
    optional rectifying rotations `R1, R2 ...`. A single lens serves every camera.
    """
    lenses = [lens for path in paths for lens in _read_file(path, size_px)]
    if len(lenses) not in (1, cameras):
        raise InputError(
            f"The calibration describes {len(lenses)} cameras, but the recording has {cameras}. "
            "Give one calibration for all, or one for each."
        )
    return lenses * (cameras // len(lenses))


def _read_file(path: Path, size_px: tuple[int, int]) -> list[Lens]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than {MAX_FILE_BYTES >> 20} MB")
        text = path.read_text(encoding="utf-8-sig")
        if sum(map(text.count, ("[", "{", "<", ":", "- ", "--"))) > MAX_ENTRIES:
            raise InputError(f"it has more than {MAX_ENTRIES} entries")
        storage = cv2.FileStorage()
        storage.open(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return _lenses_in(storage, size_px)
    except OSError as error:
        raise InputError(f"Cannot read the calibration {path}: {error.strerror}.") from error
    except (cv2.error, UnicodeError) as error:
        raise InputError(
            f"{path.name} is not an OpenCV calibration. Save it with cv2.FileStorage."
        ) from error
    except ValueError as error:
        raise InputError(f"Cannot use the calibration {path.name}: {error}.") from error


def _lenses_in(storage: cv2.FileStorage, size_px: tuple[int, int]) -> list[Lens]:
    def has(name: str) -> bool:
        return not storage.getNode(name).empty()

    def numbers(name: str) -> NDArray[np.float64]:
        if not has(name):
            raise InputError(f"it has no {name}")
        values = np.asarray(storage.getNode(name).mat(), np.float64)
        if not np.isfinite(values).all():
            raise InputError(f"{name} is not all finite numbers")
        return values

    names: list[list[str]] = []
    while has(f"M{len(names) + 1}"):
        names.append([f"{letter}{len(names) + 1}" for letter in "MDR"])
    zoom = 1.0
    if has("image_width") and has("image_height"):
        height, width = (storage.getNode(name).real() for name in ("image_height", "image_width"))
        zoom = size_px[1] / max(width, 1)
        if abs(height * zoom - size_px[0]) > 1:
            raise InputError(
                f"it is for {width:g} x {height:g} pictures, not {size_px[1]} x {size_px[0]}"
            )
    to_recording = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]])
    lenses = []
    single = ["camera_matrix", "distortion_coefficients", "rectification_matrix"]
    for matrix_name, distortion_name, rotation_name in names or [single]:
        matrix, distortion = numbers(matrix_name), numbers(distortion_name).ravel()
        rotation = numbers(rotation_name) if has(rotation_name) else np.eye(3)
        if matrix.shape != (3, 3) or min(matrix[0, 0], matrix[1, 1]) <= 0:
            raise InputError(f"{matrix_name} is not a 3 x 3 camera matrix")
        if len(distortion) not in DISTORTION_LENGTHS:
            raise InputError(f"{distortion_name} must hold 4, 5, 8, 12 or 14 numbers")
        if rotation.shape != (3, 3):
            raise InputError(f"{rotation_name} is not a 3 x 3 rotation")
        lenses.append(
            Lens(matrix=to_recording @ matrix, distortion=distortion, rectification=rotation)
        )
    return lenses
