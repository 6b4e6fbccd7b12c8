"""Makes one line, and one contact, of the parts that a cut between two pieces divided."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halocline.lofar.annotations.annotation import Annotation
from halocline.lofar.contacts.contact import FIGURES, Contact

_REACH_S = 10.0  # how near to the cut each part must come
_END_POINTS = 3


def stitched(
    lines: Sequence[Annotation],
    contacts: Sequence[Contact],
    cuts_s: Sequence[float],
    tolerance_hz: float,
) -> tuple[list[Annotation], list[Contact]]:
    """Lines that meet at a cut are joined. So are the two contacts that share most of them."""
    ending: dict[int, list[Annotation]] = {}
    starting: dict[int, list[Annotation]] = {}
    for sides, name in ((ending, "end_s"), (starting, "start_s")):
        times_s = np.array([getattr(line, name) for line in lines])
        for line, time_s, cut in zip(
            lines, times_s, np.searchsorted(cuts_s, times_s - _REACH_S), strict=True
        ):
            if cut < len(cuts_s) and cuts_s[cut] - time_s <= _REACH_S:
                sides.setdefault(int(cut), []).append(line)

    first_of: dict[str, str] = {}  # the id of the line or contact that each one continues
    for cut in sorted(ending.keys() & starting.keys()):
        before = [line for line in ending[cut] if line.start_s < cuts_s[cut] - _REACH_S]
        after = [line for line in starting[cut] if line.end_s > cuts_s[cut] + _REACH_S]
        pairs = _meeting(before, after, tolerance_hz)
        shared = [(a.contact, b.contact) for a, b in pairs if a.contact and b.contact]
        by_count = sorted(shared, key=shared.count, reverse=True)
        for earlier, later in _one_to_one([(a.id, b.id) for a, b in pairs] + by_count):
            first_of[later] = first_of.get(earlier, earlier)

    line_parts: dict[str, list[Annotation]] = {}
    for line in sorted(lines, key=lambda line: line.start_s):
        line_parts.setdefault(first_of.get(line.id, line.id), []).append(line)
    whole_lines = [_whole_line(parts, first_of) for parts in line_parts.values()]
    contact_parts: dict[str, list[Contact]] = {}
    for contact in sorted(contacts, key=lambda contact: contact.start_s):
        contact_parts.setdefault(first_of.get(contact.id, contact.id), []).append(contact)
    named = {line.contact for line in whole_lines}
    return whole_lines, [_whole_contact(p) for name, p in contact_parts.items() if name in named]


def _meeting(
    before: Sequence[Annotation], after: Sequence[Annotation], tolerance_hz: float
) -> list[tuple[Annotation, Annotation]]:
    """The pairs whose ends lie within the tolerance, the nearest first."""
    ends_hz = [np.median(line.frequencies_hz[-_END_POINTS:]) for line in before]
    starts_hz = [np.median(line.frequencies_hz[:_END_POINTS]) for line in after]
    misses_hz = np.abs(np.subtract.outer(ends_hz, starts_hz))
    near = sorted(np.argwhere(misses_hz <= tolerance_hz).tolist(), key=lambda at: misses_hz[*at])
    return [(before[a], after[b]) for a, b in near if before[a].channel == after[b].channel]


def _one_to_one(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    kept: list[tuple[str, str]] = []
    for pair in pairs:
        if not any(pair[0] == other[0] or pair[1] == other[1] for other in kept):
            kept.append(pair)
    return kept


def _whole_line(parts: Sequence[Annotation], first_of: dict[str, str]) -> Annotation:
    longest = max(parts, key=lambda part: part.end_s - part.start_s)
    contact = longest.contact and first_of.get(longest.contact, longest.contact)
    if len(parts) == 1:
        return longest if contact == longest.contact else replace(longest, contact=contact)
    path = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("times_s", "frequencies_hz", "levels_dbfs")
    }
    if len(path["levels_dbfs"]) != len(path["times_s"]):
        path["levels_dbfs"] = np.empty(0)
    lasting_s = [part.end_s - part.start_s for part in parts]

    def mean_db(name: str) -> float:
        powers = 10 ** (np.array([getattr(part, name) for part in parts], float) / 10)
        return float(10 * np.log10(np.average(powers, weights=lasting_s)))

    whole = replace(
        longest,
        id=parts[0].id,
        contact=contact,
        start_s=parts[0].start_s,
        end_s=parts[-1].end_s,
        low_hz=min(part.low_hz for part in parts),
        high_hz=max(part.high_hz for part in parts),
        score=max(part.score or 0 for part in parts),
        snr_db=mean_db("snr_db"),
        level_dbfs=mean_db("level_dbfs"),
        times_s=path["times_s"],
        frequencies_hz=path["frequencies_hz"],
        levels_dbfs=path["levels_dbfs"],
    )
    return replace(whole, drift_hz_per_s=whole.as_track().drift_hz_per_s)


def _whole_contact(parts: Sequence[Contact]) -> Contact:
    """Its figures are all those of one part, since they were fitted together."""
    if len(parts) == 1:
        return parts[0]
    best = max(parts, key=lambda p: (sum(getattr(p, n) is not None for n in FIGURES), p.score or 0))
    return replace(
        best,
        id=parts[0].id,
        start_s=parts[0].start_s,
        end_s=parts[-1].end_s,
        score=max(part.score or 0 for part in parts),
        times_s=np.concatenate([part.times_s for part in parts]),
        levels_dbfs=np.concatenate([part.levels_dbfs for part in parts]),
    )
