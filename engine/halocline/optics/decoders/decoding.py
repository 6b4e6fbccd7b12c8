"""`decode`: check the input, and hand it to the chosen method."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.recordings import LazyArray
from halocline.optics.cameras.refocusing import cameras_in_use
from halocline.optics.cameras.rig import Rig
from halocline.optics.decoders.results import Decoding
from halocline.optics.decoders.settings import METHODS, DecodeSettings
from halocline.progress import Progress, silent

MAX_VIEWS = 81


def decode(
    frames: LazyArray,
    rig: Rig | None = None,
    settings: DecodeSettings | None = None,
    *,
    cameras: NDArray[np.bool_] | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Decoding:
    """Read the messages in frames [time, row, col, y, x], optionally with RGB last.

    Any field of `DecodeSettings`, such as `method`, `message_bits` or `frames_per_chip`, may be
    given by name. `cameras` [row, col] says which are on. Frames are read a few at a time, so they
    may be an HDF5 dataset of any length.
    """
    frames = frames if hasattr(frames, "shape") else np.asarray(frames)
    settings = replace(settings or DecodeSettings(), **changes)
    in_use = cameras_to_decode(frames.shape[1:], settings, cameras)
    method = METHODS[settings.method].load()
    return method(frames, rig or Rig(), settings, in_use, progress)


def cameras_to_decode(
    frame_shape: tuple[int, ...], settings: DecodeSettings, cameras: NDArray[np.bool_] | None
) -> NDArray[np.bool_]:
    """Check the shape of one frame, and return which of its cameras [row, col] are to be used."""
    if len(frame_shape) < 4 or frame_shape[4:] not in ((), (3,)) or 0 in frame_shape:
        raise InputError(
            "Frames must be shaped [time, row, col, y, x], optionally with RGB last, but one frame "
            f"is {frame_shape}. Give a single video as frames[:, None, None]."
        )
    rows, cols = frame_shape[:2]
    if rows * cols > MAX_VIEWS:
        raise InputError(
            f"A grid of {rows} x {cols} cameras is past the limit of {MAX_VIEWS} views. "
            "The axes must be [time, row, col, y, x]."
        )
    in_use = cameras_in_use(cameras, (rows, cols))
    if settings.views == "centre":
        if not in_use[rows // 2, cols // 2]:
            raise InputError("The centre camera is turned off. Turn it on, or use the array.")
        in_use[:] = False
        in_use[rows // 2, cols // 2] = True
    return in_use
