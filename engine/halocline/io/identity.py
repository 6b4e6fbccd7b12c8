"""Tells whether a file is the one that was seen before, wherever it is now and however named."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import blake2b, file_digest
from pathlib import Path
from typing import Self

import halocline
from halocline_resources import ROOT

_PROBES, _PROBE_BYTES = 5, 4096
_LAST_SEEN: dict[Path, str] = {}


@dataclass(frozen=True)
class KnownFile:
    """A file as it was once seen. An empty identity is unknown, and then only the path tells."""

    path: Path
    identity: str

    @classmethod
    def of(cls, path: Path) -> Self:
        """A file that has gone since it was opened keeps the identity that it had then."""
        with suppress(OSError):
            _LAST_SEEN[path] = file_identity(path)
        return cls(path, _LAST_SEEN.get(path, ""))

    def is_at(self, path: Path) -> bool:
        try:
            return file_identity(path) == self.identity or not self.identity
        except OSError:
            return False


def file_identity(path: Path) -> str:
    """The file's size, and a digest of five pieces spread from its first byte to its last.

    It reads 20 kB however long the file is, so a deployment of thousands of files opens quickly.
    """
    state = path.stat()
    return _identity(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns)


def whole_digest(path: Path) -> str:
    """Of every byte, for files that are small beside a recording."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:32]


@cache
def code_identity() -> str:
    """A digest of the engine's source and weights, which can change under one version number."""
    engine, digest = Path(halocline.__file__).parent, blake2b(digest_size=12)
    for path in sorted(engine.rglob("*.py")) + sorted((ROOT / "weights").glob("*.*")):
        digest.update(whole_digest(path).encode())
    return f"{halocline.__version__}-{digest.hexdigest()}"


@lru_cache(maxsize=200_000)
def _identity(path: Path, size_bytes: int, *changed_ns: int) -> str:
    digest = blake2b(digest_size=12)
    with path.open("rb", buffering=0) as file:
        for probe in range(_PROBES):
            file.seek(max(size_bytes - _PROBE_BYTES, 0) * probe // (_PROBES - 1))
            digest.update(file.read(_PROBE_BYTES))
    return f"{size_bytes}-{digest.hexdigest()}"
