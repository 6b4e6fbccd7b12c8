"""Tells whether a file is the one that was seen before, wherever it is now and however named."""

from functools import lru_cache
from hashlib import blake2b
from pathlib import Path

_PROBES, _PROBE_BYTES = 5, 4096


def file_identity(path: Path) -> str:
    """The file's size, and a digest of five pieces spread from its first byte to its last.

    It reads 20 kB however long the file is, so a deployment of thousands of files opens quickly.
    """
    state = path.stat()
    return _identity(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns)


@lru_cache(maxsize=200_000)
def _identity(path: Path, size_bytes: int, *changed_ns: int) -> str:
    digest = blake2b(digest_size=12)
    with path.open("rb", buffering=0) as file:
        for probe in range(_PROBES):
            file.seek(max(size_bytes - _PROBE_BYTES, 0) * probe // (_PROBES - 1))
            digest.update(file.read(_PROBE_BYTES))
    return f"{size_bytes}-{digest.hexdigest()}"
