"""An output may replace an earlier output, but never a recording or a project."""

import re
from collections.abc import Collection
from pathlib import Path

from halocline.errors import InputError
from halocline.io.readers.folders import ends_of, is_our_export
from halocline.io.readers.formats import file_format
from halocline.results.loading import stored_header

PROJECT_FORMAT, PROJECT_SUFFIX = "halocline project", ".halocline"
_PROJECT = re.compile(rb'\W*\{.*"format":\s*"%b"' % PROJECT_FORMAT.encode(), re.DOTALL)


def check_output(path: Path, suffixes: Collection[str] = ()) -> None:
    """Raise InputError if `path` must not or cannot be written. Call it before the work."""
    if path.is_file():
        if path.suffix.lower() == PROJECT_SUFFIX or _PROJECT.match(ends_of(path)):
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
        return not is_our_export(path)
    try:
        return stored_header(path) is None
    except OSError:  # damaged, or still being recorded
        return True


def _or(words: Collection[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} or {last}" if first else last
