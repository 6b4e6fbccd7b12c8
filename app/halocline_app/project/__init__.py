"""The project file: where the recordings are, the settings, the view and the user's work."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from halocline import __version__
from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.writing.output import write_json
from halocline_app.domains import DOMAINS

SUFFIX = ".halocline"
PROJECT_VERSION = 1
_FORMAT = "halocline project"
_LARGEST_BYTES = 500_000_000


@dataclass(frozen=True, kw_only=True)
class TabState:
    source: Origin
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by group
    panes: tuple[Mapping[str, Any], ...] = ()
    position: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Work:
    """The annotations and decisions made on one recording, which need not be open."""

    tab: str
    source: Origin
    content: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Project:
    current_tab: str = "oawrs"
    tabs: Mapping[str, TabState] = field(default_factory=dict)
    work: tuple[Work, ...] = ()

    def with_sources(self, change: Callable[[Origin], Origin]) -> Self:
        tabs = {name: replace(tab, source=change(tab.source)) for name, tab in self.tabs.items()}
        work = tuple(replace(item, source=change(item.source)) for item in self.work)
        return replace(self, tabs=tabs, work=work)


def save_project(project: Project, path: Path) -> None:
    stored = asdict(project)
    for holder in (*stored["tabs"].values(), *stored["work"]):
        paths = holder["source"]["paths"]
        holder["source"]["relative_paths"] = [_relative(each, path.parent) for each in paths]
    header = {
        "format": _FORMAT,
        "format_version": PROJECT_VERSION,
        "halocline_version": __version__,
    }
    write_json(path, header | stored)


def load_project(path: Path) -> Project:
    damaged = InputError(f"{path} is not a whole Halocline project. Choose a *{SUFFIX} file.")
    if path.stat().st_size > _LARGEST_BYTES:
        raise damaged
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != _FORMAT:
            raise damaged
        if stored["format_version"] <= PROJECT_VERSION:
            return _project(stored, path.absolute().parent)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise damaged from error
    raise InputError(
        f"{path} is in project format {stored['format_version']}, from Halocline "
        f"{stored.get('halocline_version')}. This one reads format {PROJECT_VERSION}: upgrade."
    )


def _project(stored: Mapping[str, Any], folder: Path) -> Project:
    tabs = {
        DOMAINS[name].name: TabState(
            source=_source(tab["source"], folder),
            settings={group: dict(values) for group, values in tab["settings"].items()},
            panes=tuple(map(dict, tab["panes"])),
            position=dict(tab["position"]),
        )
        for name, tab in stored["tabs"].items()
    }
    work = tuple(
        Work(
            tab=DOMAINS[item["tab"]].name,
            source=_source(item["source"], folder),
            content=dict(item["content"]),
        )
        for item in stored["work"]
    )
    return Project(current_tab=DOMAINS[stored["current_tab"]].name, tabs=tabs, work=work)


def _source(stored: Mapping[str, Any], folder: Path) -> Origin:
    paths = []
    for absolute, relative in zip(stored["paths"], stored["relative_paths"], strict=True):
        # The second place finds recordings that were moved along with the project.
        places = [Path(absolute), Path(os.path.normpath(folder / relative))]
        paths.append(next((place for place in places if place.exists()), places[0]))
    return Origin(
        paths=tuple(paths),
        kind=stored["kind"],
        options=dict(stored["options"]),
        overrides=dict(stored["overrides"]),
        simulation=None if stored["simulation"] is None else dict(stored["simulation"]),
    )


def _relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # Windows has no relative path to another drive
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()
