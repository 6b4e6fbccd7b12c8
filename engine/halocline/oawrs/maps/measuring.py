"""Cuts through an image, the ruler, and the level of a region."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.oawrs import deconvolution
from halocline.oawrs.beamforming.beams import Beams, Image
from halocline.oawrs.maps.levels import LevelScale
from halocline.oawrs.maps.placing import Placing

Point = tuple[float, float]  # (east, north) on the map, else (bearing, range or time)


@dataclass(frozen=True, kw_only=True, eq=False)
class Cuts:
    """Levels in dB through one cell. Widths are of the peak uphill of it, and may be NaN."""

    along_bearing: Image
    along_rows: Image
    level_db: float
    bearing_width_deg: float
    row_width: float


@dataclass(frozen=True, kw_only=True)
class Span:
    length_m: float = math.nan
    compass_deg: float = math.nan
    bearing_change_deg: float
    row_change: float  # of range in metres, or time in seconds


@dataclass(frozen=True, kw_only=True)
class RegionLevel:
    mean_db: float
    peak_db: float
    # The level of one echo that holds all the region's energy: for a target, its own level, however
    # it has been sharpened.
    integrated_db: float


def cell_at(beams: Beams, bearing_deg: float, row: float) -> tuple[int, int]:
    """The nearest row and column."""
    column = np.abs(beams.bearing_deg - bearing_deg).argmin()
    return int(np.abs(beams.rows - row).argmin()), int(column)


def snapped(beams: Beams, bearing_deg: float, row: float) -> Point:
    """The centre of the nearest cell."""
    index, column = cell_at(beams, bearing_deg, row)
    return float(beams.bearing_deg[column]), float(beams.rows[index])


def nearest_peak(beams: Beams, polar_db: Image, at: Point, reach: Point) -> Point:
    """The highest cell within `reach`, and then the top of the slope in bearing that it lies on."""
    index, column = cell_at(beams, *at)
    down = round(reach[1] / beams.row_step) * beams.active
    across = round(min(reach[0], 90) / (beams.bearing_deg[1] - beams.bearing_deg[0]))
    top, left = max(index - down, 0), max(column - across, 0)
    near = polar_db[top : index + down + 1, left : column + across + 1]
    if not np.isnan(near).all():
        index, column = np.add(np.unravel_index(np.nanargmax(near), near.shape), (top, left))
        for step in (-1, 1):
            while (
                0 <= column + step < len(beams.bearing_deg)
                and polar_db[index, column + step] > polar_db[index, column]
            ):
                column += step
    return float(beams.bearing_deg[column]), float(beams.rows[index])


def cuts(beams: Beams, polar_db: Image, bearing_deg: float, row: float) -> Cuts:
    index, column = cell_at(beams, bearing_deg, row)
    across, along = polar_db[index], polar_db[:, column]
    return Cuts(
        along_bearing=across,
        along_rows=along,
        level_db=float(across[column]),
        bearing_width_deg=_width(across, beams.bearing_deg, bearing_deg),
        row_width=_width(along, beams.rows, row),
    )


def strongest(beams: Beams, polar_db: Image) -> Point:
    """Bearing and row of the cell that stands highest above its row's background."""
    known = np.where(np.isfinite(polar_db), polar_db, -1e3)
    excess = known - np.median(known[:, ::8], axis=1, keepdims=True)
    excess[np.isnan(polar_db[:, ::8]).mean(axis=1) >= 0.5] = 0
    row, column = np.unravel_index(excess.argmax(), excess.shape)
    return float(beams.bearing_deg[column]), float(beams.rows[row])


def span(beams: Beams, start: Point, end: Point, *, on_map: bool, side: str = "right") -> Span:
    """The ruler. Polar points are taken to lie on one `side`, seen from the first ping."""
    placing = Placing.of(beams, side)
    x, y = np.transpose([start, end])
    if on_map:
        east_m, north_m, (row, bearing_deg, _) = x, y, placing.to_polar(x, y)
    else:
        bearing_deg, row = x, y
        east_m, north_m = placing.to_map(y if beams.active else np.nan * y, x)[-1]
    east, north, turned, moved = np.diff([east_m, north_m, bearing_deg, row])[:, 0].tolist()
    return Span(
        length_m=math.hypot(east, north),
        compass_deg=math.degrees(math.atan2(east, north)) % 360,
        bearing_change_deg=turned,
        row_change=moved,
    )


def region_cells(
    beams: Beams, outline: Sequence[Point], *, on_map: bool, side: str = "both"
) -> list[NDArray[np.bool_]]:
    """For each frame, the cells whose centres lie inside. One seen on both sides counts once."""
    if not on_map:
        x, y = np.meshgrid(beams.bearing_deg, beams.rows)
        return [inside_outline(x, y, outline)] * len(beams.frames)
    masks = []
    for frame in beams.frames:
        places = Placing.of(beams, side, frame.pose).to_map(beams.rows[:, None], beams.bearing_deg)
        masks.append(np.any([inside_outline(*place, outline) for place in places], axis=0))
    return masks


def region_level(
    beams: Beams, images: Sequence[Image], cells: Sequence[NDArray[np.bool_]], levels: LevelScale
) -> RegionLevel:
    """Frames are averaged in intensity. Levels are NaN if the region holds no known cell."""
    widths, found, pings = beams.cell_weights, [], []
    for frame, image, mask in zip(beams.frames, images, cells, strict=True):
        rows, columns = np.nonzero(mask & ~np.isnan(image))
        if len(rows):
            values = image[rows, columns] * levels.row_gain[rows]
            amount = values @ widths[columns]
            energy = amount / (beams.echo_rows or math.nan)
            found.append((amount / widths[columns].sum(), values.max(), energy))
            pings.append(frame.pings)
    means = np.average(found, axis=0, weights=pings) if found else np.full(3, np.nan)
    mean_db, peak_db, integrated_db = levels.db(means).tolist()
    return RegionLevel(mean_db=mean_db, peak_db=peak_db, integrated_db=integrated_db)


def _width(cut_db: Image, axis: Float64s, near: float) -> float:
    if np.isnan(cut_db).all():
        return math.nan
    return deconvolution.width_3db(10 ** ((cut_db - np.nanmax(cut_db)) / 10), axis, near)


def inside_outline(x: Float64s, y: Float64s, outline: Sequence[Point]) -> NDArray[np.bool_]:
    """The even-odd rule, tried only within the outline's bounding box."""
    corners = np.array(outline)
    (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
    mask = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
    x, y = x[mask], y[mask]
    odd = np.zeros(len(x), bool)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        if y0 != y1:
            odd ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    mask[mask] = odd
    return mask
