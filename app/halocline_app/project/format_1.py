"""Brings a project of format 1 up to date.

Format 1 stored settings under class names, one calibration for all recordings, and annotations by
their place on a timeline. The first step needs only the project; the second needs each recording.
"""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.recordings import Recording
from halocline.io.upgrading import level_drop_db
from halocline.io.writing.output import plain
from halocline_app.domains import DOMAINS
from halocline_app.project.contents import Groups, Project, Work
from halocline_app.project.marks import UNSOUND, Mark, Values
from halocline_app.project.places import sampled

_KEYS = {
    "ArraySetup": "array_setup",
    "BeamSettings": "beams",
    "Calibration": "calibration",
    "CameraSetup": "camera_setup",
    "ChannelSettings": "channels",
    "DecodeSettings": "decoding",
    "DemonSettings": "demon",
    "DetectionSettings": "detection",
    "EchoSettings": "echo",
    "Focusing": "focusing",
    "ImageViewSettings": "image_view",
    "KnownMessage": "known_message",
    "LevelSettings": "level",
    "LineSearch": "line_search",
    "ListeningSettings": "listening",
    "LofarView": "lofargram_view",
    "LofargramSettings": "lofargram",
    "MapSettings": "map",
    "MethodSettings": "method",
    "Mounting": "mounting",
    "PassiveSettings": "passive",
    "PatternSettings": "pattern",
    "PingSettings": "pings",
    "RigCorrections": "rig_corrections",
}
_PANES = {
    "oawrs": ("row_cut", "bearing_cut", "cbf", "deconvolved", "third"),
    "lofar": ("overview", "spectrum", "after", "before"),
    "optics": ("views", "refocused", "trace", "score", "energy", "focus", "roc"),
}
_NAMING_FILES = ("calibration_curve", "calibration", "replica", "weights")
_Object = dict[str, Any]


@dataclass
class _Parts:
    tabs: _Object
    work: list[Any]


@dataclass
class _Paths:
    paths: list[str]
    relative_paths: list[str]


@dataclass(frozen=True)
class Upgraded:
    work: Work
    set_aside: tuple[Any, ...] = ()
    problems: tuple[str, ...] = ()


def set_aside_notice(what: str, error: Exception) -> str:
    cause = str(error).replace("`", "").replace("$.", "").rstrip(".")
    return f"{what} could not be read and was set aside ({cause}). The rest is sound."


def restated(stored: Mapping[str, Any]) -> _Object:
    """The same project in format 2's words. What makes no sense is left for its checks to find."""
    parts = msgspec.convert(stored, _Parts)
    tabs = {name: tab for name, tab in parts.tabs.items() if isinstance(tab, dict)}
    works = [work for work in parts.work if isinstance(work, dict)]
    for work in works:
        work["format_1"] = work.pop("content", None)
    near: dict[str, str] = {}
    for holder in (*tabs.values(), *works):
        with suppress(msgspec.ValidationError):
            paths = msgspec.convert(holder.get("source"), _Paths)
            near.update(zip(paths.paths, paths.relative_paths, strict=False))
    for name, tab in tabs.items():
        if name in _PANES and isinstance(views := tab.get("panes"), list):
            # The Lofargram's plots, if they had been opened, were listed before its pictures.
            views = views[-len(_PANES[name]) :]
            tab["panes"] = dict(zip(_PANES[name], views, strict=False))
        if name in DOMAINS and isinstance(tab.get("settings"), dict):
            groups = {_KEYS.get(group, group): values for group, values in tab["settings"].items()}
            near = dict(_named_files(groups, near)) | near
            own_keys = {group.key for group in DOMAINS[name].work.per_recording}
            own = {key: groups.pop(key) for key in own_keys & groups.keys()}
            tab["settings"] = groups
            works += _shared_out(name, tab.get("source"), own, works)
    works = [work | {"id": f"format-1-{count}"} for count, work in enumerate(works)]
    odd = [work for work in parts.work if not isinstance(work, dict)]
    return {**stored, "tabs": parts.tabs, "work": works + odd, "relative_paths": near}


def upgraded_where_possible(project: Project, *, scenes: bool = False) -> Project:
    """Upgrade the work on each recording that can be read, and with `scenes` on simulated ones."""
    steps = []
    for work in project.work:
        steps.append(Upgraded(work))
        if work.format_1 is not None and (work.source.paths or scenes):
            with suppress(InputError, OSError):
                steps[-1] = upgraded(work, DOMAINS[work.tab].recording_of(work.source))
    return replace(
        project,
        work=tuple(step.work for step in steps if not step.work.empty),
        set_aside=(*project.set_aside, *(item for step in steps for item in step.set_aside)),
        problems=(*project.problems, *(text for step in steps for text in step.problems)),
    )


def upgraded(work: Work, recording: Recording) -> Upgraded:
    domain, drop_db = DOMAINS[work.tab], _drop_db(work.source)
    marks: list[Mark] = []
    set_aside, problems = [], []
    for piece in _pieces(work.format_1 or {}):
        try:
            marks += domain.work.upgraded(piece, recording, -drop_db)
        except UNSOUND as error:
            set_aside.append(piece)
            problems.append(set_aside_notice("A mark", error))
    # Two windows that upgrade one project must agree on the names of its marks.
    marks = [replace(mark, id=f"{work.id}-{count}") for count, mark in enumerate(marks)]
    stated = getattr(recording, "setup", None)
    settings, saved = {}, recalibrated(work.settings, work.source)
    for group in domain.work.per_recording:
        values = saved.get(group.key, {})
        before = stated if group is domain.setup else group()
        unchanged = plain(before.values()) if before else {}
        if changed := {n: v for n, v in values.items() if unchanged.get(n, ...) != v}:
            settings[group.key] = changed
    files = sampled(recording.paths)
    done = replace(work, files=files, settings=settings, marks=tuple(marks), format_1=None)
    return Upgraded(done, tuple(set_aside), tuple(dict.fromkeys(problems)))


def stored_rows(work: Work) -> Iterator[Values]:
    """The plain values of marks that cannot be upgraded yet. A line's path is left out."""
    for piece in _pieces(work.format_1 or {}):
        ((kind, (item,)),) = piece.items()
        values = item.items() if isinstance(item, dict) else ()
        shown = {n: v for n, v in values if n not in ("times_s", "frequencies_hz", "notes")}
        yield {"kind": kind.removesuffix("s"), **shown}


def recalibrated(settings: Groups, source: Origin) -> Groups:
    """Integers that format 1 left as counts now read lower, which a calibration must make up."""
    drop_db, groups = _drop_db(source), dict(settings)
    sound, array = groups.get("calibration", {}), groups.get("level", {})
    calibrated = sound.get("sensitivity_db") is not None or sound.get("calibration_curve")
    if drop_db and calibrated and isinstance(gain_db := sound.get("gain_db", 0), int | float):
        groups["calibration"] = {**sound, "gain_db": gain_db - drop_db}
    if drop_db and isinstance(full_scale_db := array.get("full_scale_db"), int | float):
        groups["level"] = {**array, "full_scale_db": full_scale_db + drop_db}
    return groups


def _drop_db(source: Origin) -> float:
    return level_drop_db(source.paths, source.kind or "sound", source.options)


def _pieces(content: Values) -> Iterator[Values]:
    """Each annotation or shape by itself, so that a bad one costs no other."""
    for key, items in content.items():
        yield from ({key: [item]} for item in (items if isinstance(items, list) else [items]))


def _shared_out(tab: str, source: Any, own: _Object, works: list[_Object]) -> list[_Object]:
    """Give a tab's calibration and corrections to their recordings. Returns any work to add."""
    theirs = [work for work in works if work.get("tab") == tab]
    for work in theirs:
        is_open = work.get("source") == source
        work["settings"] = own if is_open else {k: v for k, v in own.items() if k == "calibration"}
    if any(work.get("source") == source for work in theirs):
        return []
    return [{"tab": tab, "source": source, "settings": own, "format_1": {}}]


def _named_files(groups: _Object, near: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Format 1 placed only recordings relative to the project. Other files go by way of one."""
    values = [g.get(name) for g in groups.values() if isinstance(g, dict) for name in _NAMING_FILES]
    named = [item for value in values for item in (value if isinstance(value, list) else [value])]
    for recording, to_recording in list(near.items())[:1]:
        for path in (item for item in named if item and isinstance(item, str)):
            start, end = (text.replace("\\", "/") for text in (recording, path))
            yield path, posixpath.join(to_recording, posixpath.relpath(end, start))
