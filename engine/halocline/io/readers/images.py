"""Stills and folders of numbered stills, 8 to 16 bits, mono or colour."""

import math
import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.limits import MAX_FILES, MAX_FRAME_PIXELS, MAX_LOADED_BYTES, check_limit
from halocline.io.mapping.camera_grid import Film

_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def read_image(path: Path) -> NDArray[Any]:
    """Return [y, x] or [y, x, RGB] at the file's own depth."""
    with naming(path, cv2.error, struct.error):
        check_limit(path.stat().st_size, MAX_LOADED_BYTES, "bytes")
        stored = path.read_bytes()  # OpenCV cannot open every Unicode path itself
        check_limit(_declared_pixels(stored), MAX_FRAME_PIXELS, "pixels")
        picture = cv2.imdecode(
            np.frombuffer(stored, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        )
        if picture is None:
            raise InputError("It is damaged, or not an image. Copy it again from its source.")
        return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if picture.ndim == 3 else picture


def _declared_pixels(stored: bytes) -> int:
    """A tiny PNG or JPEG can inflate to gigabytes, and OpenCV cannot read a header alone."""
    if stored[:4] == b"\x89PNG":
        return math.prod(struct.unpack_from(">II", stored, 16))
    position = 2
    while stored[:2] == b"\xff\xd8" and stored[position : position + 1] == b"\xff":
        marker, size = struct.unpack_from(">xBH", stored, position)
        if marker in _JPEG_FRAME_MARKERS:
            return math.prod(struct.unpack_from(">HH", stored, position + 5))
        position += 2 + size
    return 0


def image_film(name: Path, paths: Sequence[Path]) -> Film:
    """The last number in each name is its frame number, so that a missing file shows."""
    if len(paths) == 1 and paths[0].suffix.lower() in (".tif", ".tiff"):
        return _tiff_film(paths[0])
    numbers = [re.findall(r"[0-9]{1,18}", path.stem) for path in paths]
    stamps = np.array([int(found[-1]) if found else 0 for found in numbers], np.int64)
    if len(paths) == 1 or (np.diff(stamps) <= 0).any():
        stamps = np.arange(len(paths))
    return Film(path=name, frame=lru_cache(1)(lambda n: read_image(paths[n])), stamps=stamps)


def _tiff_film(path: Path) -> Film:
    """Scientific cameras save a film as the pages of one TIFF."""
    import tifffile

    damage = (tifffile.TiffFileError, LookupError, TypeError, RuntimeError, struct.error)
    with naming(path, *damage), tifffile.TiffFile(path) as tiff:
        offsets = [page.offset for page in islice(tiff.pages, MAX_FILES + 1)]
        check_limit(len(offsets), MAX_FILES, "or more pages")
        check_limit(tiff.pages.first.size, MAX_FRAME_PIXELS, "pixels")
    if len(offsets) <= 1:
        return Film(path=path, frame=lru_cache(1)(lambda _: read_image(path)), stamps=np.arange(1))

    def page(number: int) -> NDArray[Any]:
        with naming(path, *damage), tifffile.TiffFile(path) as tiff:
            tiff.filehandle.seek(offsets[number])
            stored = tifffile.TiffPage(tiff, number)
            check_limit(stored.size, MAX_FRAME_PIXELS, "pixels")
            picture = stored.asarray()
            if picture.ndim == 2:
                return picture
            return np.moveaxis(picture, stored.axes.index("S"), -1)[..., :3]

    return Film(path=path, frame=lru_cache(1)(page), stamps=np.arange(len(offsets)))
