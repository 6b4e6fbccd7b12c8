"""Makes one report of the pieces', and one line or contact of what a cut between them divided."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from halocline.lofar.annotations.anchors import Moved, retimed
from halocline.lofar.annotations.annotation import Annotation, id_of
from halocline.lofar.contacts.contact import Contact
from halocline.lofar.contacts.gathering import measure_contact
from halocline.lofar.report import Report

_REACH_S = 10.0  # how near to the cut each part must come
_END_POINTS = 3


class SearchedPiece(NamedTuple):
    found: Report  # in the piece's own time
    start_s: float
    end_s: float
    key: bytes  # goes into its ids, since two pieces may find lines that are alike in all else


def joined(frame: Report, parts: Sequence[SearchedPiece]) -> Report:
    """The parts on the timeline of `frame`, which also gives the result its settings."""
    lines, contacts, families = [], [], 0
    for found, start_s, _, key in parts:
        later = partial(np.add, start_s)
        for line in found.annotations:
            family = None if line.family is None else line.family + families
            contact = line.contact and id_of(key, line.contact)
            own = replace(line, id=id_of(key, line.id), family=family, contact=contact)
            lines.append(retimed(own, later))
        contacts += [retimed(replace(c, id=id_of(key, c.id)), later) for c in found.contacts]
        families += 1 + max((line.family or 0 for line in found.annotations), default=-1)
    detections = [part.found.detection for part in parts if part.found.detection]
    best = max(detections, key=lambda each: each.score)
    cuts_s = [after.start_s for before, after in pairwise(parts) if before.end_s == after.start_s]
    first_of = _continuations(lines, cuts_s, best.resolution_hz)
    lines = [_whole_line(each, first_of) for each in _grouped(lines, first_of).values()]
    members: dict[str | None, list[Annotation]] = {}
    for line in lines:
        members.setdefault(line.contact, []).append(line)

    def whole_contact(name: str, halves: Sequence[Contact]) -> Contact:
        """One that a cut divided is measured again, from its whole lines."""
        if len(halves) == 1:
            return halves[0]
        others = [each for each in contacts if each not in halves]
        measured = measure_contact(members[name], frame.recording, frame.contact_settings, others)
        return replace(measured, id=name)

    alphas = [each.alpha for each in detections if np.isfinite(each.alpha)]
    detection = replace(
        best,
        tracks=tuple(line.as_track() for line in lines),
        analysed_s=sum(part.end_s - part.start_s for part in parts),
        alpha=float(np.median(alphas)) if alphas else np.nan,
    )
    wholes = [whole_contact(*c) for c in _grouped(contacts, first_of).items() if c[0] in members]
    return replace(frame, detection=detection, annotations=lines, contacts=wholes)


def _grouped(items: Sequence[Moved], first_of: dict[str, str]) -> dict[str, list[Moved]]:
    groups: dict[str, list[Moved]] = {}
    for item in sorted(items, key=lambda item: item.start_s):
        groups.setdefault(first_of.get(item.id, item.id), []).append(item)
    return groups


def _continuations(
    lines: Sequence[Annotation], cuts_s: Sequence[float], tolerance_hz: float
) -> dict[str, str]:
    """The id of the line or contact that each one continues.

    Lines that meet at a cut are joined. So are the two contacts that share the most of them.
    """
    ending: dict[int, list[Annotation]] = {}
    starting: dict[int, list[Annotation]] = {}
    for sides, name in ((ending, "end_s"), (starting, "start_s")):
        times_s = np.array([getattr(line, name) for line in lines])
        for line, time_s, cut in zip(
            lines, times_s, np.searchsorted(cuts_s, times_s - _REACH_S), strict=True
        ):
            if cut < len(cuts_s) and cuts_s[cut] - time_s <= _REACH_S:
                sides.setdefault(int(cut), []).append(line)

    first_of: dict[str, str] = {}
    for cut in sorted(ending.keys() & starting.keys()):
        before = [line for line in ending[cut] if line.start_s < cuts_s[cut] - _REACH_S]
        after = [line for line in starting[cut] if line.end_s > cuts_s[cut] + _REACH_S]
        pairs = _meeting(before, after, tolerance_hz)
        shared = [(a.contact, b.contact) for a, b in pairs if a.contact and b.contact]
        by_count = sorted(shared, key=shared.count, reverse=True)
        for earlier, later in _one_to_one([(a.id, b.id) for a, b in pairs] + by_count):
            first_of[later] = first_of.get(earlier, earlier)
    return first_of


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
