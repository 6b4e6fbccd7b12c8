"""From lines to contacts."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.annotations.annotation import Annotation, Decision, id_of
from halocline.lofar.contacts.contact import Contact
from halocline.lofar.contacts.figures import measured, with_modulation
from halocline.lofar.contacts.grouping import grouped, passage_of
from halocline.lofar.contacts.modulation import demon
from halocline.lofar.contacts.rivals import disentangled
from halocline.lofar.contacts.voices import unnumbered, voices_of
from halocline.progress import Progress, portion, silent
from halocline.settings import Settings, setting

_DEMON_S, _SHORTEST_DEMON_S = 64.0, 8.0
_KNOWN_HZ, _KNOWN_SHARE = 0.1, 0.001  # how near a line stays to a known one: the greater of these


@dataclass(frozen=True, kw_only=True)
class ContactSettings(Settings, key="contacts"):
    """How lines are gathered into contacts.

    Examples
    --------
    >>> lofar.ContactSettings(ignore_hz=(50, 150)).ignore_hz
    (50.0, 150.0)
    """

    ignore_hz: tuple[float, ...] = setting(
        (),
        label="Known lines",
        help="The frequencies of self-noise, such as the mains or a pump. Steady lines there are "
        "ignored, in every recording.",
        low=0,
    )
    sound_speed_mps: float = setting(
        1500.0,
        help="Turns a Doppler shift into a contact's speed and range.",
        low=100,
        high=10_000,
        advanced=True,
    )


def gather(
    lines: Sequence[Annotation],
    recording: SoundRecording,
    settings: ContactSettings,
    progress: Progress = silent,
    *,
    cell_hz: float,
) -> tuple[list[Annotation], list[Contact]]:
    """The same lines, each with its contact if it has one; and the contacts, in order of time."""
    families = count(1 + max((line.family or 0 for line in lines), default=0))
    lines = [sorted_out(line, settings.ignore_hz) for line in lines]
    contacts, placed = list[Contact](), dict[str, Annotation]()
    for channel in sorted({line.channel for line in lines}):
        voices = voices_of(line for line in lines if line.stands and line.channel == channel)
        for group in disentangled(grouped(voices, portion(progress, 0, 0.7)), families, cell_hz):
            lone = len(group.voices) == 1 and len(group.voices[0].harmonics) < 2
            if lone and group.approach is None:
                continue
            members = {line.id: line for voice in group.voices for line in voice.lines}
            contact = measured(group.voices, group.approach, settings.sound_speed_mps)
            contacts.append(replace(contact, id=id_of(*sorted(members))))
            placed |= {id_: replace(m, contact=contacts[-1].id) for id_, m in members.items()}
    contacts.sort(key=lambda contact: (contact.middle_s, contact.channel))
    for number, contact in enumerate(contacts):
        progress(0.7 + 0.3 * number / len(contacts))
        contacts[number] = _listened_to(contact, recording, contacts)
    return _without_strays(
        [placed.get(line.id) or replace(line, contact=None) for line in lines]
    ), contacts


def measure_contact(
    lines: Sequence[Annotation],
    recording: SoundRecording,
    settings: ContactSettings,
    others: Sequence[Contact] = (),
) -> Contact:
    """The figures of lines that an analyst holds to be one source."""
    voices = voices_of(lines)
    contact = measured(voices, passage_of(voices), settings.sound_speed_mps)
    return _listened_to(contact, recording, [contact, *others])


def is_known(line: Annotation, known_hz: Sequence[float]) -> bool:
    """A vessel's line that only crosses a known one is not taken for it."""
    if not (known_hz and line.is_line):
        return False
    nearest_hz = min(known_hz, key=lambda each_hz: abs(each_hz - line.frequency_hz))
    reach_hz = max(_KNOWN_HZ, _KNOWN_SHARE * nearest_hz)
    if abs(line.frequency_hz - nearest_hz) > reach_hz:
        return False
    return bool(np.mean(np.abs(line.frequencies_hz - nearest_hz) <= 2 * reach_hz) >= 0.8)


def sorted_out(line: Annotation, known_hz: Sequence[float]) -> Annotation:
    """The line, marked as ignored if it is a known one that nobody has judged."""
    if line.decision not in ("", "ignored"):
        return line
    decision: Decision = "ignored" if is_known(line, known_hz) else ""
    return line if decision == line.decision else replace(line, decision=decision)


def _without_strays(lines: list[Annotation]) -> list[Annotation]:
    """A line that was parted from all the rest of its family is no harmonic of it."""
    kin = Counter((line.family, line.channel, line.contact) for line in lines)
    return [
        unnumbered(line)
        if line.stands
        and line.family is not None
        and kin[line.family, line.channel, line.contact] == 1
        else line
        for line in lines
    ]


def _listened_to(contact: Contact, recording: SoundRecording, every: Sequence[Contact]) -> Contact:
    middle_s = contact.middle_s
    start_s = max(contact.start_s, middle_s - _DEMON_S / 2)
    end_s = min(contact.end_s, start_s + _DEMON_S)
    if end_s - start_s < _SHORTEST_DEMON_S or (contact.fundamental_hz or contact.closest_s) is None:
        return contact
    sounding = [c for c in every if c.start_s < end_s and c.end_s > start_s]
    alone = sum(each.channel == contact.channel for each in sounding) == 1
    with suppress(InputError):  # a slow recording holds no cavitation
        heard = demon(recording, span_s=(start_s, end_s), channel=contact.channel)
        return with_modulation(contact, heard, alone=alone)
    return contact
