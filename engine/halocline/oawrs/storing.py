"""Reads a stored result of the imaging job back. `exports` holds the writers."""

import json
from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np

from halocline.io.faults import naming
from halocline.io.origin import Origin
from halocline.io.readers.containers.hdf5_files import open_hdf5
from halocline.io.setups import ArraySetup
from halocline.io.writing.output import plain
from halocline.oawrs.array.track import TowTrack
from halocline.oawrs.beamforming.beams import Beams, Frame
from halocline.oawrs.contacts.contact import BearingContact, EchoContact
from halocline.oawrs.deconvolution import taper_weights
from halocline.oawrs.maps.charting import MapChart
from halocline.oawrs.maps.geometry import Pose
from halocline.oawrs.maps.levels import LevelScale
from halocline.oawrs.result import Findings, Result
from halocline.oawrs.settings import Recipe
from halocline.oawrs.survey.layers import LAYERS
from halocline.oawrs.survey.survey_map import Shoal, SurveyMap
from halocline.settings import Settings


def read_result(path: Path, stored: Mapping[str, Any], origin: Origin) -> Findings:
    with naming(path, KeyError, TypeError, IndexError, json.JSONDecodeError):
        if not h5py.is_hdf5(path):
            return Findings(
                origin=origin, settings=_settings(stored["settings"]), **_findings(stored)
            )
        with open_hdf5(path) as file:
            return read_parts(file, stored, origin)


def read_parts(group: h5py.Group, header: Mapping[str, Any], origin: Origin) -> Result:
    """The first format had only /polar, /map, and its settings as the file's attributes."""
    values = header.get("settings") or plain(header)
    recipe = Recipe(**{f.name: getattr(Recipe(), f.name).updated(values) for f in fields(Recipe)})
    polar = _images(group["polar"])
    marks = [polar.pop("marks")] if "marks" in polar else []
    if "beams" in group:
        frames = [group[f"frames/{index}"] for index in range(len(group["frames"]))]
        parts = [_fields(frame) for frame in frames]
        beams = Beams(frames=(), **_fields(group["beams"]))
        levels = LevelScale(**_fields(group["levels"]))
        findings = _findings(json.loads(group["findings"][()]))
    else:
        beams, pose = _first_beams(group["polar"], values)
        parts, unit = [{"pose": pose}], values["level_unit"]
        levels = replace(LevelScale.of(None, beams, recipe.level), unit=unit)
        findings = {"active": beams.active, "level_unit": unit, "origin_deg": beams.origin_deg}
    images = {name: [levels.intensity(level_db)] for name, level_db in polar.items()}
    if len(parts) > 1:
        images = {name: [frame["images"][name][()] for frame in frames] for name in polar}
        marks = [frame["images/marks"][()] for frame in frames if marks]
    framed = (Frame(cbf=cbf, **part) for cbf, part in zip(images["cbf"], parts, strict=True))
    return Result(
        origin=origin,
        settings=_settings(values),
        recipe=recipe,
        beams=replace(beams, frames=tuple(framed)),
        levels=levels,
        polar=polar,
        map=_chart(group["map"]) if "map" in group else None,
        images=images,
        marks=marks,
        survey=SurveyMap(**_fields(group["survey"])) if "survey" in group else None,
        track=TowTrack(**_fields(group["track"])) if "track" in group else None,
        **findings,
    )


def _settings(values: Mapping[str, Any]) -> tuple[Settings, ...]:
    """The groups that `imaging.recorded_settings` chose."""
    recipe = Recipe()
    if "sample_rate_hz" not in values or "looks" not in values:
        return tuple(
            group.updated(values)
            for group in recipe.groups
            if group.values().keys() & values.keys()
        )
    groups = (group.updated(values) for group in recipe.groups if group is not recipe.pattern)
    return (ArraySetup.from_values(values), *groups)


def _findings(stored: Mapping[str, Any]) -> dict[str, Any]:
    kind = tuple[EchoContact, ...] if stored["active"] else tuple[BearingContact, ...]
    place = stored["latitude_deg"], stored["longitude_deg"]
    return {
        "active": stored["active"],
        "contacts": msgspec.convert(stored["contacts"], kind),
        "shoals": msgspec.convert(stored["shoals"], tuple[Shoal, ...]),
        "survey_unit": stored["survey_unit"],
        "level_unit": stored["level_unit"],
        "origin_deg": None if None in place else place,
        "start_time": msgspec.convert(stored["start_time"], datetime | None),
        "notices": tuple(stored["notices"]),
    }


def _images(group: h5py.Group) -> dict[str, Any]:
    return {
        name: values[()]
        for name, values in group.items()
        if values.ndim == 2 and name not in LAYERS
    }


def _chart(group: h5py.Group) -> MapChart:
    east_m, north_m = group["east_m"][()], group["north_m"][()]
    pixel_m = group.attrs["pixel_m"] if "pixel_m" in group.attrs else east_m[1] - east_m[0]
    return MapChart(east_m=east_m, north_m=north_m, pixel_m=float(pixel_m), images=_images(group))


def _fields(group: h5py.Group) -> dict[str, Any]:
    """The values of a dataclass, as `exports.hdf5` writes them."""
    values = {name: _decoded(json.loads(text)) for name, text in group.attrs.items()}
    values |= {name: part[()] for name, part in group.items() if isinstance(part, h5py.Dataset)}
    return values | ({"pose": Pose(**_fields(group["pose"]))} if "pose" in group else {})


def _decoded(value: Any) -> Any:
    if isinstance(value, dict):
        return slice(value["start"], value["stop"])
    return tuple(map(_decoded, value)) if isinstance(value, list) else value


def _first_beams(polar: h5py.Group, values: Mapping[str, Any]) -> tuple[Beams, Pose]:
    """What the first format tells of its beams."""
    active = "range_m" in polar
    rows, taper = polar["range_m" if active else "time_s"][()], values.get("image_taper", "rect")
    weights = taper_weights(taper, values.get("elements", 2))
    place = values.get("latitude_deg"), values.get("longitude_deg")
    east_m, north_m = values["array_east_m"], values["array_north_m"]
    beams = Beams(
        active=active,
        rows=rows,
        row_step=float(rows[1] - rows[0] if len(rows) > 1 else 2 * rows[0]),
        bearing_deg=polar["bearing_deg"][()],
        frames=(),
        taper=taper,
        elements=values.get("elements"),
        spacing_wavelengths=values.get("spacing_wavelengths", 0.5),
        looks=values.get("independent_looks"),
        dead_channels=tuple(np.ravel(values["dead_channels"]).astype(int).tolist()),
        missing_elements=tuple(values.get("missing_elements", ())),
        noise_gain=float((weights**2).sum() / weights.sum() ** 2),
        echo_rows=values.get("echo_rows"),
        origin_deg=None if place[0] is None or place[1] is None else (place[0], place[1]),
    )
    return beams, Pose(
        axis_deg=values["axis_deg"],
        east_m=east_m,
        north_m=north_m,
        source_east_m=east_m + values["source_east_m"],
        source_north_m=north_m + values["source_north_m"],
    )
