"""The analyst's changes to lines, and how they are laid over what a search found."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.lofar.annotations.anchors import Item
from halocline.lofar.annotations.annotation import Annotation, new_id, no_points
from halocline.lofar.contacts.contact import Contact
from halocline.lofar.contacts.loudness import line_levels_dbfs

_FOLLOWED_SHARE = 0.9  # of a line, for annotations to stand for it
_SAME_LINE_WIDTHS = 2.0


def overlaid(
    found: Iterable[Item], kept: Iterable[Item], *, tolerance_hz: float
) -> tuple[list[Annotation], list[Contact]]:
    """The kept items, and what was found that none of them stands for, in order of time.

    So a decision outlives the search on which it was made. When a later search finds more lines of
    a contact that was kept, they join it.
    """
    items = {each.id: each for each in kept}
    fresh = [each for each in found if each.id not in items]
    lines = [each for each in fresh if isinstance(each, Annotation)]
    known = stand_ins(lines, [*items.values()], tolerance_hz=tolerance_hz)
    votes = Counter((line.contact, known[line.id].contact) for line in lines if line.id in known)
    homes = {new: old for (new, old), _ in reversed(votes.most_common()) if new and old in items}
    for each in fresh:
        if isinstance(each, Annotation) and each.contact in homes and each.contact not in items:
            each = replace(each, contact=homes[each.contact])
        if each.id not in known:
            items[each.id] = each
    marks = [each for each in items.values() if isinstance(each, Annotation)]
    peopled = {each.contact for each in marks}
    contacts = [each for each in items.values() if isinstance(each, Contact) and each.id in peopled]
    marks.sort(key=lambda each: (each.start_s, each.low_hz))
    return marks, sorted(contacts, key=lambda each: (each.middle_s, each.channel))


def stand_ins(
    detected: Sequence[Annotation], kept: Sequence[Item], *, tolerance_hz: float
) -> dict[str, Annotation]:
    """For each detected line that kept lines follow, by its id, the one that follows it most."""
    lines = [each for each in kept if isinstance(each, Annotation) and each.is_line]
    if not (lines and detected):
        return {}
    lines.sort(key=lambda line: line.start_s)
    boxes = np.array([(a.low_hz, a.high_hz, a.start_s, a.end_s, a.channel) for a in lines])
    reached_s, known = np.maximum.accumulate(boxes[:, 3]), {}
    for line in (each for each in detected if each.is_line):
        first, stop = reached_s.searchsorted(line.start_s), boxes[:, 2].searchsorted(line.end_s)
        low_hz, high_hz, _, end_s, channel = boxes[first:stop].T
        near = (low_hz <= line.high_hz) & (high_hz >= line.low_hz) & (channel == line.channel)
        others = [lines[first + k] for k in np.flatnonzero(near & (end_s > line.start_s))]
        followed = [_apart_hz(line, other) <= tolerance_hz for other in others]
        if others and np.any(followed, axis=0).mean() >= _FOLLOWED_SHARE:
            known[line.id] = others[int(np.sum(followed, axis=1).argmax())]
    return known


def merged(lines: Sequence[Annotation]) -> Annotation:
    """One line that keeps the id of the longest. Where two overlap, the stronger gives the path."""
    for one, other in combinations(lines, 2):
        apart_hz = _apart_hz(one, other)
        shared_hz = apart_hz[np.isfinite(apart_hz)]
        widest_hz = _SAME_LINE_WIDTHS * max(_width_hz(one), _width_hz(other))
        if one.channel != other.channel or (shared_hz.size and np.median(shared_hz) > widest_hz):
            raise InputError(
                f"The lines at {one.frequency_hz:.2f} and {other.frequency_hz:.2f} Hz sound side "
                "by side, so they are not one track. Group them as a contact instead."
            )
    points, taken = [], list[Annotation]()
    for line in sorted(lines, key=lambda line: line.snr_db or 0, reverse=True):
        free = np.ones(len(line.times_s), bool)
        for other in taken:
            free &= (line.times_s < other.start_s) | (line.times_s > other.end_s)
        path = (line.times_s, line.frequencies_hz, line_levels_dbfs(line, line.times_s))
        points.append(np.array(path)[:, free])
        taken.append(line)
    joined = np.concatenate(points, axis=1)
    longest = max(lines, key=lambda line: line.end_s - line.start_s)
    whole = replace(
        longest,
        label="; ".join(dict.fromkeys(line.label for line in lines if line.label)),
        notes={name: text for line in (*lines, longest) for name, text in line.notes.items()},
        contact=longest.contact or next((line.contact for line in lines if line.contact), None),
        score=max((line.score for line in lines if line.score is not None), default=None),
    )
    span_s = min(line.start_s for line in lines), max(line.end_s for line in lines)
    return _along(whole, span_s, *joined[:, joined[0].argsort()])


def split(line: Annotation, times_s: Sequence[float]) -> list[Annotation]:
    """The parts between the times that fall on the line. The longest keeps its id."""
    edges_s = [line.start_s]
    for time_s in sorted(times_s):
        if (line.times_s >= time_s).any() and _within(line, edges_s[-1], time_s).any():
            edges_s.append(time_s)
    parts = []
    for start_s, end_s in zip(edges_s, [*edges_s[1:], np.inf], strict=True):
        inside = _within(line, start_s, end_s)
        levels_dbfs = line.levels_dbfs[inside] if len(line.levels_dbfs) else no_points()
        span_s = start_s, min(end_s, line.end_s)
        parts.append(
            _along(line, span_s, line.times_s[inside], line.frequencies_hz[inside], levels_dbfs)
        )
    longest = max(parts, key=lambda part: part.end_s - part.start_s)
    return [part if part is longest else replace(part, id=new_id()) for part in parts]


def _within(line: Annotation, start_s: float, end_s: float) -> np.ndarray:
    return (line.times_s >= start_s) & (line.times_s < end_s)


def _apart_hz(line: Annotation, other: Annotation) -> Float64s:
    """At each point of the first line; infinite where the other does not sound."""
    other_hz = np.interp(line.times_s, other.times_s, other.frequencies_hz)
    during = (line.times_s >= other.start_s) & (line.times_s <= other.end_s)
    return np.where(during, np.abs(other_hz - line.frequencies_hz), np.inf)


def _width_hz(line: Annotation) -> float:
    return max(2 * (line.high_hz - float(line.frequencies_hz.max())), 0)


def _along(
    line: Annotation,
    span_s: tuple[float, float],
    times_s: Float64s,
    frequencies_hz: Float64s,
    levels_dbfs: Float64s,
) -> Annotation:
    """The line on another path. Its SNR moves with its level, as if the noise were steady."""
    margin_hz, change_db = _width_hz(line) / 2, 0.0
    if np.isfinite(levels_dbfs).any():
        change_db = _mean_db(levels_dbfs) - _mean_db(line_levels_dbfs(line, line.times_s))
    else:
        levels_dbfs = no_points()
    moved = replace(
        line,
        start_s=float(span_s[0]),
        end_s=float(span_s[1]),
        low_hz=max(float(frequencies_hz.min()) - margin_hz, 0),
        high_hz=float(frequencies_hz.max()) + margin_hz,
        times_s=times_s,
        frequencies_hz=frequencies_hz,
        levels_dbfs=levels_dbfs,
        snr_db=None if line.snr_db is None else line.snr_db + change_db,
        level_dbfs=None if line.level_dbfs is None else line.level_dbfs + change_db,
    )
    return replace(moved, drift_hz_per_s=moved.as_track().drift_hz_per_s)


def _mean_db(levels_db: Float64s) -> float:
    heard_db = levels_db[np.isfinite(levels_db)]
    return float(10 * np.log10(np.mean(10 ** (heard_db / 10)))) if heard_db.size else np.nan
