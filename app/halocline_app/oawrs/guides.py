"""Geometry and wording of what is drawn over the images. Free of Qt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs import Beams
from halocline.oawrs.beamforming.passive import round_up_nicely
from halocline.oawrs.maps.geometry import SIDES, Pose, towards
from halocline.oawrs.maps.measuring import Point
from halocline_app.oawrs.shapes import Shape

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


def rings(pose: Pose, beams: Beams, side: str) -> list[tuple[float, list[Line]]]:
    """Round distances from the array, each with its arcs over the imaged bearings."""
    reach_m = beams.row_edges[-1]
    step_m = round_up_nicely(reach_m / _RINGS)
    bearing_deg = np.linspace(beams.bearing_edges_deg[0], beams.bearing_edges_deg[-1], 91)
    directions = [towards(pose.compass_deg(bearing_deg, sign)) for sign in SIDES[side]]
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


def onto_map(pose: Pose, lines: Sequence[Line], side: str) -> list[Line]:
    """Lines of bearing and range, on each side that is shown."""
    return [pose.to_map(row, bearing, sign) for bearing, row in lines for sign in SIDES[side]]


def outline(shape: Shape, pose: Pose, side: str, *, on_map: bool) -> list[Line]:
    """A shape in either view. Straight edges bend in the view that it was not drawn in."""
    corners = np.array(shape.points if shape.is_ruler else (*shape.points, shape.points[0]))
    if shape.on_map == on_map:
        return [(corners[:, 0], corners[:, 1])]
    steps = np.linspace(0, len(corners) - 1, _STEPS_ALONG_AN_EDGE * len(corners))
    x, y = (np.interp(steps, np.arange(len(corners)), values) for values in corners.T)
    if on_map:
        return onto_map(pose, [(x, y)], side)
    range_m, bearing_deg, _ = pose.to_polar(x, y)
    return [(bearing_deg, range_m)]


def box(start: Point, end: Point) -> tuple[Point, ...]:
    return start, (end[0], start[1]), end, (start[0], end[1])
