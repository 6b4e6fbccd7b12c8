"""What both published decoders see: short windows of refocused video round the source."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s
from halocline.io.recordings import LazyArray
from halocline.optics.cameras.refocusing import refocus
from halocline.optics.link.message import Source
from halocline.progress import Progress, silent

CROP_CELLS = 32
CROP_SHARE = 0.5  # Of the picture's shorter side.


def source_video(
    frames: LazyArray,
    span: range,
    source: Source,
    cameras: NDArray[np.bool_],
    progress: Progress = silent,
) -> Float32s:
    """Refocus the frames of `span` on a source, and crop them round it: [time, cell, cell]."""
    side_px = max(1, round(CROP_SHARE * min(frames.shape[3:5])))
    video = np.empty((len(span), CROP_CELLS, CROP_CELLS), np.float32)
    for place, index in enumerate(span):
        progress(place / len(span))
        focused = refocus(frames[index], source.disparity_px or 0.0, cameras=cameras)
        crop = cv2.getRectSubPix(focused, (side_px, side_px), (source.x_px, source.y_px))
        cells = cv2.resize(crop, video.shape[1:], interpolation=cv2.INTER_AREA)
        video[place] = cells.reshape(CROP_CELLS, CROP_CELLS, -1).mean(axis=2)
    return np.nan_to_num(video, posinf=0, neginf=0)


def exposures(video: Float32s, starts: NDArray[Any], frames_per_chip: float) -> Float32s:
    """Average `video` over one chip from each of `starts`, which may fall between frames."""
    reach = np.arange(int(np.ceil(frames_per_chip)) + 1)
    frames = np.floor(starts).astype(int)[..., None] + reach
    begin = starts[..., None]
    shares = (np.minimum(frames + 1, begin + frames_per_chip) - np.maximum(frames, begin)).clip(0)
    weights = (shares / frames_per_chip).astype(np.float32)
    taken = video[frames.clip(0, len(video) - 1)]
    return np.asarray(np.einsum("...f,...fyx->...yx", weights, taken))
