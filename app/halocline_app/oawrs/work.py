"""How a project keeps the tab's rulers and regions, and which settings are one recording's own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Annotated, Any

import msgspec

from halocline.errors import InputError
from halocline.io.recordings import Recording
from halocline.io.setups import ArraySetup
from halocline.oawrs.array.tow_settings import TowSettings
from halocline.oawrs.sea.sea_settings import SeaSettings
from halocline.oawrs.settings import ChannelSettings, LevelSettings
from halocline_app.project.marks import Mark, Values, WorkRules, new_id

_Coordinate = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]


@dataclass(frozen=True, kw_only=True)
class Shape:
    id: str = field(default_factory=new_id)
    name: str
    # Two for a ruler, more for a region: east and north on the map, else bearing and row.
    points: tuple[tuple[_Coordinate, _Coordinate], ...]
    on_map: bool

    @property
    def is_ruler(self) -> bool:
        return len(self.points) == 2


def shape_of(mark: Mark) -> Shape:
    return msgspec.convert({**mark.values, "id": mark.id}, Shape)


def mark_of(shape: Shape, measured: Values) -> Mark:
    """It keeps what was last `measured`, since a project is exported without its recordings."""
    drawn = {"name": shape.name, "points": [*map(list, shape.points)], "on_map": shape.on_map}
    return Mark(id=shape.id, values=drawn | {"measured": dict(measured)})


def _checked(values: Values) -> Values:
    shape = shape_of(Mark(id="", values=values))
    if len(shape.points) < 2:
        raise InputError("A ruler or a region needs two points or more.")
    measured = msgspec.convert(values.get("measured", {}), dict[str, str | int | float | None])
    return mark_of(shape, measured).values


def _upgraded(content: Values, recording: Recording, level_change_db: float) -> Iterator[Mark]:
    """Ids follow from what was drawn, so that a project which is upgraded twice merges."""
    for place, values in enumerate(content.get("shapes", [])):
        drawn = msgspec.json.encode([recording.name, place, values])
        yield Mark(id=blake2b(drawn, digest_size=8).hexdigest(), values=values)


def _rows(marks: Sequence[Mark], settings: Mapping[str, Values]) -> Iterator[dict[str, Any]]:
    for mark in marks:
        shape = shape_of(mark)
        yield {
            "kind": "ruler" if shape.is_ruler else "region",
            "name": shape.name,
            **mark.values.get("measured", {}),
            "drawn_on": "map" if shape.on_map else "polar",
            "points": " ".join(f"({x:.8g} {y:.8g})" for x, y in shape.points),
        }


WORK = WorkRules(
    per_recording=(ArraySetup, TowSettings, ChannelSettings, LevelSettings, SeaSettings),
    checked=_checked,
    upgraded=_upgraded,
    rows=_rows,
)
