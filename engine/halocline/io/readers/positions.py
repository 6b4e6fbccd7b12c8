"""The places of an array's elements, from a table, Acoular's XML or StationXML."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import FileFault, naming, some_of
from halocline.io.limits import MAX_TABLE_BYTES, check_limit
from halocline.io.readers.tables import Column, Table, read_table
from halocline.io.recordings import checked_positions
from halocline.io.timeline.time_texts import parse_time

_FRAMES = (
    ("x (m)", "y (m)", "z (m)"),
    ("East (m)", "North (m)", "Up (m)"),
    ("Latitude (deg)", "Longitude (deg)", "Elevation (m)"),
)
_ALIASES = {
    "East (m)": ("easting",),
    "North (m)": ("northing",),
    "Latitude (deg)": ("lat",),
    "Longitude (deg)": ("lon", "long"),
    "Elevation (m)": ("elev", "altitude", "height"),
}
_DEPTH, _ID = "Depth (m)", "Id"
_COLUMNS = [
    *(Column(name, _ALIASES.get(name, ()), required=False) for row in _FRAMES for name in row),
    Column(_DEPTH, required=False),
    Column(_ID, ("name", "station", "channel", "element", "file"), required=False),
]
_MAP_COORDINATES_M = 1e5  # beyond this they are a projection's, and the array is far from zero


@dataclass(frozen=True, eq=False)
class Placement:
    positions_m: NDArray[np.float64]  # [element, 3]
    centre_deg: tuple[float, float] | None = None  # latitude and longitude, where they are known


def placed(*axes: NDArray[np.float64]) -> Placement:
    """From x and perhaps y and z. Map coordinates are taken about their middle."""
    positions_m = np.pad(np.column_stack(axes), ((0, 0), (0, 3 - len(axes))))
    middle_m = positions_m.mean(axis=0)
    is_far = np.abs(middle_m).max() > _MAP_COORDINATES_M
    return Placement(checked_positions(positions_m - middle_m * is_far, len(positions_m)))


def placed_on_earth(
    latitude_deg: NDArray[np.float64], longitude_deg: NDArray[np.float64], up_m: NDArray[np.float64]
) -> Placement:
    """East, north and up of the elements' middle."""
    from geographiclib.geodesic import Geodesic

    if not (np.abs(latitude_deg) <= 90).all() or not (np.abs(longitude_deg) <= 360).all():
        raise InputError("Its latitudes and longitudes must be in degrees.")
    longitude_deg = np.unwrap(longitude_deg, period=360)
    centre = float(latitude_deg.mean()), float((longitude_deg.mean() + 180) % 360 - 180)
    paths = [
        Geodesic.WGS84.Inverse(*centre, *at) for at in zip(latitude_deg, longitude_deg, strict=True)
    ]
    distance_m, azimuth_deg = np.array([(path["s12"], path["azi1"]) for path in paths]).T
    azimuth = np.radians(azimuth_deg)
    local = placed(distance_m * np.sin(azimuth), distance_m * np.cos(azimuth), up_m - up_m.mean())
    return Placement(local.positions_m, centre)


def read_positions(
    path: Path, count: int, names: Sequence[str] = (), time: datetime | None = None
) -> Placement:
    """Rows are matched to the channels' `names` where they bear them, and otherwise by order."""
    if path.suffix.lower() == ".xml":
        ids, rows, on_earth = _from_xml(path, time)
    else:
        try:
            ids, rows, on_earth = _from_table(read_table(path, _COLUMNS))
        except InputError as error:  # it names the table, so the recording's name is not added
            raise FileFault(str(error)) from None
    with naming(path):
        rows = rows[_rows_of(ids, names, count)]
        return placed_on_earth(*rows.T) if on_earth else placed(*rows.T)


def _from_table(table: Table) -> tuple[list[str], NDArray[np.float64], bool]:
    if all(name in table for name in (*_FRAMES[0], _FRAMES[1][0])) and _FRAMES[1][1] not in table:
        raise InputError(
            f"{table.path.name} has more than three columns. Add a header to name them."
        )
    frame = next((row for row in _FRAMES if row[0] in table and row[1] in table), _FRAMES[0])
    if frame[0] not in table or len(table) < 2:
        raise FileFault(
            f"{table.path.name} must have a row for each element, under x and y, east and "
            "north, or latitude and longitude."
        )
    rows = np.zeros((len(table), 3))
    for axis, name in enumerate(frame[:2]):
        rows[:, axis] = table.numbers(name) if name in table else 0
    if height := next((row[2] for row in (frame, *_FRAMES) if row[2] in table), None):
        rows[:, 2] = table.numbers(height)
    elif _DEPTH in table:
        rows[:, 2] = -table.numbers(_DEPTH)
    return table.texts(_ID) if _ID in table else [""] * len(table), rows, frame is _FRAMES[2]


def _from_xml(path: Path, time: datetime | None) -> tuple[list[str], NDArray[np.float64], bool]:
    with naming(path, ElementTree.ParseError):
        check_limit(path.stat().st_size, MAX_TABLE_BYTES, "bytes")
        root = ElementTree.parse(path).getroot()
        microphones = [[each.get(axis, "0") for axis in "xyz"] for each in root.iter("pos")]
        stations = {} if microphones else _stations(root, time)
        try:
            rows = np.array(microphones or list(stations.values()), np.float64)
        except ValueError:
            raise InputError("One of its positions is missing, or is not a number.") from None
        if not len(rows):
            raise InputError("It holds no positions, as Acoular or StationXML would write them.")
    return list(stations) or [""] * len(rows), rows, not microphones


def _stations(root: ElementTree.Element, time: datetime | None) -> dict[str, list[str]]:
    """Each channel's place at `time`, or each station's if the file has no channels."""
    found = {}
    for network in root.findall("{*}Network"):
        for station in network.findall("{*}Station"):
            for channel in station.findall("{*}Channel") or [station]:
                codes = [network.get("code", ""), station.get("code", "")]
                if channel is not station:
                    codes += [channel.get("locationCode", "").strip(" -"), channel.get("code", "")]
                if _was_in_use(channel, time):
                    tags = ("Latitude", "Longitude", "Elevation")
                    found[".".join(codes)] = [channel.findtext(f"{{*}}{tag}", "") for tag in tags]
    return found


def _was_in_use(channel: ElementTree.Element, time: datetime | None) -> bool:
    start, end = (parse_time(channel.get(edge, "")) for edge in ("startDate", "endDate"))
    began = not time or not start or start.replace(tzinfo=UTC) <= time
    return began and (not time or not end or time <= end.replace(tzinfo=UTC))


def _rows_of(ids: list[str], names: Sequence[str], count: int) -> list[int]:
    """A row may give a channel's whole name, its station's, or its file's."""
    counts = Counter(ids)
    row_of = {name.removesuffix(".wav"): row for row, name in enumerate(ids) if counts[name] == 1}
    matched = []
    for name in names:
        parts = name.split(".")
        forms = (name, ".".join(parts[:2]), *parts[1:2])
        matched.append(next((row_of[form] for form in forms if form in row_of), -1))
    if matched and min(matched) >= 0:
        return matched
    if max(matched, default=-1) >= 0:
        lacking = [name for name, row in zip(names, matched, strict=True) if row < 0]
        raise InputError(f"It has no position for {some_of(lacking)}.")
    if len(ids) != count:
        raise InputError(f"It has {len(ids)} positions, and the recording has {count} channels.")
    if all(name.isdecimal() for name in ids):
        return sorted(range(count), key=lambda row: int(ids[row]))
    return list(range(count))
