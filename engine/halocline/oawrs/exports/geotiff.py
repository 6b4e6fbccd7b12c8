"""The maps as a GeoTIFF."""

import json
from pathlib import Path
from typing import TYPE_CHECKING
from xml.sax.saxutils import escape

import numpy as np

from halocline.io.writing.output import atomic_path, plain, provenance
from halocline.oawrs.exports.lists import placed_origin_deg

if TYPE_CHECKING:
    from halocline.oawrs.result import Result

# GeoTIFF's tags, and GDAL's.
_PIXEL_SCALE, _TIE_POINT, _KEYS, _DOUBLES = 33550, 33922, 34735, 34736
_METADATA, _NO_DATA = 42112, 42113
_USER_DEFINED = 32767


def write_maps(result: "Result", path: Path) -> None:
    """One band for each map, in the azimuthal equidistant projection about the map's origin."""
    import tifffile

    origin = placed_origin_deg(result.active, result.origin_deg)
    chart, variables = result.map, result.map_variables()
    assert chart is not None
    layers = {name: each.values for name, each in variables.items() if len(each.axes) == 2}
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
        for band, name in enumerate(layers)
        for role, text in (("description", name), ("unittype", variables[name].unit))
    )
    tags = [
        (_PIXEL_SCALE, "d", 3, (chart.pixel_m, chart.pixel_m, 0.0)),
        (_TIE_POINT, "d", 6, (0.0, 0.0, 0.0, *corner_m, 0.0)),
        (_KEYS, "H", len(directory), directory),
        (_DOUBLES, "d", 3, (0.0, (origin[1] + 180) % 360 - 180, origin[0])),
        (_METADATA, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>".encode()),
        (_NO_DATA, "s", 0, "nan"),
    ]
    bands = np.array(list(layers.values()), np.float32)[:, ::-1]
    with atomic_path(path) as scratch:
        tifffile.imwrite(
            scratch,
            bands if len(bands) > 1 else bands[0],
            photometric="minisblack",
            planarconfig="separate" if len(bands) > 1 else None,
            compression="zlib",
            description=json.dumps(plain(provenance(*result.settings))),
            metadata=None,
            extratags=[(*tag, True) for tag in tags],
        )
