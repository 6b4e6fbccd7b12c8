"""The one list that the table and the pictures show: what was found, under the analyst's work."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from halocline.array_types import Float64s, Indices
from halocline.errors import InputError
from halocline.lofar import Annotation, Calibration, Contact, Report
from halocline.lofar.annotations.anchors import Item
from halocline.lofar.contacts.loudness import summed_levels_db
from halocline.lofar.finding import reviewed
from halocline.lofar.lofargram.grid import Span
from halocline_app.shell.value import Value


@dataclass(eq=False)
class Row:
    """A contact, a line or a box. A verdict or a name changes it in place."""

    item: Item
    offset_db: float | None = None  # a line's calibration; None if its curve is unreadable
    lines: list["Row"] = field(default_factory=list)  # of a contact, from low to high
    number: int = 0  # of a contact, in order of time

    @property
    def name(self) -> str:
        item = self.item
        if item.label or isinstance(item, Contact):
            return item.label or f"Contact {self.number}"
        if item.harmonic and item.fundamental_hz:
            return f"{item.harmonic} × {item.fundamental_hz:.2f} Hz"
        return "Line" if item.is_line else "Noise" if item.decision == "noise" else "Box"

    @property
    def marks(self) -> list[Annotation]:
        """What the pictures show of it."""
        return [row.item for row in self.lines or [self] if isinstance(row.item, Annotation)]

    @property
    def levels_db(self) -> Float64s:
        """A contact's calibrated level at its `times_s`."""
        heard = [r for r in self.lines if r.marks[0].stands and r.offset_db is not None]
        offsets_db = [row.offset_db or 0 for row in heard]
        return summed_levels_db([row.marks[0] for row in heard], self.item.times_s, offsets_db)

    @property
    def level_db(self) -> float | None:
        """A line's mean level, or a contact's highest."""
        if isinstance(self.item, Contact):
            return float(np.fmax.reduce(self.levels_db, initial=np.nan))
        if self.item.level_dbfs is None or self.offset_db is None:
            return None
        return self.item.level_dbfs + self.offset_db


class Listing:
    def __init__(self) -> None:
        self.rows: Value[tuple[Row, ...]] = Value(())  # contacts, then what belongs to none
        self.edited: Value[tuple[Row, ...]] = Value(())  # the rows that last changed in place
        self.by_id: dict[str, Row] = {}
        self.contacts: list[Row] = []
        self.ignored = 0
        self._found: dict[str, Item] = {}
        self._marks: list[Row] = []
        self._boxes = np.empty((0, 6))

    def show(
        self, found: Report, kept: Sequence[Item], calibration: Calibration, channel: int | None
    ) -> None:
        """List one channel, or with None every one."""
        report = reviewed(found, kept)
        on_channel = [each for each in report.annotations if channel in (None, each.channel)]
        marks = [each for each in on_channel if each.decision != "ignored"]
        offsets_db: list[float | None] = [None] * len(marks)
        with suppress(InputError):  # an unreadable curve, which the drawing job reports
            offsets_db = calibration.offset_db([each.frequency_hz for each in marks]).tolist()
        self._marks = list(map(Row, marks, offsets_db))
        contacts = {each.id: Row(each, number=n) for n, each in enumerate(report.contacts, 1)}
        loose: list[Row] = []
        for mark, row in zip(marks, self._marks, strict=True):
            (contacts[mark.contact].lines if mark.contact in contacts else loose).append(row)
        self.contacts = [row for row in contacts.values() if row.lines]
        for row in self.contacts:
            row.lines.sort(key=lambda line: line.marks[0].frequency_hz)
        boxes = [(a.start_s, a.end_s, a.low_hz, a.high_hz, a.channel, a.score) for a in marks]
        self._boxes = np.array(boxes, float).reshape(-1, 6)
        every: list[Item] = [*found.annotations, *found.contacts]
        self._found = {each.id: each for each in every}
        self.by_id = {row.item.id: row for row in (*self._marks, *self.contacts)}
        self.ignored = len(on_channel) - len(marks)
        self.rows.set((*self.contacts, *loose))

    def patch(self, changed: Mapping[str, Item | None]) -> bool:
        """Follow a change that moves nothing. Returns False if the list must be made afresh."""
        pairs = []
        for id_, kept in changed.items():
            row, item = self.by_id.get(id_), kept or self._found.get(id_)
            if row is None or item is None or not _same_place(row.item, item):
                return False
            pairs.append((row, item))
        for row, item in pairs:
            row.item = item
        self.edited.set(())  # so that the same rows, edited again, count as a change
        self.edited.set(tuple(row for row, _ in pairs))
        return True

    def contact_of(self, row: Row) -> Row | None:
        """The row itself, if it is a contact."""
        return row if isinstance(row.item, Contact) else self.by_id.get(row.item.contact or "")

    def within(self, span_s: Span, band_hz: Span, channel: int) -> Indices:
        """The places of the lines and boxes that touch an area, for `surest`."""
        start_s, end_s, low_hz, high_hz, channels, _ = self._boxes.T
        near = (end_s >= span_s[0]) & (start_s <= span_s[1]) & (channels == channel)
        return np.flatnonzero(near & (high_hz >= band_hz[0]) & (low_hz <= band_hz[1]))

    def surest(self, places: Indices, most: int | None = None) -> list[Row]:
        """What the analyst drew comes first, and then the highest scores."""
        doubts = np.nan_to_num(-self._boxes[places, -1], nan=-np.inf)
        return [self._marks[place] for place in places[doubts.argsort(kind="stable")[:most]]]

    def row_at(
        self, time_s: float, frequency_hz: float, reach_hz: float, channel: int
    ) -> Row | None:
        """The row under a click; a line wins over a box around it."""
        band_hz = frequency_hz - reach_hz, frequency_hz + reach_hz
        ranks = {
            row: (not mark.is_line, distance_hz, mark.high_hz - mark.low_hz)
            for row in self.surest(self.within((time_s, time_s), band_hz, channel))
            for mark in row.marks
            if (distance_hz := mark.distance_hz(time_s, frequency_hz)) <= reach_hz
        }
        return min(ranks, key=ranks.__getitem__, default=None)


def _same_place(old: Item, new: Item) -> bool:
    if isinstance(old, Contact) or isinstance(new, Contact):
        return True
    unmoved = old.times_s is new.times_s and old.contact == new.contact
    return unmoved and new.decision != "ignored"
