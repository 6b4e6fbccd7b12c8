"""The whole result as HDF5, with named axes."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from halocline.io.writing.hdf5_output import new_hdf5
from halocline.io.writing.output import attributes
from halocline.oawrs import deconvolution
from halocline.oawrs.exports.lists import stored_findings
from halocline.results.loading import HEADER_ATTRIBUTE
from halocline.results.result import Variable

if TYPE_CHECKING:
    import h5py

    from halocline.oawrs.result import Result

# The element data behind a frame, which would make the file as large as the recording.
_NOT_STORED = ("frames", "cbf", "looks", "echoes", "deferred")


def write_whole(result: "Result", path: Path) -> None:
    with new_hdf5(path) as file:
        write_header(file, result)
        write_parts(file, result)


def write_header(file: "h5py.File", result: "Result") -> None:
    file.attrs.update(attributes(*result.settings) | _facts(result))
    file.attrs[HEADER_ATTRIBUTE] = json.dumps(result.header())


def write_parts(group: "h5py.Group", result: "Result") -> None:
    """/polar and /map are for any reader. The rest is what `halocline.load` needs beside them."""
    _write_variables(group.create_group("polar"), result.polar_variables())
    if "marks" in group["polar"]:
        marks = group["polar/marks"]
        marks.attrs["flag_masks"] = [int(mark) for mark in deconvolution.Mark]
        marks.attrs["flag_meanings"] = " ".join(str(m.name).lower() for m in deconvolution.Mark)
    if result.map is not None:
        _write_variables(group.create_group("map"), result.map_variables())
        group["map"].attrs["pixel_m"] = result.map.pixel_m
    group["findings"] = json.dumps(stored_findings(result))
    _write_fields(group.create_group("beams"), result.beams)
    group["beams"].attrs["looks"] = json.dumps(result.beams.looks)
    _write_fields(group.create_group("levels"), result.levels)
    if result.survey is not None:
        _write_fields(group.create_group("survey"), result.survey)
    if result.track is not None:
        _write_fields(group.create_group("track"), result.track)
    for index, frame in enumerate(result.beams.frames):
        _write_fields(own := group.create_group(f"frames/{index}"), frame)
        if len(result.beams.frames) > 1:  # else /polar has them
            for name, images in result.images.items():
                own[f"images/{name}"] = images[index]
            if result.marks:
                own.create_dataset("images/marks", data=result.marks[index], compression="gzip")


def _write_fields(group: "h5py.Group", value: Any) -> None:
    """A dataclass, with its arrays as datasets and its other values as JSON text."""
    for name in (field.name for field in fields(value) if field.name not in _NOT_STORED):
        part = getattr(value, name)
        if isinstance(part, np.ndarray):
            group[name] = part
        elif is_dataclass(part):
            _write_fields(group.create_group(name), part)
        else:
            group.attrs[name] = json.dumps(part, default=_encoded)


def _encoded(value: Any) -> Any:
    if isinstance(value, slice):
        return {"start": value.start, "stop": value.stop}
    return value.tolist()


def _write_variables(group: "h5py.Group", variables: Mapping[str, Variable]) -> None:
    for name, variable in variables.items():
        sparse = variable.values.dtype == np.uint8
        stored = group.create_dataset(name, data=variable.values, compression=sparse or None)
        if variable.unit:
            stored.attrs["units"] = variable.unit
        if variable.axes == (name,):
            stored.make_scale(name)
            continue
        for dimension, axis in zip(stored.dims, variable.axes, strict=True):
            dimension.attach_scale(group[axis])
            dimension.label = axis


def _facts(result: "Result") -> dict[str, Any]:
    """What deconvolving /polar/cbf again needs, when the file is opened as a beamformed image."""
    beams, pose = result.beams, result.beams.frames[0].pose
    latitude_deg, longitude_deg = beams.origin_deg or (None, None)
    whole = all(part == slice(0, beams.elements) for part in beams.subapertures)
    facts = {
        "elements": beams.elements,
        "spacing_wavelengths": beams.elements and beams.spacing_wavelengths,
        "image_taper": beams.elements and beams.taper,
        "independent_looks": None if beams.looks is None else max(beams.looks, 1.0),
        "dead_channels": np.array(beams.dead_channels, int),
        "missing_elements": np.array(beams.missing_elements, int) if whole else None,
        "echo_rows": beams.echo_rows,
        "level_unit": result.levels.unit,
        "axis_deg": pose.axis_deg,
        "array_east_m": pose.east_m,
        "array_north_m": pose.north_m,
        "source_east_m": pose.source_east_m - pose.east_m,
        "source_north_m": pose.source_north_m - pose.north_m,
        "latitude_deg": latitude_deg,
        "longitude_deg": longitude_deg,
    }
    return {name: value for name, value in facts.items() if value is not None}
