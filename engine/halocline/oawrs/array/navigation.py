"""The array's and the source's place at each ping of a recording."""

import math
from typing import Any

from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.maps.earth import from_earth
from halocline.oawrs.maps.geometry import Pose


def origin_deg(recording: ArrayRecording) -> tuple[float, float] | None:
    """Latitude and longitude of the map's origin, which is the array at the first ping."""
    latitude, longitude = (
        _logged(recording, name, 0) for name in ("latitude_deg", "longitude_deg")
    )
    return None if latitude is None or longitude is None else (latitude, longitude)


def pose_at(recording: ArrayRecording, ping: int) -> Pose:
    east_m, north_m = _travelled_m(recording, ping)
    return Pose(
        axis_deg=_logged(recording, "axis_deg", ping),
        east_m=east_m,
        north_m=north_m,
        source_east_m=east_m + _logged(recording, "source_east_m", ping),
        source_north_m=north_m + _logged(recording, "source_north_m", ping),
    )


def _travelled_m(recording: ArrayRecording, ping: int) -> tuple[float, float]:
    logged, origin = recording.navigation, origin_deg(recording)
    if "array_east_m" in logged or "array_north_m" in logged:
        east, north = (
            (_logged(recording, name, ping) or 0.0) - (_logged(recording, name, 0) or 0.0)
            for name in ("array_east_m", "array_north_m")
        )
        return east, north
    if ping == 0 or origin is None or not {"latitude_deg", "longitude_deg"} & set(logged):
        return 0.0, 0.0
    here = (_logged(recording, name, ping) for name in ("latitude_deg", "longitude_deg"))
    east, north, _ = from_earth(origin, *here).tolist()
    return east, north


def _logged(recording: ArrayRecording, name: str, ping: int) -> Any:
    """The ping's own value, or else the set-up's."""
    if name not in recording.navigation:
        return getattr(recording.setup, name, None)
    value = float(recording.navigation[name][ping])
    if not math.isfinite(value):
        raise InputError(f"Ping {ping + 1} has no {name} in its navigation. Choose another ping.")
    return value
