"""Tells which format a file is in, and which files of a folder make a recording."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from weakref import WeakValueDictionary

from halocline.errors import InputError
from halocline.io.faults import FileFault, naming
from halocline.io.limits import MAX_FILES, check_limit
from halocline.io.readers.containers import Container

SUFFIXES = {
    "container": (".h5", ".hdf5", ".hdf", ".he5", ".nc", ".nc4", ".mat"),
    "sound": (".wav", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".mp3", ".ogg", ".caf"),
    "miniseed": (".mseed", ".miniseed", ".msd", ".ms", ".ms3", ".mseed3"),
    "video": (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".mpg", ".wmv", ".mxf"),
    "image": (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp"),
}
_FORMAT_OF_SUFFIX = {suffix: name for name, own in SUFFIXES.items() for suffix in own}
_HDF5 = b"\x89HDF\r\n\x1a\n"
_HDF5_OFFSETS = (0, 512, 1024, 2048, 4096)  # a user block, such as MATLAB's, may come first
MINISEED_RECORD = re.compile(rb"[0-9 \0]{6}[DRQM][ \0]|MS\x03")
_SIGNATURES = {
    "sound": re.compile(rb"(RIFF|RIFX|RF64)....WAVE|fLaC|FORM....AIF", re.DOTALL),
    "miniseed": MINISEED_RECORD,
}
_IN_USE: WeakValueDictionary[tuple[Path, int, int, int], Container] = WeakValueDictionary()


def file_format(path: Path) -> str | None:
    """Return a key of `SUFFIXES`. Content decides: miniSEED often has no suffix."""
    head = _head(path)
    if _is_hdf5(head) or head.startswith(b"MATLAB"):
        return "container"
    by_content = (name for name, signature in _SIGNATURES.items() if signature.match(head))
    return next(by_content, _FORMAT_OF_SUFFIX.get(path.suffix.lower()))


def open_container(path: Path) -> Container:
    """An unchanged file that is still in use, as in the import dialog, is not parsed again."""
    head = _head(path)
    status = path.stat()
    key = (path, status.st_ino, status.st_mtime_ns, status.st_size)
    container = _IN_USE[key] = _IN_USE.get(key) or _new_container(path, head)
    return container


def _new_container(path: Path, head: bytes) -> Container:
    is_matlab = head.startswith(b"MATLAB")
    with naming(path):
        if _is_hdf5(head):
            from halocline.io.readers.hdf5 import Hdf5Container

            return Hdf5Container(path, is_matlab=is_matlab)
        if head[124:128] in (b"\0\1IM", b"\1\0MI"):
            from halocline.io.readers.matlab import MatlabContainer

            return MatlabContainer(path)
        if head.startswith(b"CDF"):
            raise InputError("It is netCDF-3. Convert it with nccopy -k nc4.")
        raise InputError(
            "It is damaged, or neither HDF5, netCDF-4 nor MATLAB v5 or later. "
            "Copy it again from its source."
        )


def folder_contents(folder: Path) -> tuple[dict[str, list[Path]], list[Path]]:
    """Return a folder's recordings by format, and its sub-folders, in natural order."""
    with naming(folder):
        entries = list(islice(folder.iterdir(), MAX_FILES + 1))
        check_limit(len(entries), MAX_FILES, "or more files")
    files: dict[str, list[Path]] = {}
    folders = []
    for entry in in_natural_order(e for e in entries if not e.name.startswith(".")):
        suffix = entry.suffix.lower()
        if entry.is_dir():
            folders.append(entry)
        elif name := _FORMAT_OF_SUFFIX.get(suffix) or _format_by_content(entry):
            files.setdefault(name, []).append(entry)
    return files, folders


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sort numbers by value, so that 5_8 comes before 11_5."""

    def key(path: Path) -> list[str | int]:
        parts = re.split(r"([0-9]+)", str(path).casefold())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)]

    return sorted(paths, key=key)


def _format_by_content(path: Path) -> str | None:
    try:
        return file_format(path)
    except FileFault:  # logs and the like lie among recordings
        return None


def _head(path: Path) -> bytes:
    with naming(path):
        if path.exists() and not path.is_file():
            raise InputError("It is not an ordinary file.")
        with path.open("rb") as file:
            head = file.read(_HDF5_OFFSETS[-1] + len(_HDF5))
        if not head:
            raise InputError("It is empty. Copy it again from its source.")
        return head


def _is_hdf5(head: bytes) -> bool:
    return any(head.startswith(_HDF5, offset) for offset in _HDF5_OFFSETS)
