"""`decode`: check the input, and hand it to the chosen method."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.recordings import CameraRecording, LazyArray
from halocline.optics.cameras.alignment import AlignedArray, Mounting
from halocline.optics.cameras.refocusing import cameras_in_use
from halocline.optics.cameras.rig import Rig
from halocline.optics.decoders.settings import METHODS, DecodeSettings
from halocline.optics.decoding import Decoding
from halocline.progress import Progress, silent
from halocline.settings import lists_settings

MAX_VIEWS = 81


@lists_settings(DecodeSettings)
def decode(
    frames: CameraRecording | AlignedArray | LazyArray,
    rig: Rig | None = None,
    settings: DecodeSettings | None = None,
    *,
    cameras: NDArray[np.bool_] | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Decoding:
    """Find the lights that are sending, and read their messages.

    Parameters
    ----------
    frames
        A recording, an `AlignedArray`, or frames [time, row, col, y, x], with RGB last if in
        colour. They are read a few at a time, so they may be an HDF5 dataset of any length.
    rig
        The cameras' geometry, for depths. By default, what the recording says.
    settings
        The values that the settings below start from.
    cameras
        [row, col]: which are on. By default, all.
    {settings}

    Returns
    -------
    The messages, each with its source and the chance that it is right.

    Examples
    --------
    >>> found = optics.decode(optics.simulate(optics.LinkScene(message="Hi", width_px=80)))
    >>> found.messages[0].text, round(found.depth_mm, -2)
    ('Hi', 1300.0)
    """
    settings = replace(settings or DecodeSettings(), **changes)
    origin = Origin()
    if isinstance(frames, CameraRecording):
        origin, rig, frames = Origin.stamped(frames), rig or Rig.of(frames.setup), frames.frames
    if isinstance(frames, AlignedArray):
        array, rig = frames, rig or frames.rig
        frames, cameras = array.mono, array.cameras if cameras is None else cameras
    else:
        frames = frames if hasattr(frames, "shape") else np.asarray(frames)
        rig, off = rig or Rig(), ~cameras_to_decode(frames.shape[1:], DecodeSettings(), cameras)
        array = AlignedArray(frames, rig, Mounting(cameras_off=tuple(np.flatnonzero(off) + 1)))
    in_use = cameras_to_decode(frames.shape[1:], settings, cameras)
    found: Decoding = METHODS[settings.method].load()(frames, rig, settings, in_use, progress)
    return replace(found.of_array(array), origin=origin).using(settings)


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
