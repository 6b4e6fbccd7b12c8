"""Vessels that are heard together, and whose harmonics chance has laid on one comb."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from halocline.lofar.annotations.annotation import Annotation
from halocline.lofar.contacts.approach import fitted
from halocline.lofar.contacts.grouping import Group, belongs
from halocline.lofar.contacts.voices import Voice, unnumbered, voices_of
from halocline.lofar.detection.joining.families import with_families

_LEAVES = 5.0  # the log odds by which another passage must suit a line better than its own


def disentangled(groups: Sequence[Group], families: Iterator[int], cell_hz: float) -> list[Group]:
    """Each harmonic goes to the passage that it follows, and is numbered among that one's lines.

    `families` gives unused numbers.
    """
    passages = [group for group in groups if group.approach is not None]
    members: dict[Group, list[Annotation]] = {}
    for group in passages:
        if rivals := [other for other in passages if other is not group and _meet(group, other)]:
            members.setdefault(group, [])
            for line in (line for voice in group.voices for line in voice.lines):
                members.setdefault(_owner(line, group, rivals), []).append(line)
    parted = [group for group in groups if group not in members]
    for group, lines in members.items():
        if lines and group.approach is not None:
            voices = voices_of(_numbered(lines, families, cell_hz))
            parted.append(Group(voices, fitted(voices, group.approach)))
    return parted


def _meet(one: Group, other: Group) -> bool:
    return any(a.meets(b) for a in one.voices for b in other.voices)


def _owner(line: Annotation, own: Group, rivals: Sequence[Group]) -> Group:
    if not line.harmonic:
        return own
    alone = Voice((line,))
    odds = {
        group: belongs(alone, group.approach) + _LEAVES * (group is own)
        for group in (own, *rivals)
        if group.approach is not None
    }
    return max(odds, key=odds.__getitem__)


def _numbered(
    lines: Sequence[Annotation], families: Iterator[int], cell_hz: float
) -> list[Annotation]:
    tracks = with_families([unnumbered(line).as_track() for line in lines], cell_hz)
    names = {old: next(families) for old in sorted({t.family for t in tracks if t.family})}
    return [
        replace(
            line,
            family=track.family and names[track.family],
            harmonic=track.harmonic,
            fundamental_hz=track.fundamental_hz,
        )
        for line, track in zip(lines, tracks, strict=True)
    ]
