"""Which of the files and folders that a person chose make one recording, and what is left out."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from halocline.errors import InputError
from halocline.io.faults import FileFault, naming, some_of
from halocline.io.limits import MAX_FILES, MAX_FOLDER_ENTRIES, check_limit
from halocline.io.readers.formats import (
    FORMAT_OF_SUFFIX,
    READ,
    file_format,
    natural_key,
    open_container,
)

_SIGNALS = ("sound", "miniseed", "sac", "container")
FORMATS_OF_KIND = {
    None: ("sound", "miniseed", "sac", "video", "image", "container"),
    "array": ("container", "sound", "miniseed", "sac"),
    "sound": _SIGNALS,
    "cameras": ("video", "image", "container"),
}
_NEVER_SAMPLES = {".xml", ".csv", ".txt", ".log", ".json", ".bcl", ".sud", ".tdms_index", ".pdf"}
_DATE_FOLDER = re.compile(r"(?<!\d)(19|20)\d\d([-_.]?\d\d){0,2}(?!\d)|^(\d{2,3}|\d{6})$")
_MAX_DEPTH = 4  # year, month, day and hour
_FEW = 100
_END_BYTES = 2**16
# Every export has its provenance in its metadata. In a PNG only that text's keyword shows.
_OUR_MARK = re.compile(rb"halocline_version|(?:tEXt|zTXt|iTXt)halocline\0")


@dataclass
class Gathered:
    format: str  # a key of `SUFFIXES`, or "folders" of images
    files: list[Path]
    notices: list[str] = field(default_factory=list)


@dataclass
class Contents:
    files: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))  # by format
    folders: list[Path] = field(default_factory=list)
    side_files: list[Path] = field(default_factory=list)  # sound under another suffix


def gather(given: Sequence[Path], kind: str | None) -> Gathered:
    if len(given) > 1 and all(path.is_dir() for path in given) and _holds_a_film(given[0]):
        return Gathered("folders", list(given))
    by_format: dict[str, Gathered] = {}
    for path in given:
        if path.is_dir():
            found = _gather_folder(path, kind)
        elif name := _format_among(path, len(given)):
            found = Gathered(name, [path])
        else:
            raise FileFault(f"{path.name}: Its format is unknown. Halocline reads {READ}.")
        together = by_format.setdefault(found.format, Gathered(found.format, []))
        together.files += found.files
        together.notices += found.notices
    if len(by_format) > 1:
        names = " and ".join(found.files[0].name for found in by_format.values())
        raise FileFault(f"{names} are in different formats. Open them one at a time.")
    (found,) = by_format.values()
    check_limit(len(found.files), MAX_FILES, "files")
    return found


def folder_contents(folder: Path) -> Contents:
    """A folder's recordings and sub-folders, in natural order."""
    contents, entries = Contents(), []
    with naming(folder), os.scandir(folder) as listing:
        for entry in listing:
            suffix = entry.name[entry.name.rfind(".") :].lower()
            if entry.name[0] != "." and suffix not in _NEVER_SAMPLES and "halocline" not in suffix:
                entries.append((natural_key(entry.name), entry.name, suffix, entry.is_dir()))
                check_limit(len(entries), MAX_FOLDER_ENTRIES, "or more files")
    known = {FORMAT_OF_SUFFIX.get(suffix) for _, _, suffix, _ in entries}
    is_sound: dict[str, bool] = {}
    for _, name, suffix, is_folder in sorted(entries):
        path = folder / name
        if is_folder:
            contents.folders.append(path)
        elif suffix in FORMAT_OF_SUFFIX:
            contents.files[FORMAT_OF_SUFFIX[suffix]].append(path)
        elif is_sound.get(suffix) or (found := _format_by_content(path)):
            is_sound[suffix] = is_sound.get(suffix) or (found == "sound" and "sound" in known)
            (contents.side_files if is_sound[suffix] else contents.files[str(found)]).append(path)
    return contents


def is_our_export(path: Path) -> bool:
    """Whether this is one of our results, or a sound, a picture or a video that we exported."""
    try:
        if path.suffix.lower() not in (".h5", ".hdf5", ".nc"):
            with naming(path):
                return bool(_OUR_MARK.search(ends_of(path)))
        container = open_container(path)
        root, has_samples = container.node("/"), any(map(container.node, ("/samples", "/frames")))
        return root is not None and "halocline_version" in root.attributes and not has_samples
    except InputError:
        return False


def ends_of(path: Path) -> bytes:
    """A file's first and last bytes, where formats keep their comments."""
    with path.open("rb") as file:
        head = file.read(_END_BYTES)
        file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, len(head)))
        return head + file.read()


def _format_among(path: Path, count: int) -> str | None:
    """Among many files, one that is empty or gone is left out later, and blocks nothing."""
    return (count > 1 and FORMAT_OF_SUFFIX.get(path.suffix.lower())) or file_format(path)


def _format_by_content(path: Path) -> str | None:
    try:
        return file_format(path)
    except FileFault:
        return None


def _holds_a_film(folder: Path) -> bool:
    files = folder_contents(folder).files
    return "image" in files and not {"sound", "miniseed", "sac", "video"} & files.keys()


def _gather_folder(folder: Path, kind: str | None) -> Gathered:
    contents = folder_contents(folder)
    files, notices = contents.files, _without_exports(contents)
    if kind in (None, "cameras") and (not any(files.values()) or len(contents.folders) >= 9):
        cameras = [inner for inner in contents.folders if _holds_a_film(inner)]
        if len(cameras) > 1 or (cameras and cameras == contents.folders):
            return Gathered("folders", cameras, notices)
    wanted = [name for name in FORMATS_OF_KIND[kind] if name != "image"]
    passed_over = _descend(contents, wanted, _MAX_DEPTH)
    present = [name for name in (*FORMATS_OF_KIND[kind], *files) if files.get(name)]
    if not present and notices:  # the exports are all that there is
        files, notices = folder_contents(folder).files, []
        present = list(files)
    if not present:
        raise FileFault(f"{folder.name}: The folder holds no recording. Halocline reads {READ}.")
    rivals = [name for name in present if name in _SIGNALS and name in FORMATS_OF_KIND[kind]]
    best = max(rivals, key=lambda name: len(files[name])) if present[0] in rivals else present[0]
    chosen, copies = _without_copies(files[best])
    left_out = {
        "side files": contents.side_files,
        "copies in another format": copies,
        "files of another kind": [p for n, own in files.items() if n != best for p in own],
        "folders": passed_over,
    }
    notices += [f"Left out {what}: {_names(paths)}." for what, paths in left_out.items() if paths]
    return Gathered(best, chosen, notices)


def _without_exports(contents: Contents) -> list[str]:
    """Among many files of a format, those that we exported are told as they are read."""
    few = [own for own in contents.files.values() if len(own) <= _FEW]
    ours = [path for own in few for path in own if is_our_export(path)]
    if not ours:
        return []
    for own in few:
        own[:] = [path for path in own if path not in ours]
    return [f"Left out {_names(ours)}: exported from Halocline."]


def _descend(contents: Contents, wanted: Sequence[str], depth: int) -> list[Path]:
    """Add what lies in folders named by date, or in any if this one holds no recording itself.

    Returns the folders that were passed over.
    """
    has_own = any(contents.files.get(name) for name in wanted)
    passed_over = []
    for folder in contents.folders:
        if not depth or folder.is_symlink() or (has_own and not _DATE_FOLDER.search(folder.name)):
            passed_over.append(folder)
            continue
        try:
            inner = folder_contents(folder)
        except FileFault:  # such as a memory card's system folder
            passed_over.append(folder)
            continue
        passed_over += _descend(inner, wanted, depth - 1)
        contents.side_files += inner.side_files
        for name in inner.files.keys() & wanted:
            contents.files[name] += inner.files[name]
            check_limit(len(contents.files[name]), MAX_FILES, "or more files")
    return passed_over


def _without_copies(files: list[Path]) -> tuple[list[Path], list[Path]]:
    """Of a WAV and the FLAC or MP3 that was made from it, the WAV is kept."""
    if len({path.name[-4:] for path in files}) == 1:
        return files, []
    rank = {suffix: place for place, suffix in enumerate(FORMAT_OF_SUFFIX)}
    known = [path for path in files if FORMAT_OF_SUFFIX.get(path.suffix.lower()) == "sound"]
    worst_first = sorted(known, key=lambda path: -rank[path.suffix.lower()])
    copies = set(known) - set({path.with_suffix(""): path for path in worst_first}.values())
    return [path for path in files if path not in copies], sorted(copies)


def _names(paths: Sequence[Path]) -> str:
    return some_of([path.name for path in paths])
