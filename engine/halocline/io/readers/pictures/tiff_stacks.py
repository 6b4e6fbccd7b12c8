"""Films that scientific cameras and ImageJ save as the planes of one TIFF."""

import math
import struct
import zlib
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.limits import MAX_FILES, MAX_FRAME_PIXELS, check_limit
from halocline.io.mapping.camera_grid import Film
from halocline.io.units import unit_scale

_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    ArithmeticError,
    struct.error,
    zlib.error,
)
Planes = Callable[[int], NDArray[Any]]


def tiff_films(path: Path) -> list[Film]:
    """One film, or one for each view if the stack has an axis beside time. None for a still."""
    with naming(path, *_DAMAGE), tifffile.TiffFile(path) as tiff:
        first = tiff.pages.first
        check_limit(first.size, MAX_FRAME_PIXELS, "pixels")
        axes = _stated_axes(tiff)
        plane, count, is_cut = _planes(path, tiff, math.prod(axes.values()))
        about = tiff.imagej_metadata or {}
    if count == 1 and not is_cut:
        return []
    if not axes or count > math.prod(axes.values()):
        axes = {"T": max(count, 1)}
    notices = (f"{path.name} is cut short or damaged: only {count} picture(s) are read.",) * is_cut
    numbers = _by_time_view_and_colour(axes, has_colour=first.samplesperpixel > 1)
    numbers = numbers[: int((numbers.max(axis=(1, 2)) < count).sum())]
    if not len(numbers):
        raise InputError("It is cut short within its first frame. Copy it again from its source.")
    if numbers.shape[2] > 1:
        notices += (f"The {numbers.shape[2]} channels of {path.name} are shown as colours.",)
    return [
        Film(
            path=path,
            frame=lru_cache(1)(partial(_frame, plane, own)),
            stamps=np.arange(len(own)),
            rate_hz=_rate_hz(about),
            notices=notices,
        )
        for own in numbers.swapaxes(0, 1)
    ]


def first_page(path: Path) -> NDArray[Any]:
    with naming(path, *_DAMAGE), tifffile.TiffFile(path) as tiff:
        offset = tiff.pages.first.offset
    return _page(path, [offset], 0)


def _stated_axes(tiff: tifffile.TiffFile) -> dict[str, int]:
    """The lengths of the axes along which planes are stored, the slowest first."""
    if about := tiff.imagej_metadata:  # the series would fall back to one plane in a cut file
        names = {"T": "frames", "Z": "slices", "C": "channels"}
        axes = {axis: int(about[name]) for axis, name in names.items() if name in about}
        axes = axes or {"T": int(about.get("images", 1))}
    else:
        described = (tiff.shaped_metadata or [{}])[0] if tiff.is_shaped else {}
        if tiff.is_ome:
            described = {"shape": tiff.series[0].shape, "axes": tiff.series[0].axes}
        shape, plane = list(described.get("shape", ())), list(tiff.pages.first.shape)
        leading = shape[: -len(plane)] if shape[-len(plane) :] == plane else []
        letters = described.get("axes", "").replace("Q", "") or "0123456789"
        axes = dict(
            zip(
                letters if len(set(letters)) >= len(leading) else "0123456789",
                leading,
                strict=False,
            )
        )
    check_limit(math.prod(axes.values()), 10 * MAX_FILES, "pictures")
    return {axis: length for axis, length in axes.items() if length > 1}


def _planes(path: Path, tiff: tifffile.TiffFile, declared: int) -> tuple[Planes, int, bool]:
    """Return a reader of planes, how many are whole, and whether others are missing."""
    first, size_bytes = tiff.pages.first, tiff.filehandle.size
    offsets, is_cut = [], False
    try:
        for page in islice(tiff.pages, MAX_FILES + 1):
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
            if is_cut := max(ends, default=math.inf) > size_bytes:
                break
            if page.shape == first.shape:  # and not a thumbnail
                offsets.append(page.offset)
        else:
            tiff.filehandle.seek(tiff.pages.next_page_offset or size_bytes)
            is_cut = any(tiff.filehandle.read(tiff.tiff.offsetsize))
    except _DAMAGE:
        is_cut = True
    check_limit(len(offsets), MAX_FILES, "or more pages")
    # ImageJ's large stacks have one directory, and others keep theirs after all the planes.
    if (
        len(offsets) < declared
        and first.is_final
        and (tiff.is_imagej or len(offsets) == 1 or _follow(tiff))
    ):
        count = min(declared, (size_bytes - first.dataoffsets[0]) // first.nbytes)
        assert first.dtype is not None
        dtype = first.dtype.newbyteorder(tiff.byteorder)
        read = partial(_plain_plane, path, first.dataoffsets[0], dtype, first.shape, first.axes)
        return read, count, count < declared
    return partial(_page, path, offsets), len(offsets), is_cut or len(offsets) < declared


def _follow(tiff: tifffile.TiffFile) -> bool:
    first = tiff.pages.first
    return (
        len(tiff.pages) > 1 and tiff.pages[1].dataoffsets[0] == first.dataoffsets[0] + first.nbytes
    )


def _by_time_view_and_colour(axes: dict[str, int], *, has_colour: bool) -> NDArray[np.int64]:
    """Plane numbers. Two or three channels are colours, and any other axis holds views."""
    names = list(axes)
    numbers = np.arange(math.prod(axes.values())).reshape(list(axes.values()))
    colour = "C" if axes.get("C") in (2, 3) and not has_colour else None
    others = [name for name in names if name != colour]
    time = "T" if "T" in others else min(others, key=lambda name: name == "C", default=None)
    order = [time, *(name for name in others if name != time), colour]
    numbers = numbers.transpose([names.index(name) for name in order if name])
    return numbers.reshape(axes.get(time or "", 1), -1, axes.get(colour or "", 1))


def _frame(plane: Planes, numbers: NDArray[np.int64], time: int) -> NDArray[Any]:
    planes = [plane(number) for number in numbers[time].tolist()]
    if len(planes) == 1:
        return planes[0]
    return np.dstack([*planes, np.zeros_like(planes[0])][:3])


def _plain_plane(
    path: Path,
    first_byte: int,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    axes: str,
    number: int,
) -> NDArray[Any]:
    count = math.prod(shape)
    with naming(path, ValueError):
        stored = np.fromfile(
            path, dtype, count, offset=first_byte + number * count * dtype.itemsize
        )
        return _picture(stored.reshape(shape).astype(dtype.newbyteorder("="), copy=False), axes)


def _page(path: Path, offsets: list[int], number: int) -> NDArray[Any]:
    with naming(path, *_DAMAGE), tifffile.TiffFile(path) as tiff:
        tiff.filehandle.seek(offsets[number])
        stored = tifffile.TiffPage(tiff, number)
        check_limit(stored.size, MAX_FRAME_PIXELS, "pixels")
        if stored.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise InputError("Its compression is not read. Save it with LZW, deflate or none.")
        return _picture(stored.asarray(), stored.axes)


def _picture(stored: NDArray[Any], axes: str) -> NDArray[Any]:
    if stored.ndim == 2:
        return stored
    picture = np.moveaxis(stored, axes.index("S"), -1)
    return picture[..., :3] if picture.shape[-1] >= 3 else picture[..., 0]


def _rate_hz(about: dict[str, Any]) -> float | None:
    """ImageJ's frame interval. Its `fps` is only how fast the stack is played."""
    interval, seconds = about.get("finterval"), unit_scale("s", str(about.get("tunit", "s")))
    if isinstance(interval, int | float) and 1e-9 < interval < 1e3 and seconds:
        return 1 / (interval * seconds)
    return None
