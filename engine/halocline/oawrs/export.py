"""Results as HDF5 with named axes, and maps as GeoTIFF."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.sax.saxutils import escape

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.io.writing.output import atomic_path, attributes, provenance, refuse_overwriting
from halocline.oawrs import deconvolution
from halocline.oawrs.beamforming.beams import Beams
from halocline.oawrs.beamforming.forming import ArraySource
from halocline.oawrs.deconvolution import sharpening
from halocline.oawrs.imaging import Result
from halocline.oawrs.settings import Recipe
from halocline.settings import Settings

if TYPE_CHECKING:
    import h5py

# GeoTIFF's tags, and GDAL's.
_PIXEL_SCALE, _TIE_POINT, _KEYS, _DOUBLES = 33550, 33922, 34735, 34736
_METADATA, _NO_DATA = 42112, 42113
_USER_DEFINED = 32767


def write_hdf5(path: Path, result: Result) -> None:
    """Write /polar and /map; a bearing-time record has /polar alone, on `time_s`."""
    import h5py

    path, beams = Path(path), result.beams
    _refuse_inputs(path, result)
    settings = recorded_settings(result.source, result.recipe)
    with atomic_path(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update(attributes(*settings) | _facts(result))
        polar = file.create_group("polar")
        axes = {
            "range_m" if beams.active else "time_s": beams.rows,
            "bearing_deg": beams.bearing_deg,
        }
        _write_images(polar, axes, dict(result.polar), result.levels.unit)
        if "deconvolved" in result.polar:
            intensity = 10 ** ((result.polar["deconvolved"] - result.levels.offset_db) / 10)
            flags = sharpening.marks(beams, result.recipe.method, intensity)
            marks = polar.create_dataset("marks", data=flags, compression="gzip")
            marks.attrs["flag_masks"] = [int(mark) for mark in deconvolution.Mark]
            marks.attrs["flag_meanings"] = " ".join(str(m.name).lower() for m in deconvolution.Mark)
            for dimension, name in zip(marks.dims, axes, strict=True):
                dimension.attach_scale(polar[name])
        if (chart := result.map) is not None:
            axes = {"north_m": chart.north_m, "east_m": chart.east_m}
            _write_images(file.create_group("map"), axes, dict(chart.images), result.levels.unit)


def checked_origin_deg(beams: Beams) -> tuple[float, float]:
    """Where on Earth the map lies, or a InputError that says why there is no GeoTIFF to write."""
    if not beams.active:
        raise InputError("Passive data has no map. Export it as HDF5.")
    if beams.origin_deg is None:
        raise InputError("A GeoTIFF needs the array's position. Give its latitude and longitude.")
    return beams.origin_deg


def write_geotiff(path: Path, result: Result) -> None:
    """One band for each map, in the azimuthal equidistant projection about the map's origin."""
    import tifffile

    chart, origin = result.map, checked_origin_deg(result.beams)
    assert chart is not None
    _refuse_inputs(Path(path), result)
    keys = [
        (1024, 0, 1, 1),  # a projection
        (1025, 0, 1, 1),  # a pixel is an area
        (2048, 0, 1, 4326),  # WGS 84
        (3072, 0, 1, _USER_DEFINED),
        (3074, 0, 1, _USER_DEFINED),
        (3075, 0, 1, 12),  # azimuthal equidistant
        (3076, 0, 1, 9001),  # metres
        (3082, _DOUBLES, 1, 0),  # false easting
        (3083, _DOUBLES, 1, 0),  # false northing
        (3088, _DOUBLES, 1, 1),  # the centre's longitude
        (3089, _DOUBLES, 1, 2),  # and its latitude
    ]
    directory = np.ravel([(1, 1, 0, len(keys)), *keys]).tolist()
    corner_m = chart.east_m[0] - chart.pixel_m / 2, chart.north_m[-1] + chart.pixel_m / 2
    items = "".join(
        f'<Item name="{role.upper()}" sample="{band}" role="{role}">{escape(text)}</Item>'
        for band, name in enumerate(chart.images)
        for role, text in (("description", name), ("unittype", result.levels.unit))
    )
    tags = [
        (_PIXEL_SCALE, "d", 3, (chart.pixel_m, chart.pixel_m, 0.0)),
        (_TIE_POINT, "d", 6, (0.0, 0.0, 0.0, *corner_m, 0.0)),
        (_KEYS, "H", len(directory), directory),
        (_DOUBLES, "d", 3, (0.0, (origin[1] + 180) % 360 - 180, origin[0])),
        (_METADATA, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>".encode()),
        (_NO_DATA, "s", 0, "nan"),
    ]
    bands = np.array(list(chart.images.values()))[:, ::-1]
    with atomic_path(Path(path)) as scratch:
        tifffile.imwrite(
            scratch,
            bands if len(bands) > 1 else bands[0],
            photometric="minisblack",
            planarconfig="separate" if len(bands) > 1 else None,
            compression="zlib",
            description=json.dumps(provenance(*recorded_settings(result.source, result.recipe))),
            metadata=None,
            extratags=[(*tag, True) for tag in tags],
        )


def _refuse_inputs(path: Path, result: Result) -> None:
    chosen = (result.recipe.echo.replica, result.recipe.method.weights)
    refuse_overwriting(path, [*result.source.paths, *(Path(name) for name in chosen if name)])


def recorded_settings(source: ArraySource, recipe: Recipe) -> list[Settings]:
    """The groups that bear on this source's images."""
    if not isinstance(source, ArrayRecording):
        return [recipe.pattern, recipe.method, recipe.level, recipe.map]
    return [source.setup, *(group for group in recipe.groups if group is not recipe.pattern)]


def _facts(result: Result) -> dict[str, Any]:
    """What opening the result again needs, to deconvolve and chart it as before."""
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


def _write_images(
    group: "h5py.Group", axes: dict[str, NDArray[Any]], images: dict[str, NDArray[Any]], unit: str
) -> None:
    for name, values in axes.items():
        group[name] = values
        group[name].make_scale(name)
        group[name].attrs["units"] = name.rpartition("_")[2].replace("deg", "degree")
    for name, values in images.items():
        group[name] = values
        group[name].attrs["units"] = unit
        for dimension, axis in zip(group[name].dims, axes, strict=True):
            dimension.attach_scale(group[axis])
            dimension.label = axis
