"""Files for other tools: the refocused video and a focal stack."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.writing.output import atomic_path, plain, provenance
from halocline.optics.cameras.alignment import AlignedArray
from halocline.optics.cameras.refocusing import REFOCUS_METHODS, refocus
from halocline.progress import Progress, silent
from halocline.settings import Settings, setting

UNKNOWN_RATE_HZ = 20.0


@dataclass(frozen=True, kw_only=True)
class Focusing(Settings, key="focusing"):
    combine: str = setting("mean", help="How the views are joined.", choices=REFOCUS_METHODS)
    disparity_px: float | None = setting(
        None, help="The plane in focus, as its shift between neighbouring views.", unset="source"
    )
    stack_planes: int = setting(41, help="Planes in a focal stack.", low=2, high=999, advanced=True)
    stack_reach_px: float | None = setting(
        None,
        help="How far a focal stack reaches on either side of the focus, in disparity.",
        low=0.01,
        advanced=True,
    )


def write_refocused_video(
    path: Path,
    array: AlignedArray,
    focusing: Focusing,
    *settings: Settings,
    levels: tuple[float, float],
    progress: Progress = silent,
) -> None:
    """A .tif keeps the grey levels; an .mp4 is for watching, with `levels` as black and white."""
    if path.suffix.lower() not in (".mp4", ".tif", ".tiff"):
        raise InputError(f"Cannot write {path.name}. End its name in .mp4 or .tif.")
    count = array.shape[0]

    def pictures() -> Iterator[NDArray[np.float32]]:
        for index in range(count):
            progress(index / count)
            views, disparity_px = array.views(index), focusing.disparity_px or 0.0
            yield refocus(views, disparity_px, method=focusing.combine, cameras=array.cameras)

    record = provenance(array.rig, focusing, *settings)
    if path.suffix.lower() == ".mp4":
        _write_mp4(path, pictures(), array.rig.frame_rate_hz or UNKNOWN_RATE_HZ, levels, record)
    else:
        _write_tiff(path, pictures(), (count, *array.views(0).shape[2:]), "T", record)


def write_focal_stack(
    path: Path,
    array: AlignedArray,
    index: int,
    focusing: Focusing,
    *settings: Settings,
    progress: Progress = silent,
) -> None:
    """One frame at evenly spaced disparities, as a TIFF whose description lists each plane."""
    views, rig = array.views(index), array.rig
    reach_px = focusing.stack_reach_px or max(10.0, views.shape[3] / 20)
    planes_px = (focusing.disparity_px or 0.0) + reach_px * np.linspace(
        -1, 1, focusing.stack_planes
    )

    def pictures() -> Iterator[NDArray[np.float32]]:
        for done, disparity_px in enumerate(planes_px):
            progress(done / len(planes_px))
            yield refocus(views, disparity_px, method=focusing.combine, cameras=array.cameras)

    depths_mm = [rig.depth_mm(plane) for plane in planes_px] if rig.has_geometry else None
    record = {"frame": index, "disparity_px": planes_px, "depth_mm": depths_mm}
    record |= provenance(rig, focusing, *settings)
    _write_tiff(path, pictures(), (len(planes_px), *views.shape[2:]), "Z", record)


def to_bytes(picture: NDArray[Any], levels: tuple[float, float]) -> NDArray[np.uint8]:
    """Stretch `levels` to 0 and 255."""
    scaled = np.subtract(picture, levels[0], dtype=np.float32)
    scaled *= 255 / (levels[1] - levels[0])
    return np.asarray(np.fmin(np.fmax(scaled + 0.5, 0), 255), np.uint8)


def _write_tiff(
    path: Path,
    pictures: Iterator[NDArray[np.float32]],
    shape: tuple[int, ...],
    axis: str,
    record: Mapping[str, Any],
) -> None:
    import tifffile

    colour = len(shape) == 4
    with atomic_path(path) as scratch:
        tifffile.imwrite(
            scratch,
            pictures,
            shape=shape,
            dtype=np.float32,
            photometric="rgb" if colour else "minisblack",
            metadata=plain({"axes": axis + ("YXS" if colour else "YX"), **record}),
        )


def _write_mp4(
    path: Path,
    pictures: Iterable[NDArray[np.float32]],
    rate_hz: float,
    levels: tuple[float, float],
    record: Mapping[str, Any],
) -> None:
    import av

    with atomic_path(path) as scratch, av.open(str(scratch), "w") as container:
        container.metadata["comment"] = json.dumps(plain(record))
        rate = Fraction(rate_hz).limit_denominator(1001)
        stream = container.add_stream("h264", rate, {"crf": "16", "preset": "veryfast"})
        for index, picture in enumerate(pictures):
            # Players need 4:2:0, which has even sides.
            padding = [(0, side % 2) for side in picture.shape[:2]] + [(0, 0)] * (picture.ndim - 2)
            pixels = np.pad(to_bytes(picture, levels), padding, "edge")
            if index == 0:
                stream.height, stream.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, "gray" if pixels.ndim == 2 else "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
