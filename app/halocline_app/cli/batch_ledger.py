"""Which result belongs to which recording of a batch, and whether it is still current."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from halocline.errors import InputError
from halocline.io.writing.output import plain, provenance, provenance_columns, write_csv, write_json
from halocline.settings import files_named
from halocline_app.cli.order import Order

SUMMARY = "summary.csv"


@dataclass(frozen=True)
class Task:
    input: Path
    output: Path
    fingerprint: str  # of the input, the settings and the program's version


@dataclass(frozen=True)
class Outcome:
    summary: dict[str, Any] = field(default_factory=dict)
    error: str = ""


class Ledger:
    """Each result has its own small record, so that a kill at any moment costs one file at most."""

    def __init__(self, folder: Path, order: Order, inputs: Sequence[Path]) -> None:
        self._folder = folder.resolve()
        self._provenance = provenance_columns(*order.settings)
        self._records_folder = self._folder / ".batch"
        self._records_folder.mkdir(parents=True, exist_ok=True)
        stored = (json.loads(path.read_bytes()) for path in self._records_folder.glob("[!.]*.json"))
        self._records = {record["output"]: record for record in stored}
        if not self._records and (self._folder / SUMMARY).exists():
            raise InputError(f"{folder} has a {SUMMARY} that no batch wrote. Choose another.")
        mappings = [(source.options, source.overrides) for source in (order.typed, order.saved)]
        stamp = [provenance(*order.settings), mappings, _stamps(files_named(*order.settings))]
        suffix = order.command.job.default_suffix
        names = {r["input"]: name for name, r in self._records.items() if name.endswith(suffix)}
        taken = {path.name.casefold() for path in self._folder.iterdir()}
        taken |= {name.casefold() for name in self._records}
        self._tasks = []
        for path in inputs:
            name = names.get(str(path)) or _free_name(path.stem, suffix, taken)
            taken.add(name.casefold())
            text = json.dumps(plain([stamp, _stamps([path])]), sort_keys=True)
            self._tasks.append(
                Task(path, self._folder / name, hashlib.sha256(text.encode()).hexdigest())
            )

    def outstanding(self) -> list[Task]:
        """The tasks still to do. Their names are booked now, so that a second run finds them."""
        tasks = [task for task in self._tasks if not self._is_done(task)]
        for task in tasks:
            self.record(task, Outcome(error="Not run yet."))
        return tasks

    def record(self, task: Task, outcome: Outcome) -> None:
        name = task.output.name
        record = {"input": str(task.input), "output": name, "fingerprint": task.fingerprint}
        self._records[name] = record | asdict(outcome) | {"provenance": self._provenance}
        write_json(self._records_folder / f"{name}.json", self._records[name])

    def write_summary(self) -> Path:
        """One row for every recording that has been run into this folder."""
        records = sorted(self._records.values(), key=lambda record: record["input"])
        columns = list(dict.fromkeys(name for record in records for name in record["summary"]))
        rows = (
            [
                r["input"],
                "" if r["error"] else r["output"],
                r["error"],
                *map(r["summary"].get, columns),
                *map(r.get("provenance", {}).get, self._provenance),
            ]
            for r in records
        )
        header = ["input", "result", "error", *columns, *self._provenance]
        write_csv(self._folder / SUMMARY, header, rows)
        return self._folder / SUMMARY

    def _is_done(self, task: Task) -> bool:
        record = self._records.get(task.output.name, {})
        current = record.get("fingerprint") == task.fingerprint and not record["error"]
        return current and task.output.exists()


def _free_name(stem: str, suffix: str, taken: set[str]) -> str:
    name, number = stem + suffix, 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}{suffix}"
    return name


def _stamps(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    files = [
        file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
    ]
    return [
        (file.name, file.stat().st_size, file.stat().st_mtime_ns)
        for file in files
        if file.is_file()
    ]
