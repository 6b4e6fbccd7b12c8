"""What the analyst can do to the chosen rows. Each action is one step that can be undone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar import Annotation, Contact, ContactSettings
from halocline.lofar.annotations.anchors import Item
from halocline.lofar.annotations.annotation import Decision
from halocline.lofar.annotations.editing import merged, split
from halocline.lofar.contacts.gathering import is_known, measure_contact
from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.review.listing import Listing, Row
from halocline_app.lofar.review.notebook import Commit, Notebook
from halocline_app.shell.jobs import NewJob, Reporter
from halocline_app.shell.value import Value

_VERBS: dict[Decision, str] = {"accepted": "Accept", "rejected": "Reject"}


class Editor:
    """An edit to any part of a contact keeps all of it, so that no later search can undo it."""

    def __init__(
        self, notebook: Notebook, listing: Listing, settings: Value[ContactSettings], commit: Commit
    ) -> None:
        self._notebook, self._listing = notebook, listing
        self._settings, self._commit = settings, commit

    def decide(self, rows: Sequence[Row], decision: Decision) -> None:
        """A contact's lines follow it, but accepting it leaves those that were rejected alone."""
        items: list[Item] = [row.item for row in rows]
        for row in (row for row in rows if row.lines):
            items += [m for m in row.marks if m.stands or row.item.decision == "rejected"]
        changing = [each for each in items if each.decision not in (decision, "noise")]
        self._edit(_VERBS[decision], rows, [replace(each, decision=decision) for each in changing])

    def label(self, rows: Sequence[Row], label: str) -> None:
        named = [replace(row.item, label=label) for row in rows if row.item.label != label]
        self._edit("Name", rows, named)

    def remove(self, rows: Sequence[Row]) -> None:
        """What the search still finds returns, undecided."""
        gone = [item for row in rows for item in (row.item, *row.marks)]
        self._notebook.edit("Delete", (), [*gone, *self._emptied(rows, gone)])

    def merge(self, rows: Sequence[Row]) -> None:
        lines = _lines(row for row in rows if not row.lines)
        if len(lines) < 2 or len(lines) < len(rows):
            raise InputError("Choose two or more lines to merge. To join contacts, use Group.")
        whole = merged(lines)
        gone = [line for line in lines if line.id != whole.id]
        self._edit("Merge", rows, [whole], gone)

    def split(self, rows: Sequence[Row], times_s: Sequence[float]) -> None:
        cut = [parts for line in _lines(rows) if len(parts := split(line, times_s)) > 1]
        if not cut:
            raise InputError("Click a line where it should be split, or select a box across it.")
        self._edit("Split", rows, [part for parts in cut for part in parts])

    def trim(self, rows: Sequence[Row], span_s: Span | None) -> None:
        """The ends are kept as rejected lines, or the next search would bring them back."""
        if span_s is None:
            raise InputError("Select a box over the time to keep, and then trim.")
        changed = []
        for part in (part for line in _lines(rows) for part in split(line, span_s)):
            inside = span_s[0] <= part.times_s[len(part.times_s) // 2] < span_s[1]
            changed.append(part if inside else replace(part, decision="rejected", contact=None))
        self._edit("Trim", rows, changed)

    def group(self, rows: Sequence[Row]) -> None:
        """Into the first chosen contact, preferring one with a name; or else into a new one."""
        lines = _lines(rows)
        if len({line.channel for line in lines}) != 1:
            raise InputError("Choose the lines or contacts, of one channel, that are one source.")
        chosen = [row.item for row in rows if isinstance(row.item, Contact)]
        span_s = min(line.start_s for line in lines), max(line.end_s for line in lines)
        new = Contact(start_s=span_s[0], end_s=span_s[1], channel=lines[0].channel)
        contact = min(chosen, key=lambda each: not each.label, default=new)
        if len(names := dict.fromkeys(each.label for each in chosen if each.label)) > 1:
            contact = replace(contact, label="; ".join(names))
        moved = [replace(line, contact=contact.id) for line in lines]
        self._edit("Group", rows, [contact, *moved])

    def ungroup(self, rows: Sequence[Row]) -> None:
        freed = [replace(line, contact=None) for line in _lines(rows) if line.contact]
        self._edit("Ungroup", rows, freed)

    def ignore(self, rows: Sequence[Row]) -> None:
        """Add the lines to the known ones, which are ignored in every recording."""
        settings = self._settings.value
        lines = {round(line.frequency_hz, 2): line for line in _lines(rows)}
        steady_hz = [each_hz for each_hz, line in lines.items() if is_known(line, [each_hz])]
        if not steady_hz:
            raise InputError("Only a steady line can be known by its frequency. Reject this one.")
        listed_hz = tuple(sorted({*settings.ignore_hz, *steady_hz}))
        self._commit("Ignore", self._settings, replace(settings, ignore_hz=listed_hz))

    def _edit(
        self, step: str, rows: Sequence[Row], changed: Sequence[Item], gone: Sequence[Item] = ()
    ) -> None:
        if changed:
            whole = [item for row in self._contacts(rows) for item in (row.item, *row.marks)]
            emptied = self._emptied(rows, gone, changed)
            self._notebook.edit(step, [*whole, *changed], [*gone, *emptied])

    def _contacts(self, rows: Sequence[Row]) -> list[Row]:
        return [row for row in dict.fromkeys(map(self._listing.contact_of, rows)) if row]

    def _emptied(
        self, rows: Sequence[Row], gone: Sequence[Item], changed: Sequence[Item] = ()
    ) -> list[Item]:
        """The contacts that an edit leaves without a line."""
        contacts = self._contacts(rows)
        after = {each.id: each for each in (*(m for c in contacts for m in c.marks), *changed)}
        for each in gone:
            after.pop(each.id, None)
        peopled = {each.contact for each in after.values() if isinstance(each, Annotation)}
        return [row.item for row in contacts if row.item.id not in peopled]


class Remeasurer:
    """Keeps the figures of each kept contact true to the lines that it has now."""

    def __init__(
        self,
        new_job: NewJob,
        notebook: Notebook,
        listing: Listing,
        settings: Value[ContactSettings],
        recording: Callable[[], SoundRecording | None],
    ) -> None:
        self.job = new_job("Measuring contacts")
        self._notebook, self._listing = notebook, listing
        self._settings, self._recording = settings, recording
        self._measured_on: dict[str, object] = {}
        self._stale: set[str] = set()
        listing.rows.listen(lambda: self._check(listing.contacts))
        listing.edited.listen(lambda: self._check(map(listing.contact_of, listing.edited.value)))
        settings.listen(lambda: self._check(listing.contacts))

    def clear(self) -> None:
        self.job.reset()
        self._measured_on, self._stale = {}, set()

    def _check(self, rows: Iterable[Row | None]) -> None:
        again = False
        for row in (row for row in dict.fromkeys(rows) if row):
            lines = {(mark.id, mark.start_s, mark.end_s) for mark in row.marks if mark.stands}
            basis, id_ = (lines, self._settings.value.sound_speed_mps), row.item.id
            changed = self._measured_on.setdefault(id_, basis) != basis or not len(row.item.times_s)
            self._measured_on[id_] = basis
            if changed and lines and id_ in self._notebook.items:
                self._stale.add(id_)
                again = True
        if again:
            self._start()

    def _start(self) -> None:
        recording, settings, rows = self._recording(), self._settings.value, self._listing.contacts
        everyone = [row.item for row in rows if isinstance(row.item, Contact)]
        lines = {
            row.item.id: [mark for mark in row.marks if mark.stands]
            for row in rows
            if row.item.id in self._stale
        }

        def measure(reporter: Reporter) -> dict[str, Contact]:
            figures: dict[str, Contact] = {}
            for id_, own in lines.items():
                reporter(len(figures) / len(lines))
                if own and recording is not None:
                    others = [each for each in everyone if each.id != id_]
                    figures[id_] = measure_contact(own, recording, settings, others)
            return figures

        self.job.submit(measure, self._amend)

    def _amend(self, figures: dict[str, Contact]) -> None:
        self._stale = set()
        self._notebook.amend(
            {
                id_: replace(fresh, id=id_, label=kept.label, decision=kept.decision)
                for id_, fresh in figures.items()
                if (kept := self._notebook.items.get(id_)) is not None
            }
        )


def _lines(rows: Iterable[Row]) -> list[Annotation]:
    return list(dict.fromkeys(mark for row in rows for mark in row.marks if mark.is_line))
