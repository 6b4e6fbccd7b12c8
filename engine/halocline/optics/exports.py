"""A decoding's pictures as files: video, stacks, depth, and what shows the signal."""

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
from halocline.optics.cameras.depth import DepthMap, depth_map
from halocline.optics.cameras.refocusing import REFOCUS_METHODS, refocus
from halocline.optics.decoding import Decoding
from halocline.optics.evaluation.eye import EYE_CHIPS, EYE_LEVELS, eye_picture
from halocline.progress import Progress, silent
from halocline.settings import Settings, setting

UNKNOWN_RATE_HZ = 20.0
_BT_709, _LIMITED_RANGE = 1, 1  # as FFmpeg numbers them


@dataclass(frozen=True, kw_only=True)
class Focusing(Settings, key="focusing"):
    """How a decoding's pictures are made.

    Examples
    --------
    >>> found = optics.decode(np.zeros((1, 2, 2, 8, 8), "u1"))
    >>> found.using(optics.Focusing(disparity_px=1, stack_planes=5)).save("planes.stack.tif")
    """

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
    picture_frame: int = setting(
        0, help="The frame, from 0, of a focal stack or a depth map.", low=0, advanced=True
    )
    grey_levels: tuple[float, float] | None = setting(
        None, help="The levels that a video shows as black and white.", advanced=True
    )


def write_refocused_video(decoding: Decoding, path: Path, progress: Progress = silent) -> None:
    """H.264, for watching."""
    array, levels = decoding.aligned_array(), decoding.used(Focusing).grey_levels
    if levels is None:
        first = array.views(0)
        levels = 0.0, 255.0 if first.dtype == np.uint8 else 1.25 * float(np.nanmax(first)) or 1.0
    if not levels[1] > levels[0]:
        raise InputError("The grey level of white must be above that of black.")
    pictures, rate_hz = _refocused(decoding, array, progress), array.rig.frame_rate_hz
    _write_mp4(path, pictures, rate_hz or UNKNOWN_RATE_HZ, levels, provenance(*decoding.settings))


def write_refocused_frames(decoding: Decoding, path: Path, progress: Progress = silent) -> None:
    """In the cameras' grey levels, for measuring."""
    array = decoding.aligned_array()
    pictures, shape = _refocused(decoding, array, progress), array.stored.shape
    _write_tiff(path, pictures, (shape[0], *shape[3:]), "T", provenance(*decoding.settings))


def write_focal_stack(decoding: Decoding, path: Path, progress: Progress = silent) -> None:
    """One frame at evenly spaced disparities, as a TIFF whose description lists each plane."""
    array, focusing = decoding.aligned_array(), decoding.used(Focusing)
    views = _chosen_views(decoding, array)
    reach_px = focusing.stack_reach_px or max(10.0, views.shape[3] / 20)
    planes_px = _focus_px(decoding) + reach_px * np.linspace(-1, 1, focusing.stack_planes)

    def pictures() -> Iterator[NDArray[np.float32]]:
        for done, disparity_px in enumerate(planes_px):
            progress(done / len(planes_px))
            yield refocus(views, disparity_px, method=focusing.combine, cameras=array.cameras)

    depths_mm = list(map(array.rig.depth_mm, planes_px)) if array.gives_depth else None
    record = {"frame": focusing.picture_frame, "disparity_px": planes_px, "depth_mm": depths_mm}
    record |= provenance(*decoding.settings)
    _write_tiff(path, pictures(), (len(planes_px), *views.shape[2:]), "Z", record)


def write_depth_map(decoding: Decoding, path: Path, progress: Progress = silent) -> None:
    """In millimetres where the rig supports that, and otherwise in pixels of disparity."""
    found = _depth_map(decoding, progress)
    values, unit = (found.disparity_px, "px") if found.depth_mm is None else (found.depth_mm, "mm")
    _write_still(decoding, path, np.where(found.sure, values, np.nan), unit=unit)


def write_all_in_focus(decoding: Decoding, path: Path, progress: Progress = silent) -> None:
    _write_still(decoding, path, _depth_map(decoding, progress).all_in_focus)


def write_energy_map(decoding: Decoding, path: Path) -> None:
    """One page for each transmitter, from its latest message."""
    maps = {m.transmitter: m.source.energy_map for m in decoding.messages}
    pages = np.array([page for page in maps.values() if page is not None])
    if not len(pages):
        raise InputError("There is no message, so there is no map of its energy.")
    _write_tiff(path, iter(pages), pages.shape, "Q", provenance(*decoding.settings))


def write_eye_diagram(decoding: Decoding, path: Path) -> None:
    if not decoding.messages:
        raise InputError("There is no message, so there is no eye diagram.")
    picture = eye_picture(decoding.messages)[::-1]
    _write_still(decoding, path, picture, x_chips=(0, EYE_CHIPS), y_level=EYE_LEVELS[::-1])


def _focus_px(decoding: Decoding) -> float:
    chosen_px = decoding.used(Focusing).disparity_px
    if chosen_px is not None:
        return chosen_px
    scene_px = decoding.rig_fit and decoding.rig_fit.scene_disparities_px
    of_sources = [message.source.disparity_px for message in decoding.messages]
    return next((px for px in of_sources if px is not None), sum(scene_px or (0, 0)) / 2)


def _refocused(
    decoding: Decoding, array: AlignedArray, progress: Progress
) -> Iterator[NDArray[np.float32]]:
    disparity_px, method = _focus_px(decoding), decoding.used(Focusing).combine
    for index in range(array.shape[0]):
        progress(index / array.shape[0])
        yield refocus(array.views(index), disparity_px, method=method, cameras=array.cameras)


def _chosen_views(decoding: Decoding, array: AlignedArray) -> NDArray[Any]:
    frame = decoding.used(Focusing).picture_frame
    if frame >= array.shape[0]:
        raise InputError(f"There is no frame {frame}: choose 0 to {array.shape[0] - 1}.")
    return array.views(frame)


def _depth_map(decoding: Decoding, progress: Progress) -> DepthMap:
    array = decoding.aligned_array()
    views, rig = _chosen_views(decoding, array), array.rig if array.gives_depth else None
    return depth_map(views, rig, cameras=array.cameras, progress=progress)


def _write_still(decoding: Decoding, path: Path, picture: NDArray[Any], **told: Any) -> None:
    pages = iter([picture.astype(np.float32)])
    _write_tiff(path, pages, (1, *picture.shape), "Q", told | provenance(*decoding.settings))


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
        context, stream.pix_fmt = stream.codec_context, "yuv420p"
        context.colorspace = context.color_primaries = context.color_trc = _BT_709
        context.color_range = _LIMITED_RANGE
        for index, picture in enumerate(pictures):
            # Players need 4:2:0, which has even sides.
            padding = [(0, side % 2) for side in picture.shape[:2]] + [(0, 0)] * (picture.ndim - 2)
            pixels = np.pad(to_bytes(picture, levels), padding, "edge")
            if index == 0:
                stream.height, stream.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, "gray" if pixels.ndim == 2 else "rgb24")
            frame = frame.reformat(
                format="yuv420p",
                dst_colorspace="ITU709",
                src_color_range="JPEG",
                dst_color_range="MPEG",
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
