"""Opens HDF5 files without locking them, and follows links only within their folder."""

import math
import re
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import h5py

from halocline.errors import InputError
from halocline.io.faults import FileFault, naming
from halocline.io.limits import (
    MAX_CHUNK_BYTES,
    MAX_FILES,
    MAX_INFLATION,
    MAX_NESTING,
    check_limit,
)

T = TypeVar("T")
_DAMAGE = (KeyError, RuntimeError, TypeError, ValueError)  # as h5py reports it, beside OSError
_ATTEMPTS = 7
_FRESH_S = 60.0
_CHUNK_CACHE_BYTES = 2**20  # It is dropped after each visit, so a large chunk only gains a copy.
_HEAP_SIGNATURE = re.compile(b"GCOL\1\0\0\0")
_MOST_HEAPS = 64
_HEAP_SEARCH_BYTES = 2**18
# HDF5 shares one open file among a process's handles, and refuses a handle in another mode.
_ONE_READER = RLock()


class OutsideFolder(FileFault):
    """A link that is not followed."""


class Visit:
    """One short use of a file and of those that it links to."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self._stack = stack
        self._files: dict[Path, h5py.File] = {}

    def find(self, name: str) -> tuple[Path, Any]:
        """Return the object at `name`, or None, and the file that holds it."""
        return self._find(self.path, name, hops=0)

    def check_readable(self, holder: Path, dataset: h5py.Dataset) -> None:
        """Refuse a dataset that cannot be read, or not within the limits."""
        stored_bytes = sum(path.stat().st_size for path in self._sources(holder, dataset, hops=0))
        limit = max(MAX_CHUNK_BYTES, MAX_INFLATION * stored_bytes)
        declared_bytes = math.prod(dataset.shape) * dataset.dtype.itemsize
        check_limit(declared_bytes, limit, f"bytes declared in a file of {stored_bytes:,}")

    def _find(self, holder: Path, name: str, hops: int) -> tuple[Path, Any]:
        check_limit(hops, MAX_NESTING, "or more links in a chain")
        found = self._file(holder)
        for part in filter(None, name.split("/")):
            holder, found = self.step(holder, found, part, hops)
        return holder, found

    def step(self, holder: Path, parent: Any, name: str, hops: int = 0) -> tuple[Path, Any]:
        """Return a member of a group, or of a MATLAB cell array, counting from 1."""
        if is_cell_array(parent) and name.isdecimal() and 1 <= int(name) <= parent.size:
            return holder, parent.file[parent[()].flat[int(name) - 1]]
        link = parent.get(name, getlink=True) if isinstance(parent, h5py.Group) else None
        if isinstance(link, h5py.SoftLink):
            target = link.path if link.path.startswith("/") else f"{parent.name}/{link.path}"
            return self._find(holder, target, hops + 1)
        if isinstance(link, h5py.ExternalLink):
            return self._find(self._linked(holder, link.filename), link.path, hops + 1)
        return holder, None if link is None else parent[name]

    def _linked(self, holder: Path, filename: str) -> Path:
        target = (holder.parent / filename).resolve()
        if not (target.is_relative_to(self.path.parent.resolve()) and target.is_file()):
            raise OutsideFolder(
                f"{self.path.name}: It links to {filename}, which is not in its folder. "
                "Open that file itself, or put the two side by side."
            )
        return target

    def _sources(self, holder: Path, dataset: h5py.Dataset, hops: int) -> set[Path]:
        """Check every dataset that the samples come from, and return their files."""
        check_limit(hops, MAX_NESTING, "or more virtual datasets in a chain")
        if dataset.external:
            raise InputError("Its samples lie in raw side files. Merge them with h5repack.")
        if dataset.chunks:
            chunk_bytes = math.prod(dataset.chunks) * dataset.dtype.itemsize
            check_limit(chunk_bytes, MAX_CHUNK_BYTES, "bytes in one chunk")
            _load_filters(dataset)
        files = {holder}
        parts = dataset.virtual_sources() if dataset.is_virtual else []
        check_limit(len(parts), MAX_FILES, "virtual sources")
        for filename, name in {(part.file_name, part.dset_name) for part in parts}:
            linked = holder if filename == "." else self._linked(holder, filename)
            linked, source = self._find(linked, name, hops + 1)
            if not isinstance(source, h5py.Dataset):  # HDF5 would serve zeros in its place
                raise InputError(f"Part of its samples, {name} in {linked.name}, is missing.")
            files |= self._sources(linked, source, hops + 1)
        return files

    def _file(self, path: Path) -> h5py.File:
        if path not in self._files:
            self._files[path] = self._stack.enter_context(open_hdf5(path))
        return self._files[path]


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """For reading, whoever else has the file open."""
    with ExitStack() as stack:
        try:
            file = h5py.File(path, "r", locking=False, rdcc_nbytes=_CHUNK_CACHE_BYTES)
        except OSError as error:
            if "locking flag" in str(error):  # this very process has it open already
                file = h5py.File(path, "r")
            elif "already open for write" in str(error):
                file = _open_beside_writer(path, stack)
            else:
                raise
        yield stack.enter_context(file)


def _open_beside_writer(path: Path, stack: ExitStack) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False, swmr=True)
    except OSError:
        # A writer without SWMR marks the file as busy; the file-object driver reads it anyway.
        return h5py.File(stack.enter_context(path.open("rb")), "r")


def visit_file(path: Path, action: Callable[[Visit], T]) -> T:
    """Hold the file open only for a moment, so that its writer and the user stay free.

    A file that is caught in the middle of a write looks damaged, and is tried again.
    """
    with naming(path, *_DAMAGE):
        for attempt in range(_ATTEMPTS - 1):
            try:
                return _visit_once(path, action)
            except (OSError, *_DAMAGE) as error:
                if (
                    isinstance(error, InputError)
                    or abs(time.time() - path.stat().st_mtime) > _FRESH_S
                ):
                    raise
                time.sleep(0.002 * 2**attempt)
        return _visit_once(path, action)


def _visit_once(path: Path, action: Callable[[Visit], T]) -> T:
    with _ONE_READER, ExitStack() as stack:
        return action(Visit(path, stack))


def check_text_heaps(path: Path) -> None:
    """Refuse a heap of texts that is partly zeroed, on which HDF5 loops for ever.

    Only HDF5 knows where the heaps are; writers put them near either end of the file.
    """
    with naming(path), path.open("rb") as file:
        for start in {0, max(path.stat().st_size - _HEAP_SEARCH_BYTES, 0)}:
            file.seek(start)
            block = file.read(_HEAP_SEARCH_BYTES)
            heaps = islice(_HEAP_SIGNATURE.finditer(block), _MOST_HEAPS)
            if not all(_heap_ends(block, heap.start()) for heap in heaps):
                raise OSError("its texts are unreadable")


def _heap_ends(block: bytes, heap: int) -> bool:
    stop = min(heap + int.from_bytes(block[heap + 8 : heap + 16], "little"), len(block))
    position = heap + 16
    while position + 16 <= stop:
        number, size = struct.unpack_from("<H6xQ", block, position)
        if number == 0 and size == 0:
            return False
        position += 16 + -(-size // 8) * 8 if number else size
    return True


def is_cell_array(found: Any) -> bool:
    return isinstance(found, h5py.Dataset) and h5py.check_ref_dtype(found.dtype) is h5py.Reference


def _load_filters(dataset: h5py.Dataset) -> None:
    creation = dataset.id.get_create_plist()
    for position in range(creation.get_nfilters()):
        code, _, _, name = creation.get_filter(position)
        if not h5py.h5z.filter_avail(code):
            import hdf5plugin  # noqa: F401  (importing it registers Blosc, Zstandard and others)
        if not h5py.h5z.filter_avail(code):
            raise InputError(
                f"It is compressed with an unknown HDF5 filter, number {code} "
                f"{name.decode(errors='replace')}. Save it again with gzip, Blosc or Zstandard."
            )
