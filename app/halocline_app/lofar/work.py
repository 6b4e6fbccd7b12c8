"""How the Lofargram tab's annotations and contacts are kept in a project."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from halocline.errors import InputError
from halocline.io.identity import KnownFile
from halocline.io.recordings import Recording, SoundRecording
from halocline.io.upgrading import timeline_s
from halocline.lofar.annotations.anchors import Anchors, Item, read_anchored, retimed
from halocline.lofar.annotations.annotation import Annotation, id_of
from halocline.lofar.annotations.packing import packed, unpacked
from halocline.lofar.calibration import Calibration
from halocline.lofar.contacts.contact import FIGURE_COLUMNS, Contact
from halocline.lofar.exporting import utc_text
from halocline_app.project.marks import Mark, Values, WorkRules

_MEASURES = (
    *("frequency_hz", "low_hz", "high_hz", "drift_hz_per_s", "snr_db", "score", "harmonic"),
    *("fundamental_hz", "source", "contact"),
)


class Marker:
    """Turns one recording's items into marks and back. An unedited item keeps its mark."""

    def __init__(self, recording: SoundRecording) -> None:
        self._recording = recording
        self._marks: dict[Item, Mark] = {}

    @cached_property
    def _anchors(self) -> Anchors:
        return Anchors(self._recording)  # slow for thousands of files, so only if there is a mark

    def marks(self, items: Iterable[Item]) -> list[Mark]:
        self._marks = {item: self._marks.get(item) or self._mark(item) for item in items}
        return list(self._marks.values())

    def items(self, marks: Sequence[Mark]) -> list[Item]:
        self._marks = {self._item(mark): mark for mark in marks}
        return list(self._marks)

    def _mark(self, item: Item) -> Mark:
        path, values = self._anchors.tied(item)
        return Mark(id=values.pop("id"), values=values, file=KnownFile.of(path) if path else None)

    def _item(self, mark: Mark) -> Item:
        path = mark.file.path if mark.file else None
        return self._anchors.placed(path, {**mark.values, "id": mark.id})


_marker_of = lru_cache(maxsize=1)(Marker)  # annotations are upgraded one at a time


def _checked(values: Values) -> Values:
    item, anchor = read_anchored({**values, "id": ""})
    return {name: value for name, value in (packed(anchor) | packed(item)).items() if name != "id"}


def _upgraded(content: Values, recording: Recording, level_change_db: float) -> list[Mark]:
    """Format 1 held times on the timeline, and no ids."""
    assert isinstance(recording, SoundRecording)
    items = []
    when = np.vectorize(partial(timeline_s, recording), otypes=[float])
    for values in unpacked(dict[str, list[dict[str, Any]]], content).get("annotations", ()):
        mark = unpacked(Annotation, {**values, "id": id_of(recording.name, *values.values())})
        if mark.level_dbfs is not None:
            mark = replace(mark, level_dbfs=mark.level_dbfs + level_change_db)
        items.append(retimed(mark, when))
    return _marker_of(recording).marks(items)


def _rows(marks: Sequence[Mark], settings: Mapping[str, Values]) -> Iterator[Values]:
    calibration = Calibration.from_values(settings.get(Calibration.key, {}))
    read = [read_anchored({**mark.values, "id": mark.id}) for mark in marks]
    middles_hz = [item.frequency_hz if isinstance(item, Annotation) else 0 for item, _ in read]
    offsets_db: list[float | None] = [None] * len(read)
    with suppress(InputError):  # without its curve, a level is left blank
        offsets_db = calibration.offset_db(middles_hz).tolist()
    for (item, anchor), offset_db in zip(read, offsets_db, strict=True):
        shared = {
            **{name: getattr(item, name) for name in ("label", "decision", "start_s", "end_s")},
            "start_utc": anchor.start_utc and utc_text(anchor.start_utc),
            "channel": item.channel,
        }
        if isinstance(item, Contact):
            yield {"kind": "contact", **shared, **{n: getattr(item, n) for n in FIGURE_COLUMNS}}
            continue
        unknown = item.level_dbfs is None or offset_db is None
        yield {
            "kind": "line" if item.is_line else "box",
            **shared,
            **{name: getattr(item, name) for name in _MEASURES},
            "level_db": None if unknown else (item.level_dbfs or 0) + (offset_db or 0),
            "level_unit": calibration.level_unit,
            **{f"imported {name}": text for name, text in item.notes.items()},
        }


WORK = WorkRules(per_recording=(Calibration,), checked=_checked, upgraded=_upgraded, rows=_rows)
