"""Joins two bodies of work so that neither loses anything."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from halocline.io.writing.output import plain
from halocline_app.domains import DOMAINS
from halocline_app.project.contents import Groups, Project, TabState, Work
from halocline_app.project.marks import Mark, new_id

T = TypeVar("T")


def united(marks: Iterable[Mark]) -> tuple[Mark, ...]:
    """Each mark once. Of two different ones with one id, the second gets a new id."""
    held: dict[str, Mark] = {}
    for mark in marks:
        if (first := held.setdefault(mark.id, mark)) is not mark and not _same(first, mark):
            renamed = replace(mark, id=new_id())
            held[renamed.id] = renamed
    return tuple(held.values())


def folded(first: Work, *others: Work) -> Work:
    """Work on one recording that was known under several addresses. Later settings win."""
    for other in others:
        keys = {**first.settings, **other.settings}
        first = replace(
            first,
            marks=united([*first.marks, *other.marks]),
            settings={k: {**first.settings.get(k, {}), **other.settings.get(k, {})} for k in keys},
            verdict=other.verdict or first.verdict,
        )
    return first


class Merge:
    """`ours` and `theirs` were both made from `base`, in two windows.

    A change on one side is taken, and an edit beats a deletion. A mark that both sides changed is
    kept twice. Any other value that both changed stays ours, and is named in `conflicts`.
    """

    def __init__(self, base: Project, ours: Project, theirs: Project) -> None:
        self.conflicts: list[str] = []
        ours = _with_their_ids(ours, base, theirs)
        before, mine, others = ({w.id: w for w in side.work} for side in (base, ours, theirs))
        marks = self._marks(base, ours, theirs)
        works = []
        for work_id, work in (others | mine).items():
            blank = Work(tab=work.tab, source=work.source)
            sides = [side.get(work_id, blank) for side in (before, mine, others)]
            addresses = [(side.source, side.files, side.format_1) for side in sides]
            moved_by_them = addresses[1] == addresses[0] and work_id in others
            name = work.source.name
            works.append(
                replace(
                    sides[2] if moved_by_them else work,
                    marks=united(marks.get(work_id, ())),
                    settings=self._settings(name, *(side.settings for side in sides)),
                    verdict=self._chosen(f"the verdict on {name}", *(s.verdict for s in sides)),
                )
            )
        self.project = replace(
            ours,
            tabs={
                name: self._tab(name, base, ours, theirs) for name in {**theirs.tabs, **ours.tabs}
            },
            work=tuple(work for work in works if not work.empty),
            set_aside=(*ours.set_aside, *(x for x in theirs.set_aside if x not in ours.set_aside)),
        )

    def _tab(self, name: str, *sides: Project) -> TabState:
        """The view stays ours. Settings are merged while both windows show one recording."""
        before, mine, others = (side.tabs.get(name) for side in sides)
        if not (before and mine and others and mine.source.identity == others.source.identity):
            return next(tab for tab in (mine, others) if tab)
        own = {group.key for group in DOMAINS[name].work.per_recording}
        shared = (
            {key: values for key, values in tab.settings.items() if key not in own}
            for tab in (before, mine, others)
        )
        merged = self._settings(f"the {DOMAINS[name].title} tab", *shared)
        return replace(mine, settings={**mine.settings, **merged})

    def _marks(self, *sides: Project) -> dict[str, list[Mark]]:
        before, mine, others = (
            {mark.id: (work.id, mark) for work in side.work for mark in work.marks}
            for side in sides
        )
        merged: dict[str, list[Mark]] = {}
        for mark_id in mine | others:
            present = [side[mark_id] for side in (mine, others) if mark_id in side]
            old = before.get(mark_id)
            changed = [each for each in present if old is None or not _same(each[1], old[1])]
            untouched = present[:1] if len(present) == 2 else []
            for _, mark in changed or untouched:
                merged.setdefault(present[0][0], []).append(mark)
        return merged

    def _settings(self, recording: str, *sides: Groups) -> Groups:
        merged: dict[str, dict[str, Any]] = {}
        for key, name in dict.fromkeys((k, n) for side in sides for k in side for n in side[k]):
            values = (plain(side.get(key, {}).get(name, ...)) for side in sides)
            if (value := self._chosen(f"{name} of {recording}", *values)) is not ...:
                merged.setdefault(key, {})[name] = value
        return merged

    def _chosen(self, what: str, *sides: T) -> T:
        before, mine, others = sides
        if before not in (mine, others) and mine != others:
            self.conflicts.append(what)
        return others if mine == before else mine


def _with_their_ids(ours: Project, base: Project, theirs: Project) -> Project:
    """Both windows may have begun work on one recording, each under an id of its own."""

    def address(work: Work) -> object:
        return work.tab, work.source.identity, work.files

    old = {work.id for work in base.work}
    begun = {address(work): work.id for work in theirs.work if work.id not in old}
    works = (w if w.id in old else replace(w, id=begun.get(address(w), w.id)) for w in ours.work)
    return replace(ours, work=tuple(works))


def same_work(first: Iterable[Work], second: Iterable[Work]) -> bool:
    """Whether the user would lose nothing if one were replaced by the other."""

    def essentials(works: Iterable[Work]) -> Mapping[str, Any]:
        return {
            work.id: (len(work.marks), plain(work.settings), work.verdict, work.source.paths)
            for work in works
        }

    def marks(works: Iterable[Work]) -> Mapping[str, Mark]:
        return {mark.id: mark for work in works for mark in work.marks}

    if essentials(first) != essentials(second):
        return False
    held = marks(second)
    return all(_same(mark, held.get(mark_id)) for mark_id, mark in marks(first).items())


def _same(mark: Mark, other: Mark | None) -> bool:
    return mark is other or mark == other or (other is not None and _stored(mark) == _stored(other))


def _stored(mark: Mark) -> object:
    return mark.file, plain(mark.values)
