"""Geometry and wording of what is drawn over the images. Free of Qt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs import Beams
from halocline.oawrs.beamforming.passive import round_up_nicely
from halocline.oawrs.maps.geometry import Pose, towards
from halocline.oawrs.maps.measuring import Point
from halocline.oawrs.maps.placing import Placing
from halocline_app.oawrs.work import Shape

Line = tuple[Float64s, Float64s]
_RINGS = 5
_STEPS_ALONG_AN_EDGE = 16


@dataclass(frozen=True)
class RowUnit:
    """A handy unit for an image's ranges or times."""

    name: str
    size: float
    decimals: int

    @classmethod
    def of(cls, beams: Beams) -> Self:
        furthest = beams.row_edges[-1]
        name, size = "s", 1.0
        if beams.active:
            name, size = (
                ("km", 1e3) if furthest > 2500 else ("m", 1.0) if furthest > 1 else ("mm", 1e-3)
            )
        return cls(name, size, max(0, math.ceil(-math.log10(beams.row_step / size))))

    def tick(self, value: float, spacing: float) -> str:
        return f"{round(value / spacing) * spacing / self.size + 0.0:.10g}"

    def text(self, value: float) -> str:
        return f"{value / self.size:.{self.decimals}f} {self.name}"

    def length(self, value: float) -> str:
        """A width or a distance, which is often far smaller than the ranges."""
        if self.name == "km" and abs(value) < 1000:
            return f"{value:.0f} m"
        return f"{value / self.size:.3g} {self.name}"


def rings(placing: Placing, beams: Beams, reach_m: float) -> list[tuple[float, list[Line]]]:
    """Round distances from the array, each with its arcs over the imaged bearings."""
    pose, step_m = placing.pose, round_up_nicely(reach_m / _RINGS)
    bearing_deg = np.linspace(beams.bearing_edges_deg[0], beams.bearing_edges_deg[-1], 181)
    directions = [towards(compass_deg) for compass_deg in placing.compass_deg(bearing_deg)]
    found = []
    for distance_m in np.arange(step_m, reach_m, step_m).tolist():
        arcs = []
        for east, north in directions:
            east_m, north_m = pose.east_m + distance_m * east, pose.north_m + distance_m * north
            range_m = pose.to_polar(east_m, north_m)[0]
            imaged = (range_m >= beams.row_edges[0]) & (range_m <= reach_m)
            arcs += [(np.where(imaged, east_m, np.nan), north_m)] * bool(imaged.any())
        found += [(distance_m, arcs)] * bool(arcs)
    return found


def axis_line(pose: Pose, length_m: float) -> Line:
    east, north = towards(pose.axis_deg)
    along_m = np.array([-0.5, 0.5]) * length_m
    return pose.east_m + along_m * east, pose.north_m + along_m * north


def onto_map(placing: Placing, lines: Sequence[Line]) -> list[Line]:
    """Lines of bearing and range, on each side that is shown."""
    return [line for bearing_deg, row in lines for line in placing.to_map(row, bearing_deg)]


def outline(shape: Shape, placing: Placing, *, on_map: bool) -> list[Line]:
    """A shape in either view. Straight edges bend in the view that it was not drawn in."""
    corners = np.array(shape.points if shape.is_ruler else (*shape.points, shape.points[0]))
    if shape.on_map == on_map:
        return [(corners[:, 0], corners[:, 1])]
    x, y = finely((corners[:, 0], corners[:, 1]))
    if on_map:
        return onto_map(placing, [(x, y)])
    range_m, bearing_deg, _ = placing.to_polar(x, y)
    return [unjoined(bearing_deg, range_m)]


def finely(line: Line) -> Line:
    """With points along its edges, so that they can bend."""
    count = len(line[0])
    steps = np.linspace(0, count - 1, _STEPS_ALONG_AN_EDGE * (count - 1) + 1)
    return np.interp(steps, np.arange(count), line[0]), np.interp(steps, np.arange(count), line[1])


def unjoined(bearing_deg: Float64s, rows: Float64s) -> Line:
    """A line that is broken where it leaves one edge of a full circle and enters at the other."""
    jumps = np.flatnonzero(np.abs(np.diff(bearing_deg)) > 180) + 1
    return np.insert(bearing_deg, jumps, np.nan), np.insert(rows, jumps, np.nan)


def box(start: Point, end: Point) -> tuple[Point, ...]:
    return start, (end[0], start[1]), end, (start[0], end[1])
