"""Stills and folders of numbered stills, 8 to 16 bits, mono or colour."""

import math
import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.limits import MAX_FRAME_PIXELS, MAX_LOADED_BYTES, check_limit
from halocline.io.mapping.camera_grid import Film

_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def read_image(path: Path) -> NDArray[Any]:
    """Return [y, x] or [y, x, RGB] at the file's own depth."""
    with naming(path, cv2.error, struct.error):
        check_limit(path.stat().st_size, MAX_LOADED_BYTES, "bytes")
        stored = path.read_bytes()  # OpenCV cannot open every Unicode path itself
        check_limit(_declared_pixels(stored), MAX_FRAME_PIXELS, "pixels")
        picture = stored and cv2.imdecode(
            np.frombuffer(stored, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        )
        if picture is None and stored[:2] in (b"II", b"MM"):  # OpenCV lacks some of TIFF's codecs
            from halocline.io.readers.pictures.tiff_stacks import first_page

            return first_page(path)
        if not isinstance(picture, np.ndarray):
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


def image_films(name: Path, paths: Sequence[Path]) -> list[Film]:
    """The last number that varies in the names counts frames, so that a missing file shows."""
    if len(paths) == 1 and paths[0].suffix.lower() in (".tif", ".tiff"):
        from halocline.io.readers.pictures.tiff_stacks import tiff_films

        if films := tiff_films(paths[0]):
            return films
    numbers = [map(int, re.findall(r"[0-9]{1,18}", path.stem)[::-1]) for path in paths]
    varying = (own for own in zip(*numbers, strict=False) if len(set(own)) > 1)
    stamps = np.array(next(varying, ()), np.int64)
    if not len(stamps) or (np.diff(stamps) <= 0).any():
        stamps = np.arange(len(paths))
    return [Film(path=name, frame=lru_cache(1)(lambda n: read_image(paths[n])), stamps=stamps)]
