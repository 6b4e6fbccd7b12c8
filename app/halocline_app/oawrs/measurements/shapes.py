"""What the analyst's rulers and regions measure, and the files that they are exported as."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from halocline.io.writing.output import plain, provenance, write_csv
from halocline.oawrs.contacts.contact import Outline
from halocline.oawrs.exports import lists
from halocline.oawrs.imaging import recorded_settings
from halocline.oawrs.maps import earth, measuring
from halocline.oawrs.maps.measuring import RegionLevel, Span
from halocline.oawrs.survey.layers import fish_within
from halocline.oawrs.survey.survey_map import Survey
from halocline.progress import Progress
from halocline_app.oawrs.pictures import guides
from halocline_app.oawrs.pictures.making import MethodPicture
from halocline_app.oawrs.work import Shape

_NO_LEVEL = RegionLevel(mean_db=math.nan, peak_db=math.nan, integrated_db=math.nan)


@dataclass(frozen=True, kw_only=True)
class Reading:
    shape: Shape
    span: Span | None = None
    cbf: RegionLevel = _NO_LEVEL
    deconvolved: RegionLevel = _NO_LEVEL
    outlines_m: tuple[Outline, ...] = ()  # on the map: one for each side where it may lie
    record: dict[str, Any]  # all of that as a table's row


def next_name(shapes: Sequence[Shape], noun: str) -> str:
    taken = {shape.name for shape in shapes}
    return next(name for n in range(1, len(taken) + 2) if (name := f"{noun} {n}") not in taken)


def read_shapes(
    shapes: Sequence[Shape],
    cbf: MethodPicture,
    deconvolved: MethodPicture | None,
    survey: Survey | None,
    progress: Progress,
) -> tuple[Reading, ...]:
    readings = []
    for index, shape in enumerate(shapes):
        progress(index / len(shapes))
        readings.append(_read(shape, cbf, deconvolved, survey))
    return tuple(readings)


def write_table(path: Path, readings: Sequence[Reading], shown: MethodPicture) -> None:
    header = ["name", *readings[0].record, "outline_wkt", "id"]
    rows = [
        [r.shape.name, *r.record.values(), _outline_text(r, shown), r.shape.id] for r in readings
    ]
    write_csv(path, header, rows, settings=recorded_settings(shown.source, shown.recipe))


def write_geojson(path: Path, readings: Sequence[Reading], shown: MethodPicture) -> None:
    origin_deg = lists.placed_origin_deg(shown.beams.active, shown.beams.origin_deg)
    features = [
        lists.feature(origin_deg, r.outlines_m, {"id": r.shape.id, "name": r.shape.name} | r.record)
        for r in readings
        if r.outlines_m
    ]
    lists.write_features(path, features, provenance(*recorded_settings(shown.source, shown.recipe)))


def _outline_text(reading: Reading, shown: MethodPicture) -> str:
    return lists.outline_text(shown.beams.origin_deg, reading.outlines_m)


def _read(
    shape: Shape, cbf: MethodPicture, deconvolved: MethodPicture | None, survey: Survey | None
) -> Reading:
    beams, side = cbf.beams, cbf.recipe.map.side
    span, levels = None, [_NO_LEVEL] * 2
    if shape.is_ruler:
        span = measuring.span(beams, *shape.points, on_map=shape.on_map, side=side)
    else:
        cells = measuring.region_cells(beams, shape.points, on_map=shape.on_map, side=side)
        levels = [
            measuring.region_level(beams, p.images, cells, cbf.levels) if p else _NO_LEVEL
            for p in (cbf, deconvolved)
        ]
    outlines_m = _outlines_m(shape, cbf)
    record: dict[str, Any] = {
        name: span and getattr(span, name)
        for name in ("length_m", "compass_deg", "bearing_change_deg")
    }
    record["range_change_m" if beams.active else "time_change_s"] = span and span.row_change
    for image, level in zip(("cbf", "deconvolved"), levels, strict=True):
        for kind in ("integrated_db", "mean_db", "peak_db"):
            record[f"{image}_{kind}"] = getattr(level, kind)
    record["level_unit"] = cbf.levels.unit
    record |= _place(outlines_m, beams.origin_deg)
    if survey is not None:
        countable = shape.on_map and not shape.is_ruler
        counted = fish_within(survey.map, cbf.recipe, shape.points) if countable else None
        record |= zip(("fish", "fish_low", "fish_high"), counted or [None] * 3, strict=True)
        record["fish_per_m2"] = counted and counted[0] / record["area_m2"]
    record |= {"ping": cbf.recipe.pings.ping, "method": deconvolved and deconvolved.name}
    return Reading(
        shape=shape,
        span=span,
        cbf=levels[0],
        deconvolved=levels[1],
        outlines_m=outlines_m,
        record=plain(record),
    )


def _outlines_m(shape: Shape, cbf: MethodPicture) -> tuple[Outline, ...]:
    if shape.on_map or not cbf.beams.active:
        return (shape.points,) * shape.on_map
    found = []
    for line in guides.outline(shape, cbf.placing, on_map=True):
        corners = np.transpose(line)[[0, -1] if shape.is_ruler else slice(-1)]
        corners = corners[np.isfinite(corners).all(axis=1)]  # none lies before the direct sound
        if len(corners) >= min(len(shape.points), 3):
            found.append(tuple((east, north) for east, north in corners.tolist()))
    return tuple(found)


def _place(outlines_m: Sequence[Outline], origin_deg: earth.LatLon | None) -> dict[str, Any]:
    """A shape that may lie on either side is placed on the right."""
    values: list[float | None] = [None] * 5
    if outlines_m:
        east_m, north_m = earth.centroid_m(outlines_m[-1])
        place_deg = earth.to_earth(origin_deg, east_m, north_m) if origin_deg else (None, None)
        values = [east_m, north_m, *place_deg, abs(earth.signed_area_m2(outlines_m[-1])) or None]
    names = ("east_m", "north_m", "latitude_deg", "longitude_deg", "area_m2")
    return dict(zip(names, values, strict=True))
