"""The contacts of the beams on screen, the chosen one, and the lines heard on them. Free of Qt."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from halocline.oawrs import BearingContact
from halocline.oawrs.contacts.contact import Contact
from halocline.oawrs.contacts.listing import list_contacts
from halocline_app.oawrs.pictures.making import MethodPicture
from halocline_app.shell.jobs import NewJob
from halocline_app.shell.value import Value

_MOST_LINES = 12


class ContactFinder:
    def __init__(self, new_job: NewJob) -> None:
        self.job = new_job("Finding contacts")
        self.found: Value[tuple[Contact, ...]] = Value(())
        self.chosen: Value[Contact | None] = Value(None)
        self._asked: tuple[object, ...] = ()
        self._sent: dict[str, BearingContact] = {}  # by the name of its sound
        self._heard: list[BearingContact] = []  # the latest last
        self._tolerance_deg = 1.0

    def forget(self) -> None:
        """Another recording is opening."""
        self.job.reset()
        self._asked, self._sent, self._heard = (), {}, []
        self._show(())

    def search(self, cbf: MethodPicture) -> None:
        recipe, stored = cbf.recipe, cbf.formed.stored
        asked = cbf.formed, recipe.contacts, recipe.level, recipe.map.side
        if asked == self._asked and not self.job.state.value.stale:
            return
        self._asked, self._tolerance_deg = asked, float(cbf.beams.width_deg(0.0)) / 2
        if stored is not None:
            self.job.reset()
            self._heard = [one for one in stored.bearing_tracks if one.lines_hz] + self._heard
            self._show(stored.contacts)
            return
        self._show(())  # rings from another ping would lie
        self.job.submit(
            lambda progress: list_contacts(cbf.beams, cbf.levels, recipe, cbf.track, progress),
            self._show,
        )

    def adopt(self, contacts: tuple[Contact, ...]) -> None:
        """A survey's point targets, in place of each ping's own."""
        self.job.reset()
        self._asked = ()
        self._show(contacts)

    def note_sent(self, name: str, contact: BearingContact) -> None:
        self._sent[name] = contact

    def hear(self, name: str, lines: Iterable[Mapping[str, Any]]) -> None:
        """The lofargram's lines for the sound of that name, as the rows of its result."""
        if (contact := self._sent.get(name)) is None:
            return
        standing = (
            line for line in lines if line["decision"] != "rejected" and line["frequency_hz"]
        )
        loudest = sorted(standing, key=lambda line: -(line["snr_db"] or 0))
        distinct = list(dict.fromkeys(round(line["frequency_hz"], 1) for line in loudest))
        self._heard.append(replace(contact, lines_hz=tuple(sorted(distinct[:_MOST_LINES]))))
        self._show(self.found.value)

    def _show(self, contacts: tuple[Contact, ...]) -> None:
        chosen = self.chosen.value
        self.found.set(tuple(map(self._with_lines, contacts)))
        self.chosen.set(
            next((c for c in self.found.value if chosen and key(c) == key(chosen)), None)
        )

    def _with_lines(self, contact: Contact) -> Contact:
        """Other settings give other ids, so a contact is known again by its path."""
        if isinstance(contact, BearingContact):
            for heard in reversed(self._heard):
                times_s = heard.times_s[:: max(1, len(heard.times_s) // 8)]
                off_deg = (contact.bearing_at(t) - heard.bearing_at(t) for t in times_s)
                if all(abs((off + 180) % 360 - 180) < self._tolerance_deg for off in off_deg):
                    return replace(contact, lines_hz=heard.lines_hz)
        return contact


def key(contact: Contact) -> tuple[int, str]:
    return contact.id, contact.side
