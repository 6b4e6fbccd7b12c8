"""The array's and the source's place at each ping of a recording."""

import math
from typing import Any

import numpy as np

from halocline.array_types import Mask
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.array.track import TowTrack
from halocline.oawrs.maps.earth import from_earth
from halocline.oawrs.maps.geometry import Pose

_MOST_TRACK_POINTS = 2000


def origin_deg(recording: ArrayRecording) -> tuple[float, float] | None:
    """Latitude and longitude of the map's origin, which is the array at the first ping."""
    latitude, longitude = (
        _logged(recording, name, _first_placed(recording))
        for name in ("latitude_deg", "longitude_deg")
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
        east_mps=_logged(recording, "array_east_mps", ping) or 0.0,
        north_mps=_logged(recording, "array_north_mps", ping) or 0.0,
        source_east_mps=_logged(recording, "source_east_mps", ping) or 0.0,
        source_north_mps=_logged(recording, "source_north_mps", ping) or 0.0,
        turn_deg_per_s=_logged(recording, "turn_deg_per_s", ping) or 0.0,
        sound_speed_mps=recording.setup.sound_speed_mps,
    )


def track_of_pings(recording: ArrayRecording) -> TowTrack | None:
    """The path through the pings' places, if they have more than one."""
    pings = np.flatnonzero(placed_pings(recording))
    if len(pings) < 2 or not recording.navigation.keys() - {"time_s"}:
        return None
    pings = pings[:: math.ceil(len(pings) / _MOST_TRACK_POINTS)]
    poses = [pose_at(recording, ping) for ping in pings.tolist()]
    names = ("east_m", "north_m", "axis_deg", "source_east_m", "source_north_m")
    times_s = recording.navigation.get("time_s", np.full(pings[-1] + 1, np.nan))[pings]
    return TowTrack(time_s=times_s, **{n: np.array([getattr(p, n) for p in poses]) for n in names})


def placed_pings(recording: ArrayRecording) -> Mask:
    """Those for which the navigation has every value."""
    logged = list(recording.navigation.values()) or [np.zeros(recording.samples.shape[0])]
    return np.asarray(np.isfinite(logged).all(axis=0))


def _first_placed(recording: ArrayRecording) -> int:
    """A log may begin after the sound does."""
    return int(placed_pings(recording).argmax())


def _travelled_m(recording: ArrayRecording, ping: int) -> tuple[float, float]:
    logged, origin, first = recording.navigation, origin_deg(recording), _first_placed(recording)
    if "array_east_m" in logged or "array_north_m" in logged:
        east, north = (
            (_logged(recording, name, ping) or 0.0) - (_logged(recording, name, first) or 0.0)
            for name in ("array_east_m", "array_north_m")
        )
        return east, north
    if ping == first or origin is None or not {"latitude_deg", "longitude_deg"} & set(logged):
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
        raise InputError(f"The navigation has no fix for ping {ping + 1}. Choose another ping.")
    return value
