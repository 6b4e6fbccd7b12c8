"""The water's depth from a grid on latitude and longitude. Only the part that is needed is read."""

from pathlib import Path

import numpy as np

from halocline.array_types import Float64s, Floats
from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.limits import check_limit
from halocline.io.readers.containers.tree import walk
from halocline.io.readers.formats import open_container
from halocline.io.recordings import LazyArray

_MOST_TIFF_PIXELS = 500_000_000  # one of GEBCO's eight tiles
_GEOGRAPHIC, _PIXEL_IS_POINT = 2, 2  # values of GeoTIFF's keys
_AXES = (("lat", "latitude", "y"), ("lon", "longitude", "x"))


def water_depth_m(path: Path, latitude_deg: Floats, longitude_deg: Floats) -> Float64s:
    """The depth at each position; zero or less on land."""
    from scipy.ndimage import map_coordinates

    with naming(path):
        is_tiff = path.suffix.lower() in (".tif", ".tiff")
        elevation_m, latitudes, longitudes, sign = (_geotiff if is_tiff else _netcdf)(path)
        west = longitudes.min() - 1
        wanted = latitude_deg, (longitude_deg - west) % 360 + west
        indices = [_indices(*pair) for pair in zip((latitudes, longitudes), wanted, strict=True)]
        if not np.isfinite(indices).all():
            raise InputError(
                f"It does not cover the survey, which spans {latitude_deg.min():.3f} to "
                f"{latitude_deg.max():.3f}° north and {longitude_deg.min():.3f} to "
                f"{longitude_deg.max():.3f}° east. Give a larger grid, or image fewer ranges."
            )
        rows, columns = (slice(int(each.min()), int(each.max()) + 2) for each in indices)
        window = np.asarray(elevation_m[rows, columns], float)
        if not (np.abs(window) < 12_000).all():
            raise InputError("It has holes within the survey. Fill them, or give another grid.")
    inside = indices[0] - rows.start, indices[1] - columns.start
    return sign * map_coordinates(window, inside, order=1, mode="nearest")


def _indices(axis: Float64s, wanted: Floats) -> Float64s:
    order = np.argsort(axis)
    return np.interp(wanted, axis[order], order, left=np.nan, right=np.nan)


def _netcdf(path: Path) -> tuple[LazyArray, Float64s, Float64s, int]:
    container = open_container(path)
    nodes = {node.name.lower(): node for node in walk(container) if node.numeric and node.shape}
    axes = [next((nodes[name] for name in names if name in nodes), None) for names in _AXES]
    shape = tuple(axis and axis.size for axis in axes)
    grids = [n for name, n in nodes.items() if n.shape == shape and name not in ("tid", "sid")]
    if len(grids) != 1:
        raise InputError("It must hold one grid of elevations, on the axes lat and lon.")
    (grid,) = grids
    latitudes, longitudes = (np.asarray(container.array(a.path)[:], float) for a in axes if a)
    down = "depth" in grid.name.lower() or grid.attributes.get("positive") == "down"
    return container.array(grid.path), latitudes, longitudes, 1 if down else -1


def _geotiff(path: Path) -> tuple[LazyArray, Float64s, Float64s, int]:
    import tifffile

    with naming(path, tifffile.TiffFileError), tifffile.TiffFile(path) as file:
        keys, page = file.geotiff_metadata or {}, file.pages.first
        if keys.get("GTModelTypeGeoKey") != _GEOGRAPHIC or "ModelPixelScale" not in keys:
            raise InputError("It is not on latitude and longitude. Warp it to EPSG:4326.")
        if page.ndim != 2:
            raise InputError("It is a picture, and not one band of elevations.")
        check_limit(page.size, _MOST_TIFF_PIXELS, "pixels")
        elevation_m = page.asarray(out="memmap")
    column, row, _, longitude, latitude, _ = keys["ModelTiepoint"]
    middle = 0 if keys.get("GTRasterTypeGeoKey") == _PIXEL_IS_POINT else 0.5
    east_deg, south_deg, _ = keys["ModelPixelScale"]
    latitudes = latitude - south_deg * (np.arange(page.shape[0]) - row + middle)
    longitudes = longitude + east_deg * (np.arange(page.shape[1]) - column + middle)
    return elevation_m, latitudes, longitudes, -1
