"""The analyst's rulers and regions, and what they measure."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from halocline.oawrs.maps import measuring
from halocline.oawrs.maps.measuring import Point, RegionLevel, Span
from halocline.progress import Progress
from halocline_app.oawrs.pictures import MethodPicture

_NO_LEVEL = RegionLevel(mean_db=math.nan, peak_db=math.nan, integrated_db=math.nan)


@dataclass(frozen=True, kw_only=True)
class Shape:
    name: str
    points: tuple[Point, ...]  # two for a ruler, more for a region
    on_map: bool

    @property
    def is_ruler(self) -> bool:
        return len(self.points) == 2

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        points = tuple((float(x), float(y)) for x, y in saved["points"])
        return cls(name=str(saved["name"]), points=points, on_map=bool(saved["on_map"]))


@dataclass(frozen=True, kw_only=True)
class Reading:
    shape: Shape
    span: Span | None = None
    cbf: RegionLevel = _NO_LEVEL
    deconvolved: RegionLevel = _NO_LEVEL


def next_name(shapes: Sequence[Shape], noun: str) -> str:
    taken = {shape.name for shape in shapes}
    return next(name for n in range(1, len(taken) + 2) if (name := f"{noun} {n}") not in taken)


def read_shapes(
    shapes: Sequence[Shape],
    cbf: MethodPicture,
    deconvolved: MethodPicture | None,
    progress: Progress,
) -> tuple[Reading, ...]:
    beams, side, readings = cbf.beams, cbf.recipe.map.side, []
    for index, shape in enumerate(shapes):
        progress(index / len(shapes))
        if shape.is_ruler:
            start, end = shape.points
            span = measuring.span(beams, start, end, on_map=shape.on_map, side=side)
            readings.append(Reading(shape=shape, span=span))
            continue
        cells = measuring.region_cells(beams, shape.points, on_map=shape.on_map, side=side)
        before, after = (
            measuring.region_level(beams, p.images, cells, cbf.levels) if p else _NO_LEVEL
            for p in (cbf, deconvolved)
        )
        readings.append(Reading(shape=shape, cbf=before, deconvolved=after))
    return tuple(readings)


def spreadsheet(
    readings: Sequence[Reading], cbf: MethodPicture
) -> tuple[list[str], list[list[Any]]]:
    """A header and rows."""
    header = ["name", "length_m", "compass_deg", "bearing_change_deg"]
    header.append("range_change_m" if cbf.beams.active else "time_change_s")
    kinds = ("integrated_db", "mean_db", "peak_db")
    header += [f"{image}_{kind}" for image in ("cbf", "deconvolved") for kind in kinds]
    rows = []
    for reading in readings:
        span = reading.span
        ruled = [span and getattr(span, name) for name in (*header[1:4], "row_change")]
        levels = [getattr(of, kind) for of in (reading.cbf, reading.deconvolved) for kind in kinds]
        rows.append([reading.shape.name, *ruled, *levels, cbf.levels.unit])
    return [*header, "level_unit"], rows
