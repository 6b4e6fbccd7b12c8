"""The work on every recording of a project, and which of it belongs on the one that is open."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from halocline.io.identity import KnownFile
from halocline.io.origin import Origin
from halocline.io.recordings import Recording
from halocline.io.writing.output import plain
from halocline_app.project import format_1
from halocline_app.project.contents import Groups, Project, Work
from halocline_app.project.marks import Mark
from halocline_app.project.merging import folded, united
from halocline_app.project.places import Finder, sampled


@dataclass(kw_only=True)
class Loan:
    """The work that belongs on an open recording.

    A file may be opened alone or with its folder, so its marks may come from the work on another
    recording. They go back there, and so keep the calibration under which they were made.
    """

    own: Work  # the recording's own, which is not on the shelf while it is empty
    marks: tuple[Mark, ...]
    settings: Groups
    homes: dict[str, str]  # the id of each mark's work
    lenders: dict[str, Work]  # the other work that bears on this recording
    parts: set[str]  # those of the lenders whose files all lie in this recording
    superseded: Groups  # the settings of another file that was once at this path
    notices: list[str]


class Shelf:
    def __init__(self, project: Project) -> None:
        self.replace_all(project)

    def replace_all(self, project: Project) -> None:
        self.works: dict[str, Work] = {work.id: work for work in project.work}
        self.set_aside = project.set_aside

    def delete(self, ids: Collection[str]) -> None:
        """Delete these marks, and all of the work on these recordings."""
        for work in list(self.works.values()):
            self._store(replace(work, marks=tuple(m for m in work.marks if m.id not in ids)))
        self.works = {key: work for key, work in self.works.items() if key not in ids}

    def lend(self, tab: str, source: Origin, recording: Recording) -> Loan:
        """Gather what belongs on this recording, and note where its files are now."""
        finder = Finder(recording.paths)
        notices: list[str] = []
        owned: list[Work] = []
        lent: list[Work] = []
        for work in self._candidates(tab, source):
            if work.format_1 is not None and work.source.identity == source.identity:
                step = format_1.upgraded(work, recording)
                work, self.set_aside = step.work, self.set_aside + step.set_aside
                notices += step.problems
            is_own = _is_about(work, source, finder)
            work = self.works[work.id] = _followed(work, finder)
            (owned if is_own else lent).append(work)
        own = Work(tab=tab, source=source, files=sampled(recording.paths))
        notices += _read_otherwise([*owned, *lent], source, finder)
        notices += _replaced([*owned, *lent], lent, source, finder)
        if owned:
            own = replace(folded(*owned), source=source, files=own.files)
            for work in owned:
                del self.works[work.id]
            self._store(own)

        homes: dict[str, str] = {}
        marks: list[Mark] = []
        settings, lenders = own.settings, {}
        for work in (own, *lent):
            files = {file for file in _marked(work) if _lies_in(file, finder)}
            here = [m for m in work.marks if (m.file in files if m.file else work is own)]
            marks += (mark for mark in here if mark.id not in homes)
            homes = dict.fromkeys((mark.id for mark in here), work.id) | homes
            if work is own or not (here or (work.settings and _overlaps(work, finder))):
                continue
            settings, lenders[work.id] = settings or work.settings, work
            if here and plain(work.settings) != plain(settings):
                notices.append(
                    f"{_counted(len(here))} made on {work.source.name}, whose calibration or "
                    "corrections differ. Here they are shown with this recording's."
                )
        earlier = (work.settings for work in lent if work.source.identity == source.identity)
        return Loan(
            own=own,
            marks=tuple(marks),
            settings=settings,
            homes=homes,
            lenders=lenders,
            parts={w.id for w in lenders.values() if all(_lies_in(f, finder) for f in w.files)},
            superseded=next(earlier, {}),
            notices=notices,
        )

    def take_back(self, loan: Loan, marks: Sequence[Mark], settings: Groups, verdict: str) -> None:
        """Bring the shelf, and the loan, up to date with the open recording's work."""
        own, held = loan.own, tuple(marks)
        resettled = plain(settings) != plain(loan.settings)
        if held == loan.marks and not resettled and verdict == own.verdict:
            return
        homes = set(loan.homes.values())
        if resettled:
            self._take_over(loan)
        sorted_out: dict[str, list[Mark]] = {work_id: [] for work_id in (own.id, *homes)}
        for mark in held:
            sorted_out[loan.homes.get(mark.id, own.id)].append(mark)
        before = {mark.id for mark in loan.marks}
        for work_id, returned in sorted_out.items():
            work = own if work_id == own.id else self.works.get(work_id, loan.lenders[work_id])
            work = replace(work, marks=(*(m for m in work.marks if m.id not in before), *returned))
            if work_id == own.id:
                # Settings that came with the recording, as from a result, are not yet work.
                is_work = resettled or work.marks or verdict or own.settings
                loan.own = work = replace(
                    work, settings=settings if is_work else {}, verdict=verdict
                )
            self._store(work)
        loan.marks, loan.settings = held, settings

    def look_ahead(self, recording: Recording) -> None:
        """Read, on any thread, the identities that `lend` will ask for."""
        finder = Finder(recording.paths)
        sampled(recording.paths)
        for work in list(self.works.values()):
            for file in {*work.files, *_marked(work)}:
                finder.find(file)

    def relink(self, old: Path, new: Path, *, despite_identity: bool = False) -> None:
        """What was at `old`, and is no longer, is at `new`."""

        def moved(file: KnownFile) -> KnownFile:
            if file.is_at(file.path):
                return file
            (path,) = Origin(paths=(file.path,)).relinked(old, new).paths
            forced = despite_identity and file.path == old
            return KnownFile.of(path) if forced else replace(file, path=path)

        for work in list(self.works.values()):
            places = {file: moved(file) for file in {*work.files, *_marked(work)}}
            moves = {file: place for file, place in places.items() if place != file}
            gone = work.source.missing or any(file.path in work.source.paths for file in moves)
            source = work.source.relinked(old, new) if gone else work.source
            self.works[work.id] = replace(_refiled(work, moves), source=source)
        project = Project(work=tuple(self.works.values()), set_aside=self.set_aside)
        self.replace_all(format_1.upgraded_where_possible(project))

    def _take_over(self, loan: Loan) -> None:
        """A new calibration holds for all marks on this sound, unless some had one of their own."""
        for work in loan.lenders.values():
            if not work.settings or plain(work.settings) == plain(loan.settings):
                loan.homes = {mark: home for mark, home in loan.homes.items() if home != work.id}
                if work.id in loan.parts and work.id in self.works:
                    self._store(replace(self.works[work.id], settings={}))

    def _candidates(self, tab: str, source: Origin) -> list[Work]:
        dataset = source.options.get("dataset")
        works = self.works.values()
        return [w for w in works if w.tab == tab and w.source.options.get("dataset") == dataset]

    def _store(self, work: Work) -> None:
        if work.empty:
            self.works.pop(work.id, None)
        else:
            self.works[work.id] = replace(work, marks=united(work.marks))


def lost(work: Work) -> dict[KnownFile, int]:
    """The files that are no longer where they were, each with the number of marks that need it."""
    counts = Counter(mark.file for mark in work.marks)
    files = {f: count for f, count in counts.items() if f and not f.is_at(f.path)}
    if not files and work.source.missing and (counts[None] or not work.marks):
        return {KnownFile(path, _identity_of(path, work)): 0 for path in work.source.missing[:1]}
    if counts[None] and work.files and not any(file.is_at(file.path) for file in work.files):
        files[work.files[0]] = counts[None]
    return files


def is_same_recording(files: Sequence[KnownFile], recording: Recording) -> bool:
    finder = Finder(recording.paths)
    return not files or any(finder.find(file, files) for file in files)


def _is_about(work: Work, source: Origin, finder: Finder) -> bool:
    """Whether this is the recording that the work was done on, in its old place or a new one."""
    found = any(finder.find(file, work.files) for file in work.files)
    if work.source.identity == source.identity:
        return found or not work.files
    inside = (f for f in work.files if any(map(f.path.is_relative_to, work.source.paths)))
    moved = not any(file.is_at(file.path) for file in inside)
    return found and moved and (len(work.files) > 1) == (len(finder.paths) > 1)


def _overlaps(work: Work, finder: Finder) -> bool:
    """Whether the recording is a part of the work's, or the other way round."""
    if any(finder.find(file, work.files) for file in work.files):
        return True
    folders = [path for path in work.source.paths if path.is_dir()]
    inside = any(path.is_relative_to(folder) for folder in folders for path in finder.paths)
    known = {file.path for file in work.files}  # and not found above, so replaced
    return inside and not known & finder.paths and any(f.is_at(f.path) for f in work.files)


def _followed(work: Work, finder: Finder) -> Work:
    """The same work, with each of its files that is in this recording under its present name."""
    known = {*_marked(work), *work.files}
    found = {file: finder.find(file, known) for file in known}
    moves = {f: replace(f, path=path) for f, path in found.items() if path and path != f.path}
    named = {file.path: moves[file].path for file in work.files if file in moves}
    paths = tuple(named.get(path, path) for path in work.source.paths)
    return replace(_refiled(work, moves), source=replace(work.source, paths=paths))


def _refiled(work: Work, moves: Mapping[KnownFile, KnownFile]) -> Work:
    if not moves:
        return work
    marks = (
        replace(m, file=moves[m.file]) if m.file and m.file in moves else m for m in work.marks
    )
    return replace(work, marks=tuple(marks), files=tuple(moves.get(f, f) for f in work.files))


def _marked(work: Work) -> set[KnownFile]:
    return {mark.file for mark in work.marks if mark.file}


def _lies_in(file: KnownFile, finder: Finder) -> bool:
    return file.path in finder.paths and file.is_at(file.path)


def _identity_of(path: Path, work: Work) -> str:
    return next((file.identity for file in work.files if file.path == path), "")


def _read_otherwise(works: Iterable[Work], source: Origin, finder: Finder) -> list[str]:
    notices = []
    for work in works:
        about = any(_lies_in(f, finder) for f in _marked(work)) or _is_about(work, source, finder)
        then, now = plain(work.source.overrides), plain(source.overrides)
        for name in sorted(then.keys() | now.keys()) if about and work.marks else ():
            if then.get(name) != now.get(name):
                told = (side.get(name, "the file's own") for side in (then, now))
                notices.append(
                    "The marks were made with {} as {}, which is now {}.".format(name, *told)
                )
    return notices


def _replaced(works: list[Work], lent: list[Work], source: Origin, finder: Finder) -> list[str]:
    names = {f.path.name for w in works for f in lost(w) if f.path in finder.paths}
    names |= {source.name for work in lent if work.source.identity == source.identity}
    return [
        f"{name} is not the file that the earlier work was done on, so that work is kept aside. "
        "See File > Work in this project."
        for name in sorted(names)
    ]


def _counted(marks: int) -> str:
    return "One mark was" if marks == 1 else f"{marks:,} marks were"
