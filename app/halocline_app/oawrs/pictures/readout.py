"""What the window says of a point in a picture. Free of Qt."""

from datetime import timedelta

import numpy as np

from halocline.io.recordings import ArrayRecording
from halocline.oawrs import deconvolution
from halocline.oawrs.maps import earth, measuring
from halocline.oawrs.maps.measuring import Point
from halocline.oawrs.maps.true_bearing import TrueBearings
from halocline_app.oawrs.pictures.guides import RowUnit
from halocline_app.oawrs.pictures.making import MethodPicture


def place_text(picture: MethodPicture, polar: Point, on_map: Point | None = None) -> str:
    """`on_map` is the point's place, which settles its side."""
    parts = [f"Bearing {polar[0]:+.1f}°"]
    parts += _echo(picture, polar, on_map) if picture.beams.active else _sound(picture, polar)
    if picture.doubt and picture.doubt.flags is not None:
        flags = int(picture.doubt.flags[measuring.cell_at(picture.beams, *polar)])
        parts += [deconvolution.Mark(flags).meaning] * bool(flags)
    return "     ".join(parts)


def _echo(picture: MethodPicture, polar: Point, on_map: Point | None) -> list[str]:
    (bearing_deg, range_m), placing = polar, picture.placing
    pose, unit, signs = placing.pose, RowUnit.of(picture.beams), placing.signs
    if on_map is not None and len(signs) > 1:
        signs = (int(pose.to_polar(*on_map)[2]),)
    parts = [f"half path {unit.text(range_m)}"] * picture.bistatic
    for sign in signs:
        distance_m = float(pose.distance_m(range_m, bearing_deg, sign))
        if not np.isfinite(distance_m):
            return [*parts, "before the direct sound"]
        which = {-1: "left: ", 1: "right: "}[sign] * (len(signs) > 1)
        compass_deg = pose.compass_deg(bearing_deg, sign, range_m)
        parts.append(f"{which}{unit.text(distance_m)} away at {compass_deg:05.1f}°T")
        if (origin_deg := picture.beams.origin_deg) and len(signs) == 1:
            east_m, north_m = on_map or map(float, pose.to_map(range_m, bearing_deg, sign))
            parts.append(earth.position_text(*earth.to_earth(origin_deg, east_m, north_m)))
    return parts


def _sound(picture: MethodPicture, polar: Point) -> list[str]:
    (bearing_deg, time_s), beams, source = polar, picture.beams, picture.source
    true = TrueBearings.of(beams, picture.track, picture.recipe.map.side).to_true(*polar)
    parts = [" or ".join(f"{deg:05.1f}°T" for deg in true)] * bool(np.isfinite(true).all())
    parts.append(RowUnit.of(beams).text(time_s))
    start = (
        source.start_time
        if isinstance(source, ArrayRecording) and source.samples.shape[0] == 1
        else None
    )
    if start and 0 <= time_s <= beams.row_edges[-1]:
        parts.append(f"{start + timedelta(seconds=time_s):%Y-%m-%d %H:%M:%S} UTC")
    frame, (row, _) = beams.frames[0], measuring.cell_at(beams, *polar)
    if frame.focus_deg is None or frame.focus_m is None or frame.apparent_speed_mps is None:
        return parts
    if abs((frame.focus_deg[row] - bearing_deg + 180) % 360 - 180) < beams.width_deg(bearing_deg):
        if np.isfinite(distance_m := frame.focus_m[row]):
            parts.append(f"focused at {distance_m:,.3g} m")
        if np.isfinite(speed_mps := frame.apparent_speed_mps[row]):
            parts.append(f"crosses the array at {speed_mps:,.0f} m/s")
    return parts
