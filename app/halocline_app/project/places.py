"""Finds files again after they, or the project that names them, have moved."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from halocline.io.identity import KnownFile

_MOST_SAMPLED = 32


def sampled(paths: Sequence[Path]) -> tuple[KnownFile, ...]:
    """Enough files to know a recording by. Reading all of a deployment's would delay opening it."""
    return tuple(map(KnownFile.of, paths[:: -(-len(paths) // _MOST_SAMPLED) or 1]))


def relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # Windows has no relative path to another drive
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()


class Places:
    """A stored path may now be where it was, or as far from the project as it was.

    The place that holds the same file wins. Failing that, the one beside the project does.
    """

    def __init__(self, relative_paths: Mapping[str, str], folder: Path) -> None:
        self._beside = {
            stored: Path(os.path.normpath(folder / near)) for stored, near in relative_paths.items()
        }

    def file(self, stored: str, identity: str) -> KnownFile:
        places = dict.fromkeys([self._beside.get(stored, Path(stored)), Path(stored)])
        if len(places) == 1:
            return KnownFile(Path(stored), identity)
        held = (place for place in places if KnownFile(place, identity).is_at(place))
        return KnownFile(next(held, None) or self.path(stored), identity)

    def path(self, stored: str, known: Iterable[KnownFile] = ()) -> Path:
        """`known` are files, already found, that may lie at or under the path."""
        old, beside = Path(stored), self._beside.get(stored, Path(stored))
        if old == beside or not beside.exists():
            return old
        inside = [file for file in known if file.identity and file.is_at(file.path)]
        stayed, came = (sum(f.path.is_relative_to(p) for f in inside) for p in (old, beside))
        return old if stayed > came else beside

    def in_values(self, value: Any) -> Any:
        """Settings, with each file that they name where it is now."""
        if isinstance(value, Mapping):
            return {key: self.in_values(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.in_values(item) for item in value]
        named = isinstance(value, str) and value in self._beside
        return str(self.path(value)) if named else value


class Finder:
    """Tells which of a recording's files a known file is, if any."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = set(paths)

    def find(self, known: KnownFile, others: Collection[KnownFile] = ()) -> Path | None:
        """`others` were known beside it, so none of them is this file under a new name."""
        if known.is_at(known.path):  # then any other with its bytes is a copy, not the file itself
            if known.path in self.paths:
                return known.path
            state = known.path.stat()
            same_size = self._by_size[state.st_size] if known.identity else []
            return next((path for path, other in same_size if os.path.samestat(state, other)), None)
        size = known.identity.partition("-")[0]
        sized = [path for path, _ in self._by_size[int(size)]] if size.isdecimal() else []
        for fitting in ([path for path in sized if path.name == known.path.name], sized):
            found = [
                path
                for path in fitting
                if known.is_at(path) and KnownFile(path, known.identity) not in others
            ]
            if len(found) == 1:
                return found[0]
        return None

    @cached_property
    def _by_size(self) -> dict[int, list[tuple[Path, os.stat_result]]]:
        by_size = defaultdict(list)
        for path in self.paths:
            with suppress(OSError):
                state = path.stat()
                by_size[state.st_size].append((path, state))
        return by_size
