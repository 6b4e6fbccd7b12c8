"""A result's list as JSON, as a table, and as GeoJSON."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from halocline.errors import InputError
from halocline.io.writing.output import plain, write_csv, write_json
from halocline.oawrs.contacts.contact import Contact, EchoContact, Outline
from halocline.oawrs.maps.earth import LatLon, signed_area_m2, to_earth
from halocline.oawrs.survey.survey_map import Shoal

if TYPE_CHECKING:
    from halocline.oawrs.result import Findings

ECHO_COLUMNS = tuple(field.name for field in fields(EchoContact) if field.name != "outline_m")
SHOAL_COLUMNS = tuple(field.name for field in fields(Shoal) if field.name != "outline_m")
SURVEY_COLUMNS = tuple(dict.fromkeys(("kind", *SHOAL_COLUMNS, *ECHO_COLUMNS)))
_ENDS = ("start_s", "end_s", "first_bearing_deg", "last_bearing_deg")
_TRUE_ENDS = ("first_azimuth_deg", "last_azimuth_deg")
BEARING_COLUMNS = ("id", *_ENDS, *_TRUE_ENDS, "side", "level_db", "snr_db", "score", "lines_hz")


def contact_row(contact: Contact) -> dict[str, Any]:
    if isinstance(contact, EchoContact):
        return {name: getattr(contact, name) for name in ECHO_COLUMNS}
    paths = contact.times_s, contact.bearings_deg, contact.azimuths_deg or (None,)
    ends = [path[end] for path in paths for end in (0, -1)]
    values = vars(contact) | dict(zip((*_ENDS, *_TRUE_ENDS), ends, strict=True))
    values["lines_hz"] = " ".join(f"{hz:g}" for hz in contact.lines_hz)
    return {name: values[name] for name in BEARING_COLUMNS}


def shoal_row(shoal: Shoal) -> dict[str, Any]:
    return {name: getattr(shoal, name) for name in SHOAL_COLUMNS}


def stored_findings(findings: "Findings") -> dict[str, Any]:
    """What the JSON file holds beside its header. The HDF5 file holds the same."""
    latitude_deg, longitude_deg = findings.origin_deg or (None, None)
    start_time = findings.start_time
    stored = {
        "active": findings.active,
        "level_unit": findings.level_unit,
        "latitude_deg": latitude_deg,
        "longitude_deg": longitude_deg,
        "start_time": start_time and start_time.isoformat(),
        "notices": findings.notices,
        "contacts": [asdict(contact) for contact in findings.contacts],
        "survey_unit": findings.survey_unit,
        "shoals": [asdict(shoal) for shoal in findings.shoals],
    }
    return dict(plain(stored))


def write_list(findings: "Findings", path: Path) -> None:
    write_json(path, findings.header() | stored_findings(findings))


def write_table(findings: "Findings", path: Path) -> None:
    header = [*findings.columns, "level_unit", *["outline_wkt"] * findings.active]
    rows = []
    for row, item in zip(findings.rows(), (*findings.shoals, *findings.contacts), strict=True):
        row["level_unit"] = findings.survey_unit if isinstance(item, Shoal) else findings.level_unit
        if isinstance(item, Shoal | EchoContact):
            row["outline_wkt"] = outline_text(findings.origin_deg, [item.outline_m])
        rows.append([row.get(name) for name in header])
    write_csv(path, header, rows, settings=findings.settings)


def write_geojson(findings: "Findings", path: Path) -> None:
    """A shoal is a polygon. A contact is a point, and then its outline with the same properties."""
    origin_deg, features = placed_origin_deg(findings.active, findings.origin_deg), []
    for shoal in findings.shoals:
        properties = {"kind": "shoal", **shoal_row(shoal), "level_unit": findings.survey_unit}
        features.append(feature(origin_deg, [shoal.outline_m], properties))
    for contact in findings.echoes:
        properties = contact_row(contact) | {"level_unit": findings.level_unit}
        place = ((contact.east_m, contact.north_m),)
        for kind, corners in (("contact", place), ("contact outline", contact.outline_m)):
            if corners:
                features.append(feature(origin_deg, [corners], {"kind": kind} | properties))
    write_features(path, features, findings.header())


def placed_origin_deg(active: bool, origin_deg: LatLon | None) -> LatLon:
    """Where on Earth the map lies, or an InputError that says why it has no place there."""
    if not active:
        raise InputError("Passive data has no map. Export it as HDF5, JSON or CSV.")
    if origin_deg is None:
        raise InputError(
            "GeoTIFF and GeoJSON need the array's position. Give its latitude and longitude, or "
            "a navigation log."
        )
    return origin_deg


def feature(
    origin_deg: LatLon, parts: Sequence[Outline], properties: Mapping[str, Any]
) -> dict[str, Any]:
    """Parts of one corner are points, of two lines, and of more polygons."""
    kind, placed = _geometry(origin_deg, parts)
    shapes = [{"Point": part[0], "LineString": part, "Polygon": [part]}[kind] for part in placed]
    geometry: dict[str, Any] = {"type": f"Multi{kind}", "coordinates": shapes}
    if len(shapes) == 1:
        geometry = {"type": kind, "coordinates": shapes[0]}
    return {"type": "Feature", "geometry": geometry, "properties": dict(properties)}


def write_features(path: Path, features: Iterable[Any], header: Mapping[str, Any]) -> None:
    write_json(path, {"type": "FeatureCollection", "halocline": header, "features": [*features]})


def outline_text(origin_deg: LatLon | None, parts: Sequence[Outline]) -> str:
    """Well-known text, in longitude and latitude if the map has a place, and else in metres."""
    if not (parts and all(parts)):
        return ""
    kind, placed = _geometry(origin_deg, parts)
    texts = ["(" + ", ".join(f"{x:.10g} {y:.10g}" for x, y in part) + ")" for part in placed]
    texts = [f"({text})" if kind == "Polygon" else text for text in texts]
    if len(texts) == 1:
        return f"{kind.upper()} {texts[0]}"
    return f"MULTI{kind.upper()} ({', '.join(texts)})"


def _geometry(
    origin_deg: LatLon | None, parts: Sequence[Outline]
) -> tuple[str, list[list[tuple[float, float]]]]:
    """A polygon's ring is closed and runs anticlockwise, as GeoJSON asks."""
    kind = {1: "Point", 2: "LineString"}.get(len(parts[0]), "Polygon")
    if kind == "Polygon":
        parts = [(*part, part[0])[:: 1 if signed_area_m2(part) >= 0 else -1] for part in parts]
    if origin_deg is None:
        return kind, [list(part) for part in parts]
    placed = []
    for part in parts:
        corners = [to_earth(origin_deg, *corner) for corner in part]
        # A shape across the date line stays in one piece.
        first_deg = corners[0][1]
        placed.append([(first_deg + (x - first_deg + 180) % 360 - 180, y) for y, x in corners])
    return kind, placed
