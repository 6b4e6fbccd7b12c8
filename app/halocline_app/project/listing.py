"""A project's work as flat records, for `halocline export` and the window's list."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from halocline.errors import InputError
from halocline.io.identity import KnownFile
from halocline.io.writing.output import provenance, refuse_overwriting, write_csv, write_json
from halocline.results.protection import check_output
from halocline_app.domains import DOMAINS
from halocline_app.project import format_1
from halocline_app.project.contents import Project, Work
from halocline_app.project.marks import Values
from halocline_app.project.shelf import lost

_FIRST_COLUMNS = ("id", "tab", "recording", "file", "file_state", "kind")


def file_state(file: KnownFile) -> str:
    """Empty if the file is where it was."""
    if not file.path.exists():
        return "missing"
    return "" if file.is_at(file.path) else "replaced"


def mark_rows(work: Work) -> list[Values]:
    try:
        return list(DOMAINS[work.tab].work.rows(work.marks, work.settings))
    except InputError as error:
        raise InputError(f"The settings of {work.source.name} are not sound. {error}") from error


def write_work(project: Project, path: Path) -> tuple[int, list[str]]:
    """Write a CSV or JSON table. Returns its number of rows, and a sentence on each omission."""
    project = format_1.upgraded_where_possible(project, scenes=True)
    named = (value for work in project.work for g in work.settings.values() for value in g.values())
    refuse_overwriting(path, [Path(value) for value in named if isinstance(value, str) and value])
    check_output(path, (".csv", ".json"))
    rows = list(project_rows(project))
    if path.suffix.lower() == ".json":
        write_json(path, {**provenance(), "rows": rows})
    else:
        header = list(dict.fromkeys([*_FIRST_COLUMNS, *(name for row in rows for name in row)]))
        write_csv(path, header, ([row.get(name) for name in header] for row in rows))
    unplaced = [
        f"{work.source.name} cannot be read, so its marks from format 1 are listed as they were "
        "stored: uncalibrated, with times from the start of the whole recording."
        for work in project.work
        if work.format_1
    ]
    return len(rows), [*project.problems, *unplaced]


def project_rows(project: Project) -> Iterator[dict[str, Any]]:
    """One for each mark, and for each verdict on a whole recording."""
    state_of = cache(file_state)
    for work in project.work:
        recording = "; ".join(map(str, work.source.paths)) or work.source.name
        whole = next(map(state_of, lost(work)), "")
        about = {"tab": work.tab, "recording": recording}
        verdicts = [{"kind": "recording", "decision": work.verdict}] if work.verdict else []
        for count, told in enumerate([*verdicts, *format_1.stored_rows(work)]):
            yield {
                "id": f"{work.id}-{count}",
                **about,
                "file": "",
                "file_state": whole or "found",
                **told,
            }
        for mark, row in zip(work.marks, mark_rows(work), strict=True):
            file, state = (mark.file.path, state_of(mark.file)) if mark.file else ("", whole)
            yield {"id": mark.id, **about, "file": str(file), "file_state": state or "found", **row}
