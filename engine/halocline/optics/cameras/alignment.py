"""From cameras as they were cabled and mounted to the ideal grid that every method expects."""

from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.recordings import LazyArray
from halocline.optics.cameras.calibration import Lens, read_lenses
from halocline.optics.cameras.lazy_frames import LazyFrames
from halocline.optics.cameras.refocusing import cameras_in_use
from halocline.optics.cameras.rig import Rig
from halocline.optics.cameras.rig_fit import RigFit
from halocline.settings import Settings, setting

CHANNEL_WEIGHTS = {
    "all": (1 / 3, 1 / 3, 1 / 3),
    "red": (1, 0, 0),
    "green": (0, 1, 0),
    "blue": (0, 0, 1),
}
Maps = tuple[NDArray[Any], NDArray[Any]]


@dataclass(frozen=True, kw_only=True)
class Mounting(Settings, key="mounting"):
    """How the cameras are cabled and mounted. They are numbered from 1, row by row of the file.

    Examples
    --------
    >>> optics.Mounting(flip_rows=True, cameras_off=[5]).cameras_off
    (5,)
    """

    flip_rows: bool = setting(False, help="The first row of cameras is the lowest.")
    flip_columns: bool = setting(False, help="The first column of cameras is the rightmost.")
    cameras_off: tuple[int, ...] = setting((), help="Numbers of the cameras to leave out.", low=1)
    camera_order: tuple[int, ...] = setting(
        (),
        help="The camera at each place of the grid, row by row, such as 1 4 7 2 5 8 3 6 9.",
        low=1,
        advanced=True,
    )
    calibration: tuple[str, ...] = setting(
        (),
        help="OpenCV calibration: one file for all the cameras, or one for each, in their order.",
        file="OpenCV calibration (*.yml *.yaml *.xml *.json)",
    )
    camera_offsets_px: tuple[float, ...] = setting(
        (),
        help="How far each camera's picture sits right of and below its place: x1 y1 x2 y2 ...",
        low=-1e4,
        high=1e4,
        advanced=True,
    )
    colour_channel: str = setting(
        "all", help="The colour to decode from.", choices=tuple(CHANNEL_WEIGHTS), advanced=True
    )


class AlignedArray:
    """A recording's views in grid order, undistorted and offset. Frames are made on demand.

    Parameters
    ----------
    frames
        [time, row, col, y, x], with RGB last if in colour.

    Examples
    --------
    >>> frames = np.zeros((1, 2, 2, 48, 64), "u1")
    >>> optics.AlignedArray(frames, optics.Rig(), optics.Mounting(flip_rows=True)).numbers.tolist()
    [[3, 4], [1, 2]]
    """

    def __init__(self, frames: LazyArray, rig: Rig, mounting: Mounting) -> None:
        rows, cols, height, width = frames.shape[1:5]
        self.numbers = camera_numbers(mounting, rows, cols)  # The camera at each [row, col].
        self.cameras = cameras_in_use(~np.isin(self.numbers, mounting.cameras_off), (rows, cols))
        lenses = []
        if mounting.calibration:
            paths = [Path(name) for name in mounting.calibration]
            lenses = read_lenses(paths, cameras=rows * cols, size_px=(height, width))
        reference = lenses[self.numbers[rows // 2, cols // 2] - 1] if lenses else None
        self.rig = replace(rig, focal_length_px=reference.matrix[0, 0]) if reference else rig
        self._maps = _maps(mounting, lenses, reference, rows * cols, (width, height))
        self._moved = bool(self._maps) or bool((np.diff(self.numbers.ravel()) != 1).any())
        self._weights = np.array([CHANNEL_WEIGHTS[mounting.colour_channel]], np.float32)
        self.stored, self.mounting = frames, mounting
        self.fit: RigFit | None = None

    @property
    def gives_depth(self) -> bool:
        """Whether disparities in its pictures can be turned into depths."""
        return self.rig.has_geometry and not (self.fit and self.fit.loose)

    def fitted(self, fit: RigFit | None) -> "AlignedArray":
        """A copy whose `views` are also corrected by what the rig measured of itself."""
        corrected = copy(self)
        corrected.fit = fit
        return corrected

    @property
    def shape(self) -> tuple[int, ...]:
        """[time, row, col, y, x], without colour."""
        return self.stored.shape[:5]

    def extended(self, frames: LazyArray) -> "AlignedArray":
        """The same cameras, over a later reading of a file that is still being recorded."""
        if frames.shape[1:] != self.stored.shape[1:] or frames.shape[0] < self.shape[0]:
            raise InputError("The file was replaced by another recording. Open it again.")
        longer = copy(self)
        longer.stored = frames
        return longer

    @property
    def mono(self) -> LazyArray:
        """Grey frames [time, row, col, y, x], for the decoder, which aligns them itself."""
        if len(self.stored.shape) == 5 and not self._moved:
            return self.stored
        dtype = _for_opencv(np.empty(0, self.stored.dtype)).dtype
        return LazyFrames(self._mono_views, self.shape, dtype)

    def views(self, index: int) -> NDArray[Any]:
        """One frame [row, col, y, x], with RGB last if the recording has colour."""
        fit = self.fit
        if fit is None or not fit.moves_views:
            return self._aligned(np.asarray(self.stored[index]))
        cols, views = self.shape[2], np.array(self.stored[index])
        frames = (index - np.rint(np.nan_to_num(fit.start_frames)).astype(int)).clip(0)
        for place, frame in np.ndenumerate(frames):
            if frame != index:
                in_file = divmod(int(self.numbers[place]) - 1, cols)
                views[in_file] = self.stored[int(frame), *in_file]
        return fit.applied(_for_opencv(self._aligned(views)), frames)

    def _mono_views(self, index: int) -> NDArray[Any]:
        return self._aligned(self._grey(np.asarray(self.stored[index])))

    def _grey(self, views: NDArray[Any]) -> NDArray[Any]:
        """Reduce colour views [row, col, y, x, RGB] to the chosen channel."""
        if views.ndim == 4:
            return views
        lines = _for_opencv(views).reshape(-1, *views.shape[3:])
        return cv2.transform(lines, self._weights).reshape(views.shape[:4])

    def _aligned(self, views: NDArray[Any]) -> NDArray[Any]:
        if not self._moved:
            return views
        stored = _for_opencv(views).reshape(-1, *views.shape[2:])
        out = np.empty_like(stored)
        for place, camera in enumerate((self.numbers.ravel() - 1).tolist()):
            if camera in self._maps:
                whole, fraction = self._maps[camera]
                source, border = stored[camera], cv2.BORDER_REPLICATE
                cv2.remap(source, whole, fraction, cv2.INTER_LINEAR, out[place], border)
            else:
                out[place] = stored[camera]
        return out.reshape(views.shape)


def _for_opencv(views: NDArray[Any]) -> NDArray[Any]:
    native = views.dtype in (np.uint8, np.uint16)
    return np.ascontiguousarray(views, views.dtype if native else np.float32)


def camera_numbers(mounting: Mounting, rows: int, cols: int) -> NDArray[np.int64]:
    count = rows * cols
    order = mounting.camera_order or tuple(range(1, count + 1))
    if sorted(order) != list(range(1, count + 1)):
        raise InputError(f"The camera order must name each of the cameras 1 to {count} once.")
    if max(mounting.cameras_off, default=0) > count:
        raise InputError(f"There is no camera {max(mounting.cameras_off)}: choose 1 to {count}.")
    numbers = np.array(order, np.int64).reshape(rows, cols)
    return numbers[:: -1 if mounting.flip_rows else 1, :: -1 if mounting.flip_columns else 1]


def _maps(
    mounting: Mounting,
    lenses: list[Lens],
    reference: Lens | None,
    count: int,
    size_px: tuple[int, int],
) -> dict[int, Maps]:
    """Resampling maps by camera index, on to the centre camera with square pixels."""
    if len(mounting.camera_offsets_px) not in (0, 2 * count):
        raise InputError(
            f"Camera offsets take {2 * count} numbers, x and y for each camera, "
            f"not {len(mounting.camera_offsets_px)}."
        )
    offsets_px = np.reshape(mounting.camera_offsets_px or np.zeros(2 * count), (count, 2))
    perfect = Lens(matrix=np.eye(3), distortion=np.zeros(4), rectification=np.eye(3))
    maps = {}
    for camera, offset_px in enumerate(offsets_px):
        if lenses or offset_px.any():
            lens = lenses[camera] if lenses else perfect
            ideal = (reference or perfect).matrix.copy()
            ideal[1, 1] = ideal[0, 0]
            ideal[:2, 2] -= offset_px
            maps[camera] = lens.undistortion_maps(ideal, size_px)
    return maps
