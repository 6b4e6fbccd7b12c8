"""An output may replace an earlier output, but never a recording or a project."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

from halocline.errors import InputError
from halocline.io.readers.formats import file_format
from halocline.results.loading import stored_header

PROJECT_FORMAT, PROJECT_SUFFIX = "halocline project", ".halocline"
_END_BYTES = 65_536
# Each sound, picture and video that we export has its provenance in its metadata, which lies at
# one end of the file. In a PNG that text is compressed, and only its keyword shows.
_OUR_EXPORT = re.compile(rb"halocline_version|(?:tEXt|zTXt|iTXt)halocline\0")
_PROJECT = re.compile(rb'\W*\{.*"format":\s*"%b"' % PROJECT_FORMAT.encode(), re.DOTALL)


def check_output(path: Path, suffixes: Collection[str] = ()) -> None:
    """Raise InputError if `path` must not or cannot be written. Call it before the work."""
    if path.is_file():
        if path.suffix.lower() == PROJECT_SUFFIX or _PROJECT.match(_ends(path)):
            raise InputError(f"{path} is a project and is never overwritten. Choose another name.")
        refuse_recording(path)
    if suffixes and not path.name.lower().endswith(tuple(suffixes)):
        raise InputError(f"{path.name} names no format of this output. End it in {_or(suffixes)}.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it or choose another.")


def refuse_recording(path: Path) -> None:
    if is_recording(path):
        raise InputError(f"{path} is a recording and is never overwritten. Choose another name.")


def is_recording(path: Path) -> bool:
    """Whether it is in a format that we read, and is not one of our results or exports."""
    if not path.is_file() or not path.stat().st_size or (found := file_format(path)) is None:
        return False
    if found != "container":
        return not _OUR_EXPORT.search(_ends(path))
    try:
        return stored_header(path) is None
    except (OSError, json.JSONDecodeError):  # damaged, or still being recorded
        return True


def _ends(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(_END_BYTES)
        file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, len(head)))
        return head + file.read()


def _or(words: Collection[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} or {last}" if first else last
