"""What a rig measures of itself, and the file that carries it to later takes."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self, get_args

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Complex128s, Float32s, Float64s, Int64s
from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.writing.output import FORMAT_VERSION, provenance, write_json
from halocline.optics.cameras.registration import middle

_LOOSE_SHARE = 0.002  # of the width
_LASTING = "size_px", "offsets_px", "rolls_deg", "scales", "gains", "disparity_uncertainty_px"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RigFit:
    """How the cameras depart from an ideal grid. Arrays are [row, col], and NaN where unknown.

    Attributes
    ----------
    size_px
        The height and width of the pictures.
    offsets_px
        [row, col, 2]: how far each picture sits right of and below its place.
    rolls_deg, scales
        How far it is turned clockwise, and how much it is magnified, against the centre one.
    start_frames
        How many frames after the first camera each one started, as the lamp shows it.
    gains
        The lamp's brightness in each view that sees it, over that in the median one.
    corrected
        Whether the views were moved. A rig that is already true is left alone.
    disparity_uncertainty_px
        The standard error that the cameras' pointing leaves in every disparity.
    scene_disparities_px
        The least and greatest disparity of the scene's details.
    shake_px
        The root mean square of the shake that was taken out.
    motion
        [frame, row, col, 3]: that shake, as x and y in pixels and roll in degrees.

    Examples
    --------
    >>> wall = np.random.default_rng(0).random((80, 110))
    >>> pair = np.array([[wall[2:, :-6], wall[:-2, 6:]]])
    >>> offsets_px = optics.measure_rig(pair).offsets_px
    >>> round(offsets_px[0, 1, 1] - offsets_px[0, 0, 1])
    2
    """

    size_px: tuple[int, int]
    offsets_px: Float64s
    rolls_deg: Float64s
    scales: Float64s
    start_frames: Float64s
    gains: Float64s
    corrected: bool = False
    disparity_uncertainty_px: float | None = None
    scene_disparities_px: tuple[float, float] | None = None
    shake_px: float = 0.0
    motion: Float32s | None = None

    def __repr__(self) -> str:
        return f"<RigFit: {self}>"

    def __str__(self) -> str:
        off_px = np.nanmax(np.hypot(*self.offsets_px.T), initial=0)
        late = np.nanmax(self.start_frames, initial=0)
        found = {
            f"views moved by up to {off_px:.1f} px": self.corrected,
            f"shake of {self.shake_px:.1f} px steadied": self.shake_px >= 0.05,
            f"starts up to {late:.1f} frames apart": late >= 1,
        }
        true = "views true" if np.isfinite(self.rolls_deg).any() else "no scene to align on"
        return ", ".join(words for words, holds in found.items() if holds) or true

    @property
    def moves_views(self) -> bool:
        """Whether it makes any difference to the pictures."""
        late = np.nanmax(self.start_frames, initial=0) > 0.7
        return bool(self.corrected or self.motion is not None or late)

    @property
    def loose(self) -> bool:
        """Whether the cameras point so unevenly that no depth can be trusted."""
        return (self.disparity_uncertainty_px or 0) > _LOOSE_SHARE * self.size_px[1]

    @classmethod
    def unknown(cls, grid: tuple[int, ...], size_px: tuple[int, ...]) -> Self:
        """A fit in which nothing is measured yet."""
        each: dict[str, Any] = {
            name: np.full(grid, np.nan) for name in ("rolls_deg", "scales", "start_frames", "gains")
        }
        return cls(size_px=(size_px[0], size_px[1]), offsets_px=np.full((*grid, 2), np.nan), **each)

    @classmethod
    def read(cls, path: Path, grid: tuple[int, ...], size_px: tuple[int, ...]) -> Self:
        """A saved rig, for pictures of that grid and size."""
        with naming(path, json.JSONDecodeError, UnicodeDecodeError, msgspec.ValidationError):
            stored = json.loads(path.read_bytes())
            if not isinstance(stored, dict) or not isinstance(stored.get("rig"), dict):
                raise InputError("It holds no rig. Export one from the Optics tab.")
            if msgspec.convert(stored.get("format_version", 0), int) > FORMAT_VERSION:
                raise InputError("It comes from a newer Halocline. Upgrade to open it.")
            lasting = {name: stored["rig"].get(name) for name in _LASTING}
            blank = cls.unknown(grid, size_px)
            fit = msgspec.convert(blank.values() | lasting, cls, dec_hook=stored_array)
            shapes = [np.shape(getattr(fit, n)) == np.shape(getattr(blank, n)) for n in _LASTING]
            if fit.size_px != blank.size_px or not all(shapes):
                raise InputError(
                    f"It is not for {grid[0]} x {grid[1]} cameras of {size_px[1]} x {size_px[0]} "
                    "pixels, as these are."
                )
            return fit

    def write(self, path: Path) -> None:
        """Save what lasts from one take to the next. Start times and shake do not."""
        write_json(path, {"rig": {name: getattr(self, name) for name in _LASTING}} | provenance())

    def values(self) -> dict[str, Any]:
        """Its fields by name."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def applied(self, views: NDArray[Any], frames: Int64s) -> NDArray[Any]:
        """Correct views [row, col, y, x(, colour)], each of which is from its own frame."""
        out, pivot = np.empty_like(views), middle(self.size_px)
        for place, frame in np.ndenumerate(frames):
            turns, offsets = self.placement(int(frame))
            turn, offset = complex(turns[place]), complex(offsets[place])
            matrix, how = warp_matrix(turn, offset, pivot), cv2.WARP_INVERSE_MAP
            view = cv2.warpAffine(
                views[place],
                matrix,
                self.size_px[::-1],
                None,
                how | cv2.INTER_LINEAR,
                cv2.BORDER_REPLICATE,
            )
            gain = float(self.gains[place]) if self.corrected and self.gains[place] > 0 else 1.0
            out[place] = cv2.addWeighted(view, 1 / gain, view, 0, 0)
        return out

    def placement(self, frame: int | None = None) -> tuple[Complex128s, Complex128s]:
        """Turns and offsets [row, col] that take a place, as x + iy from the middle, to each view.

        With a frame, they include its shake.
        """
        turns = np.nan_to_num(self.scales * np.exp(1j * np.radians(self.rolls_deg)), nan=1)
        offsets = np.nan_to_num(self.offsets_px @ [1, 1j])
        if not self.corrected:
            turns, offsets = np.ones_like(turns), np.zeros_like(offsets)
        if frame is not None and self.motion is not None and frame < len(self.motion):
            x_px, y_px, roll_deg = np.moveaxis(self.motion[frame], -1, 0)
            roll = np.exp(1j * np.radians(roll_deg))
            turns, offsets = roll * turns, roll * offsets + x_px + 1j * y_px
        return np.asarray(turns, np.complex128), np.asarray(offsets, np.complex128)


def warp_matrix(turn: complex, offset: complex, pivot: complex) -> Float64s:
    """The affine map from each pixel of a corrected view to the camera's own."""
    shift = offset + pivot - turn * pivot
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def stored_array(kind: Any, values: Any) -> NDArray[Any]:
    """Lets msgspec read lists as arrays of the declared type."""
    return np.array(values, get_args(get_args(kind)[1])[0])
