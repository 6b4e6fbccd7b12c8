"""What a batch leaves in its folder about each recording. The window reads it too."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from halocline.io.writing.output import write_json

SUMMARY, RECORDS_FOLDER = "summary.csv", ".batch"


@dataclass(frozen=True, kw_only=True)
class Record:
    input: str
    output: str  # its name in the folder
    job: str = ""
    whole: str = ""  # where the whole result is, from the folder, if `output` holds only a part
    fingerprint: str = ""  # of all that made the result
    output_digest: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        write_json(folder / RECORDS_FOLDER / f"{self.output}.json", asdict(self))


def batch_folder(path: Path) -> Path | None:
    """The batch that `path` is the folder or the summary of, unless it lies among its inputs."""
    if path.name == SUMMARY:
        return path.parent if (path.parent / RECORDS_FOLDER).is_dir() else None
    if not (path / RECORDS_FOLDER).is_dir():
        return None
    folder, inputs = path.resolve(), (Path(r.input) for r in read_records(path)[0].values())
    return None if any(each.is_relative_to(folder) for each in inputs) else path


def read_records(folder: Path) -> tuple[dict[str, Record], list[Path]]:
    """The records by their result's name, and the files of those that are damaged."""
    records, damaged = {}, []
    for path in sorted((folder / RECORDS_FOLDER).glob("*.json")):
        if ".partial." in path.name and path.name.startswith("."):
            continue
        try:
            record = msgspec.convert(json.loads(path.read_bytes()), Record)
        except (OSError, RecursionError, ValueError):  # any fault of its text or its values
            record = None
        if record is not None and record.output == path.stem:
            records[record.output] = record
        else:
            damaged.append(path)
    return records, damaged
