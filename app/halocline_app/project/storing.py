"""The project file. Loading checks it, keeps what is sound and says what is not."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from halocline import __version__
from halocline.errors import InputError
from halocline.io.identity import KnownFile
from halocline.io.origin import Origin
from halocline.io.writing.output import atomic_path, plain
from halocline.results.protection import PROJECT_FORMAT, PROJECT_SUFFIX
from halocline_app.domains import DOMAINS
from halocline_app.project import format_1
from halocline_app.project.contents import Project, TabState, Work
from halocline_app.project.marks import UNSOUND, Mark
from halocline_app.project.places import Places, relative

SUFFIX = PROJECT_SUFFIX
PROJECT_VERSION = 2
_LARGEST_BYTES = 500_000_000

_Object = dict[str, Any]
_Pair = tuple[float, float]


@dataclass
class _Source:
    paths: list[str]
    kind: Literal["array", "sound", "cameras"] | None = None
    options: _Object = field(default_factory=dict)
    overrides: _Object = field(default_factory=dict)
    simulation: _Object | None = None


@dataclass(kw_only=True)
class _Holder:
    source: _Source
    files: list[int] = field(default_factory=list)
    settings: _Object = field(default_factory=dict)


@dataclass(kw_only=True)
class _Tab(_Holder):
    panes: _Object = field(default_factory=dict)
    position: _Object = field(default_factory=dict)


@dataclass(kw_only=True)
class _Work(_Holder):
    id: str
    tab: str
    verdict: str = ""
    format_1: _Object | None = None


@dataclass
class _Mark:
    work: str
    id: str
    values: _Object
    file: int | None = None


@dataclass
class _File:
    path: str
    identity: str


@dataclass
class _Pane:
    range: tuple[_Pair, _Pair] | None = None
    levels: _Pair | None = None


@dataclass(kw_only=True)
class _Stored:
    """The parts are checked one by one, so that a bad one costs only itself."""

    current_tab: Any = None
    tabs: _Object
    work: list[Any]
    files: list[Any] = field(default_factory=list)
    relative_paths: dict[str, str] = field(default_factory=dict)
    batch: str | None = None
    ancestors: tuple[str, ...] = ()
    copy_of: _File | None = None
    set_aside: list[Any] = field(default_factory=list)
    marks: list[Any] = field(default_factory=list)


def save_project(project: Project, path: Path) -> None:
    files: dict[KnownFile, int] = {}

    def number(file: KnownFile | None) -> int | None:
        return None if file is None else files.setdefault(file, len(files))

    def record(holder: TabState | Work, *names: str) -> _Object:
        source = {name: getattr(holder.source, name) for name in _Source.__annotations__}
        common = {"source": source, "files": list(map(number, holder.files))}
        return {name: getattr(holder, name) for name in (*names, "settings")} | common

    marks = [(work.id, mark, number(mark.file)) for work in project.work for mark in work.marks]
    body = plain(
        {
            "current_tab": project.current_tab,
            "tabs": {name: record(tab, "panes", "position") for name, tab in project.tabs.items()},
            "work": [record(work, "id", "tab", "verdict", "format_1") for work in project.work],
            "files": [vars(file) for file in files],
            "batch": project.batch,
        }
    )
    folder = path.absolute().parent
    stored = {
        "format": PROJECT_FORMAT,
        "format_version": PROJECT_VERSION,
        "halocline_version": __version__,
        **body,
        "relative_paths": {text: relative(Path(text), folder) for text in _absolute_paths(body)},
        "ancestors": project.ancestors,
        "copy_of": project.copy_of and plain(vars(project.copy_of)),
        "set_aside": plain(project.set_aside),
    }
    # Each mark has a line of its own, whose text is made once however often it is saved.
    lines = (
        f'{"," * bool(count)}\n  {{"work": {json.dumps(work_id)}, '
        f'"file": {"null" if file is None else file}, {mark.as_json}}}'
        for count, (work_id, mark, file) in enumerate(marks)
    )
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8") as text:
        text.write(json.dumps(stored, indent=1).removesuffix("\n}") + ',\n "marks": [')
        text.writelines(lines)
        text.write("\n ]\n}\n")


def load_project(path: Path) -> Project:
    damaged = InputError(f"{path} is not a whole Halocline project. Choose a *{SUFFIX} file.")
    if path.stat().st_size > _LARGEST_BYTES:
        raise damaged
    try:
        stored = json.loads(path.read_bytes())
    except (RecursionError, ValueError) as error:
        raise damaged from error
    if not isinstance(stored, dict) or stored.get("format") != PROJECT_FORMAT:
        raise damaged
    version = stored.get("format_version")
    if isinstance(version, int) and version > PROJECT_VERSION:
        raise InputError(
            f"{path} is in project format {version}, from Halocline "
            f"{stored.get('halocline_version')}. This one reads format {PROJECT_VERSION}: upgrade."
        )
    try:
        parts = msgspec.convert(format_1.restated(stored) if version == 1 else stored, _Stored)
    except msgspec.ValidationError as error:
        raise damaged from error
    return format_1.upgraded_where_possible(_Checker(parts, path.absolute().parent).project())


class _Checker:
    def __init__(self, stored: _Stored, folder: Path) -> None:
        self._stored, self._places = stored, Places(stored.relative_paths, folder)
        self._set_aside = list(stored.set_aside)
        self._problems: list[str] = []
        self._files: dict[int, KnownFile] = {}

    def project(self) -> Project:
        stored, tabs, works = self._stored, {}, {}
        for name, item in stored.tabs.items():
            with self._checking(f"The tab {name}", item):
                tabs[name] = self._tab(name, msgspec.convert(item, _Tab))
        for item in stored.work:
            with self._checking("The work on one recording", item):
                work = self._work(msgspec.convert(item, _Work))
                works[work.id] = work
        marks: dict[str, list[Mark]] = {work_id: [] for work_id in works}
        for item in stored.marks:
            with self._checking("A mark", item):
                mark = msgspec.convert(item, _Mark)
                if mark.work not in works:
                    raise InputError("its recording is not listed")
                marks[mark.work].append(self._mark(mark, works[mark.work].tab))
        known_tab = isinstance(stored.current_tab, str) and stored.current_tab in DOMAINS
        copy_of = stored.copy_of
        return Project(
            current_tab=stored.current_tab if known_tab else next(iter(tabs or DOMAINS)),
            tabs=tabs,
            work=tuple(replace(work, marks=tuple(marks[work.id])) for work in works.values()),
            batch=self._places.path(stored.batch) if stored.batch else None,
            set_aside=tuple(self._set_aside),
            problems=tuple(dict.fromkeys(self._problems)),
            ancestors=stored.ancestors,
            copy_of=KnownFile(Path(copy_of.path), copy_of.identity) if copy_of else None,
        )

    @contextmanager
    def _checking(self, what: str, item: Any) -> Iterator[None]:
        try:
            yield
        except UNSOUND as error:
            self._set_aside.append(item)
            self._problems.append(format_1.set_aside_notice(what, error))

    def _tab(self, name: str, tab: _Tab) -> TabState:
        panes = {}
        for title, pane in tab.panes.items():
            with self._checking("A picture's zoom", pane):
                view = vars(msgspec.convert(pane, _Pane))
                panes[title] = plain({key: value for key, value in view.items() if value})
        return TabState(**self._holder(name, tab), panes=panes, position=tab.position)

    def _work(self, work: _Work) -> Work:
        own: _Object = {name: getattr(work, name) for name in _Work.__annotations__}
        return Work(**self._holder(work.tab, work), **own)

    def _holder(self, tab: str, holder: _Holder) -> _Object:
        if tab not in DOMAINS:
            raise InputError(f"there is no tab called {tab}")
        files, source = tuple(map(self._file, holder.files)), holder.source
        scene, settings = source.simulation, {}
        if scene is not None:  # a later release may have added settings, and so changed its name
            scene = plain(DOMAINS[tab].simulator.settings.from_values(scene).values())
        for key, values in holder.settings.items():
            with self._checking(f"The group of settings {key}", values):
                settings[key] = self._places.in_values(msgspec.convert(values, _Object))
        origin = Origin(
            paths=tuple(self._places.path(path, files) for path in source.paths),
            kind=source.kind,
            options=self._places.in_values(source.options),
            overrides=self._places.in_values(source.overrides),
            simulation=scene,
        )
        return {"source": origin, "files": files, "settings": settings}

    def _mark(self, mark: _Mark, tab: str) -> Mark:
        values = DOMAINS[tab].work.checked(mark.values)
        if unknown := sorted(mark.values.keys() - values.keys()):
            self._set_aside.append({"id": mark.id} | {key: mark.values[key] for key in unknown})
            self._problems.append(f"A mark's unknown entry was set aside: {', '.join(unknown)}.")
        file = None if mark.file is None else self._file(mark.file)
        return Mark(id=mark.id, values=values, file=file)

    def _file(self, number: int) -> KnownFile:
        if number not in self._files:
            if not 0 <= number < len(self._stored.files):
                raise InputError("its file is not listed")
            file = msgspec.convert(self._stored.files[number], _File)
            self._files[number] = self._places.file(file.path, file.identity)
        return self._files[number]


def _absolute_paths(value: Any) -> Iterator[str]:
    """Those of recordings, and of the files that settings name, such as a calibration curve."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _absolute_paths(item)
    elif isinstance(value, str) and "\0" not in value and Path(value).is_absolute():
        yield value
