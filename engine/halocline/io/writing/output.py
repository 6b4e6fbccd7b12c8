"""Rules for everything that the product writes: whole or not at all, and never over an input."""

import csv
import json
import math
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from halocline import __version__
from halocline.errors import InputError
from halocline.settings import Settings

FORMAT_VERSION = 1
_BEING_WRITTEN: set[Path] = set()


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    """Raise InputError if `output` is one of `inputs`, under any name or link."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input and is never overwritten. Choose another name.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` once it is whole."""
    path = Path(path).resolve()  # write through a link instead of replacing it
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it or choose another.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Choose another name.")
    scratch = path.with_name(f".{path.stem[:40]}.{secrets.token_hex(4)}.partial{path.suffix}")
    _BEING_WRITTEN.add(scratch)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
        _BEING_WRITTEN.discard(scratch)


def abandon_writing() -> None:
    """Remove what is half written, just before a process ends without waiting for its threads."""
    for scratch in tuple(_BEING_WRITTEN):
        with suppress(OSError):
            scratch.unlink()


def provenance(*settings: Settings) -> dict[str, Any]:
    """The versions, and the settings that made a result."""
    values = {name: value for group in settings for name, value in group.values().items()}
    return {"format_version": FORMAT_VERSION, "halocline_version": __version__, "settings": values}


def attributes(*settings: Settings) -> dict[str, Any]:
    """`provenance` as flat HDF5 attributes. Unset values are left out."""
    record = provenance(*settings)
    flat = record.pop("settings") | record
    return {name: value for name, value in flat.items() if value is not None}


def provenance_columns(*settings: Settings) -> dict[str, Any]:
    """`provenance` as three cells of a table's row, with the settings as JSON text."""
    record = provenance(*settings)
    return record | {"settings": json.dumps(plain(record["settings"]), ensure_ascii=False)}


def plain(value: Any) -> Any:
    """`value` in JSON's own types. JSON has no NaN or infinity, so those become None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(plain(content), indent=1) + "\n", encoding="utf-8")


def as_text(cell: Any) -> Any:
    """Mark text that a spreadsheet would run as a formula, with the apostrophe that they use."""
    runs = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if runs else cell


def write_csv(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    settings: Sequence[Settings] = (),
) -> None:
    """With `settings`, every row ends in `provenance_columns`: a comment would break readers."""
    record = provenance_columns(*settings) if settings else {}
    # The byte-order mark makes Excel read UTF-8.
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*map(as_text, header), *record])
        writer.writerows([*map(as_text, plain(row)), *record.values()] for row in rows)
