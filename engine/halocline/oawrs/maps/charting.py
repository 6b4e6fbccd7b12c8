"""Polar images on a north-up map, where each pixel is the mean of the cells that it covers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.oawrs.beamforming.beams import Beams, Image
from halocline.oawrs.maps.geometry import SIDES, Pose
from halocline.oawrs.maps.placing import Placing
from halocline.oawrs.settings import MapSettings
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

Bounds = tuple[tuple[float, float], tuple[float, float]]
MOST_PIXELS = 64_000_000
_AUTOMATIC_PIXELS = 1200  # along the longer side
_PIXELS_AT_ONCE = 1 << 15
_LEAST_HALF_WIDTH = 0.05  # of a cell: differences of running sums need some width to keep digits


@dataclass(frozen=True, kw_only=True, eq=False)
class MapChart:
    east_m: Float64s  # pixel centres, rising
    north_m: Float64s
    pixel_m: float
    images: Mapping[str, Image]  # [north, east]


def chart(
    beams: Beams,
    images: Mapping[str, Sequence[Image]],
    settings: MapSettings,
    progress: Progress = silent,
    *,
    within: Bounds | None = None,
) -> MapChart:
    """Chart intensity images, one for each frame, and average the frames where they overlap.

    `within` is the part to chart, as (west, east) and (south, north); by default, all.
    """
    low_m, high_m = np.transpose(within) if within else _corners_m(beams, settings.side)
    east_m, north_m, pixel_m = _grid(low_m, high_m, settings.pixel_m)
    shape = (len(images), len(north_m), len(east_m))
    total, weight = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    step = max(1, _PIXELS_AT_ONCE // len(east_m))
    strips = [slice(low, low + step) for low in range(0, len(north_m), step)]
    for index, frame in enumerate(beams.frames):
        tables = [_RunningSums(frames[index]) for frames in images.values()]

        def add(
            strip: slice,
            tables: list[_RunningSums] = tables,
            pose: Pose = frame.pose,
            pings: int = frame.pings,
        ) -> None:
            inside, boxes = _footprints(beams, pose, east_m, north_m[strip], pixel_m, settings.side)
            for which, table in enumerate(tables):
                amount, known = table.within(boxes)
                total[which, strip][inside] += pings * amount
                weight[which, strip][inside] += pings * known

        for done, _ in enumerate(map_blocks(add, strips), 1):
            progress((index + done / len(strips)) / len(beams.frames))
    weight[weight < 0.25] = np.nan
    total /= weight
    named = dict(zip(images, total, strict=True))
    return MapChart(east_m=east_m, north_m=north_m, pixel_m=pixel_m, images=named)


def _corners_m(beams: Beams, side: str) -> Float64s:
    edges_deg = beams.bearing_edges_deg
    bearing_deg = np.linspace(edges_deg[0], edges_deg[-1], 181)
    ends_m = beams.row_edges[[0, -1], None]
    outlines = []
    for pose in (frame.pose for frame in beams.frames):
        nearest_m = np.maximum(ends_m, pose.direct_m * (1 + 1e-9) + 1e-12)
        if ends_m[-1] > pose.direct_m:
            outlines += Placing.of(beams, side, pose).to_map(nearest_m, bearing_deg)
    if not outlines:
        raise InputError(
            "The ping ends before sound from the source could arrive. Check the source's position "
            "and the start time."
        )
    return np.array([np.min(outlines, axis=(0, 2, 3)), np.max(outlines, axis=(0, 2, 3))])


def _grid(
    low_m: Float64s, high_m: Float64s, pixel_m: float | None
) -> tuple[Float64s, Float64s, float]:
    pixel_m = pixel_m or float(f"{(high_m - low_m).max() / _AUTOMATIC_PIXELS:.2g}")
    first, last = np.floor(low_m / pixel_m), np.ceil(high_m / pixel_m)
    if (pixels := math.prod(last - first + 1)) > MOST_PIXELS:
        least_m = pixel_m * math.sqrt(pixels / MOST_PIXELS) * 1.1
        raise InputError(
            f"Pixels of {pixel_m:g} m make a map of over {MOST_PIXELS:,} of them. Choose "
            f"{least_m:.2g} m or more, or fewer ranges."
        )
    east_m, north_m = (np.arange(a, b + 1) * pixel_m for a, b in zip(first, last, strict=True))
    return east_m, north_m, pixel_m


@dataclass(frozen=True, slots=True)
class _Boxes:
    """Rectangles of fractional cells, as places in a table of running sums."""

    entries: NDArray[np.intp]  # [corner of the box, box]: the entry before that corner
    down: Float64s  # how far past that entry the corner lies
    across: Float64s
    area: Float64s


def _footprints(
    beams: Beams, pose: Pose, east_m: Float64s, north_m: Float64s, pixel_m: float, side: str
) -> tuple[NDArray[np.bool_], _Boxes]:
    range_m, bearing_deg, sides = Placing.of(beams, side, pose).to_polar(east_m, north_m[:, None])
    rows, columns = len(beams.rows), len(beams.bearing_deg)
    first_deg, step_deg = beams.bearing_deg[0], beams.bearing_deg[1] - beams.bearing_deg[0]
    row = (range_m - beams.rows[0]) / beams.row_step + 0.5
    column = (bearing_deg - first_deg) / step_deg + 0.5
    inside = (row >= 0) & (row <= rows) & (column >= -1e-6) & (column <= columns + 1e-6)
    if side != "both":
        inside &= sides == SIDES[side][0]

    # A pixel spans its size in range where sound goes out and back the same way, and less where
    # it scatters forwards.
    distance_m = np.sqrt((east_m - pose.east_m) ** 2 + (north_m[:, None] - pose.north_m) ** 2)
    distance_m, range_m = np.maximum(distance_m[inside], pixel_m / 8), range_m[inside]
    outward_m = np.maximum(2 * range_m - distance_m, pixel_m / 8)
    slope = np.sqrt(np.clip((range_m**2 - pose.baseline_m**2 / 4) / (distance_m * outward_m), 0, 1))
    halves = pixel_m / 2 * slope / beams.row_step, np.degrees(pixel_m / 2 / distance_m) / step_deg
    ends = []
    for centre, half, count in zip((row, column), halves, (rows, columns), strict=True):
        reach = np.maximum(half, _LEAST_HALF_WIDTH)
        ends.append(np.clip([centre[inside] - reach, centre[inside] + reach], 0, count - 1e-9))
    (down, across), (top, left) = ends, (end.astype(np.intp) for end in ends)
    return inside, _Boxes(
        entries=top[:, None] * (columns + 1) + left,
        down=(down - top)[:, None],
        across=across - left,
        area=(down[1] - down[0]) * (across[1] - across[0]),
    )


class _RunningSums:
    """Gives the mean over any rectangle of an image in constant time."""

    def __init__(self, image: Image) -> None:
        unknown = np.isnan(image)
        self._amount = self._table(np.where(unknown, 0, image))
        self._known = self._table(~unknown) if unknown.any() else None
        self._width = image.shape[1] + 1
        self._least = np.min(image, where=~unknown, initial=np.inf)

    def within(self, boxes: _Boxes) -> tuple[Float64s, Float64s | float]:
        """Each box's mean, counting unknown cells as zero, and the share of it that is known."""
        known = 1.0 if self._known is None else np.maximum(self._mean(self._known, boxes), 0)
        # Rounding must not take a quiet pixel that follows a loud echo below every cell.
        least = known * self._least if np.isfinite(self._least) else 0
        return np.maximum(self._mean(self._amount, boxes), least), known

    @staticmethod
    def _table(values: NDArray[np.generic]) -> Float64s:
        # Summed from far to near: the loudest rows then come last, and cost the others no digits.
        table = np.zeros((values.shape[0] + 1, values.shape[1] + 1))
        np.cumsum(values, axis=1, dtype=float, out=table[:-1, 1:])
        np.cumsum(table[::-1], axis=0, out=table[::-1])
        return table.ravel()

    def _mean(self, table: Float64s, boxes: _Boxes) -> Float64s:
        rows = []
        for offset in (0, self._width):
            before, after = (
                table[offset:].take(boxes.entries),
                table[offset + 1 :].take(boxes.entries),
            )
            after -= before
            after *= boxes.across
            after += before
            rows.append(after[:, 1] - after[:, 0])
        beyond = rows[0] + (rows[1] - rows[0]) * boxes.down[:, 0]
        return np.asarray((beyond[0] - beyond[1]) / boxes.area)
