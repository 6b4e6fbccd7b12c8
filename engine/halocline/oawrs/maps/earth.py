"""The map is the azimuthal equidistant projection about its origin, on WGS 84."""

import math

import numpy as np
from geographiclib.geodesic import Geodesic
from numpy.typing import ArrayLike

from halocline.array_types import Float64s

LatLon = tuple[float, float]


def to_earth(origin_deg: LatLon, east_m: float, north_m: float) -> LatLon:
    heading_deg = math.degrees(math.atan2(east_m, north_m))
    end = Geodesic.WGS84.Direct(*origin_deg, heading_deg, math.hypot(east_m, north_m))
    return end["lat2"], end["lon2"]


def from_earth(origin_deg: LatLon, latitude_deg: float, longitude_deg: float) -> Float64s:
    """East and north in metres, and the direction on the map of true north there, in degrees."""
    path = Geodesic.WGS84.Inverse(*origin_deg, latitude_deg, longitude_deg)
    length_m, heading_rad = path["s12"], math.radians(path["azi1"])
    north_deg = (path["azi1"] - path["azi2"] + 180) % 360 - 180
    return np.array([length_m * math.sin(heading_rad), length_m * math.cos(heading_rad), north_deg])


def signed_area_m2(outline_m: ArrayLike) -> float:
    """Of [corner, east or north]; positive if the corners run anticlockwise."""
    corners = np.asarray(outline_m, float)
    east, north = (corners - corners[0]).T
    return float(east @ np.roll(north, -1) - north @ np.roll(east, -1)) / 2


def centroid_m(outline_m: ArrayLike) -> tuple[float, float]:
    """The centre of a polygon's area, or of its corners if it has no area to speak of."""
    corners = np.asarray(outline_m, float)
    here = corners - corners[0]
    following = np.roll(here, -1, axis=0)
    twice_m2 = here[:, 0] * following[:, 1] - here[:, 1] * following[:, 0]
    centre = here.mean(axis=0)
    if abs(twice_m2.sum()) > np.abs(twice_m2).sum() / 4:
        centre = twice_m2 @ (here + following) / (3 * twice_m2.sum())
    east_m, north_m = (corners[0] + centre).tolist()
    return east_m, north_m


def position_text(latitude_deg: float, longitude_deg: float) -> str:
    """Such as 17.00412°N 110.02310°E: to about a metre."""
    north, east = "NS"[latitude_deg < 0], "EW"[longitude_deg < 0]
    return f"{abs(latitude_deg):.5f}°{north} {abs(longitude_deg):.5f}°{east}"
