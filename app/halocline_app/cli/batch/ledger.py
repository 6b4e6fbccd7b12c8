"""Which result belongs to which recording of a batch, and whether it is still current."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock

from halocline.errors import InputError
from halocline.io.identity import code_identity, file_identity, whole_digest
from halocline.io.writing.output import plain, provenance_columns, write_csv
from halocline.results.loading import stored_header
from halocline_app.cli.batch.records import RECORDS_FOLDER, SUMMARY, Record, read_records
from halocline_app.cli.order import Order
from halocline_app.project import SUFFIX


@dataclass(frozen=True)
class Assignment:
    input: Path
    output: Path
    fingerprint: str  # of the input and its side files, the settings, the code and the weights
    whole: Path | None = None  # for the window, where `output` holds only a part of the result

    def digest(self) -> str:
        """Of the results as they now are; empty if one is missing."""
        paths = [self.output, *filter(None, [self.whole])]
        return " ".join(map(whole_digest, paths)) if all(p.is_file() for p in paths) else ""


@dataclass(frozen=True)
class Outcome:
    summary: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    details: str = ""  # a traceback, if the fault is ours
    digest: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)


class Ledger:
    """Each result has its own small record, so that a kill at any moment costs one file at most.

    Names are booked, and the summary is written, under a lock: batches may share a folder.
    """

    def __init__(self, folder: Path, order: Order, suffix: str) -> None:
        self.damaged: list[Path] = []
        self._folder, self._order, self._suffix = folder.resolve(), order, suffix
        if (self._folder / SUMMARY).exists() and not (self._folder / RECORDS_FOLDER).is_dir():
            raise InputError(f"{folder} has a {SUMMARY} that no batch wrote. Choose another.")
        self._lock = FileLock(self._folder / RECORDS_FOLDER / "lock")
        self._records: dict[str, Record] = {}
        self._outputs_in = cache(_outputs_in)
        self._neighbours: dict[Path, dict[str, list[Path]]] = {}

    def wrote(self, path: Path) -> bool:
        """Whether it is a result or a record of a batch, or a folder that holds nothing else."""
        if RECORDS_FOLDER in path.parts or path.name in self._outputs_in(path.parent):
            return True
        return bool(self._outputs_in(path)) and all(map(self.wrote, path.iterdir()))

    def book(self, inputs: Sequence[Path]) -> list[Assignment]:
        """Give each input the name of its result, and return the tasks that are still to do."""
        fingerprints = dict(zip(inputs, self._fingerprints(inputs), strict=True))
        (self._folder / RECORDS_FOLDER).mkdir(parents=True, exist_ok=True)
        with self._lock:
            self._records, self.damaged = read_records(self._folder)
            tasks = [self._task(*each, fingerprints[each[0]]) for each in self._names(inputs)]
            for path in self.damaged:
                path.unlink()
            tasks = [task for task in tasks if not self._is_done(task)]
            for task in tasks:
                self.record(task, Outcome(error="Not run yet."))
        return tasks

    def record(self, task: Assignment, outcome: Outcome) -> None:
        Record(
            input=str(task.input),
            output=task.output.name,
            job=self._order.command.name,
            whole=task.whole.relative_to(self._folder).as_posix() if task.whole else "",
            fingerprint=task.fingerprint,
            output_digest=outcome.digest,
            summary=outcome.summary,
            error=outcome.error,
            provenance=outcome.provenance or provenance_columns(*self._order.settings()),
        ).write(self._folder)

    def write_summary(self) -> Path:
        """One row for every recording that has been run into this folder."""
        with self._lock:
            records = sorted(read_records(self._folder)[0].values(), key=lambda r: r.input)
            columns = list(dict.fromkeys(name for record in records for name in record.summary))
            made_by = list(provenance_columns())
            rows = (
                [
                    *(r.input, "" if r.error else r.output, r.error),
                    *map(r.summary.get, columns),
                    *map(r.provenance.get, made_by),
                ]
                for r in records
            )
            header = ["input", "result", "error", *columns, *made_by]
            write_csv(self._folder / SUMMARY, header, rows)
        return self._folder / SUMMARY

    def _names(self, inputs: Sequence[Path]) -> Iterator[tuple[Path, str]]:
        formats, job = self._order.command.job.result.formats(), self._order.command.name
        wanted, booked = formats.for_path(Path(f"a{self._suffix}")).suffixes, {}
        for name, record in self._records.items():
            alike = record.job in (job, "") and name.endswith(self._suffix)
            if alike and formats.for_path(Path(name)).suffixes == wanted:
                booked[record.input] = name
        for path in self.damaged:  # a whole result says itself what it was made from
            with suppress(LookupError, OSError, TypeError):
                header = stored_header(self._folder / path.stem) or {}
                if header["job"] == job and path.stem.endswith(self._suffix):
                    booked.setdefault(header["origin"]["paths"][0], path.stem)
        present = (path.name for path in self._folder.iterdir())
        taken = {name.casefold() for name in (SUMMARY, *present, *self._records)}
        for path in inputs:
            name = booked.get(str(path)) or _free_name(path.stem, self._suffix, taken)
            taken.add(name.casefold())
            yield path, name

    def _task(self, path: Path, name: str, fingerprint: str) -> Assignment:
        formats = self._order.command.job.result.formats()
        if formats.for_path(Path(name)) is formats.default:
            return Assignment(path, self._folder / name, fingerprint)
        whole = self._folder / RECORDS_FOLDER / "whole" / f"{name}{formats.default.suffixes[0]}"
        whole.parent.mkdir(exist_ok=True)
        return Assignment(path, self._folder / name, fingerprint, whole)

    def _is_done(self, task: Assignment) -> bool:
        record = self._records.get(task.output.name)
        if record is None or record.error or record.fingerprint != task.fingerprint:
            return False
        return task.digest() == record.output_digest

    def _fingerprints(self, inputs: Sequence[Path]) -> Iterator[str]:
        order = self._order
        reading = [(source.options, source.overrides) for source in (order.typed, order.tab.source)]
        settings = [group.values() for group in order.settings()]
        corrections = order.tab.settings.get(order.command.domain.setup.key)
        common = [code_identity(), reading, settings, corrections, _stamps(order.named_files())]
        for path in inputs:
            own = [
                (work.settings, work.source.options, work.source.overrides)
                for work in order.works
                if work.source.missing or any(_related(path, p) for p in work.source.paths)
            ]
            text = json.dumps(plain([common, own, _stamps(self._read_for(path))]), sort_keys=True)
            yield sha256(text.encode()).hexdigest()

    def _read_for(self, path: Path) -> list[Path]:
        """All that a folder holds; or a file with its namesakes, such as a recorder's log."""
        if path.is_dir():
            found = path.rglob("[!.]*")
            return [p for p in sorted(found) if not (self.wrote(p) or _is_project(p))]
        if path.parent not in self._neighbours:
            by_stem = self._neighbours[path.parent] = defaultdict(list)
            for other in sorted(path.parent.glob("*")):
                if not (self.wrote(other) or _is_project(other)):
                    for stem in _stems(other):
                        by_stem[stem].append(other)
        return self._neighbours[path.parent].get(path.stem.casefold(), [path])


def _outputs_in(folder: Path) -> set[str]:
    if not (records := folder / RECORDS_FOLDER).is_dir():
        return set()
    return {SUMMARY, *(path.stem for path in records.glob("*.json"))}


def _stems(path: Path) -> list[str]:
    """Of a.b.log.xml: a, a.b and a.b.log."""
    parts = path.name.casefold().split(".")
    return [".".join(parts[:count]) for count in range(1, max(len(parts), 2))]


def _is_project(path: Path) -> bool:
    return path.suffix == SUFFIX or f"{SUFFIX}-results" in (path.suffix, path.parent.suffix)


def _related(path: Path, other: Path) -> bool:
    return path.is_relative_to(other := other.resolve()) or other.is_relative_to(path)


def _free_name(stem: str, suffix: str, taken: set[str]) -> str:
    name, number = stem + suffix, 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}{suffix}"
    return name


def _stamps(paths: Iterable[Path]) -> list[tuple[str, int, str]]:
    stamps = []
    for path in paths:
        with suppress(OSError):  # the task will say what is wrong with it
            if path.is_file():
                stamps.append((path.name, path.stat().st_mtime_ns, file_identity(path)))
    return stamps
