"""What has been computed for a deployment, kept so that nothing is computed twice.

An entry is filed under a digest of the samples that it was made from. So it is found again after
files have been added or moved, and never for a file that has changed.
"""

import json
import sqlite3
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path

from halocline.errors import InputError
from halocline.io.identity import file_identity
from halocline.io.origin import Origin
from halocline.io.recordings import SoundRecording
from halocline.io.writing.output import plain
from halocline.progress import Progress, silent

SUFFIX = ".halocline-store"
_SAVING_INTERVAL_S = 1.0  # the most work that a kill can lose, beside the blocks under way
_LOCK_WAIT_S = 60.0
_IDENTITIES = b"identities"
_SHIFT = "utc_offset_h"  # an option of reading that changes no sample


class Fingerprints:
    """Names the work on a stretch of a recording by its files, whatever its place in time."""

    def __init__(self, recording: SoundRecording, store: "Store", *method: object) -> None:
        """`method` is everything beside the samples that the work depends on."""
        self._segments = segments = recording.segments
        self._starts, self._stops = [s.start for s in segments], [s.stop for s in segments]
        states = dict(zip(recording.paths, _file_states(recording.paths, store), strict=True))
        self.origin = Origin.stamped(recording, [identity for identity, _ in states.values()])
        seen: Counter[Path | None] = Counter()
        self._sources = []
        for segment in segments:
            state = states.get(segment.path) if segment.path else None
            self._sources.append((state, seen[segment.path], segment.file_offset, segment.scale))
            seen[segment.path] += 1
        shared = [state for path, state in states.items() if path not in seen]
        reading = [recording.opened_with.get(name) or {} for name in ("options", "overrides")]
        stated = [
            {n: v for n, v in each.items() if v is not None and n != _SHIFT} for each in reading
        ]
        common = json.dumps(plain([method, recording.rate_hz, stated, shared]), sort_keys=True)
        self._common = blake2b(common.encode(), digest_size=16)

    def of(self, start: int, stop: int) -> bytes:
        digest = self._common.copy()
        for index in range(bisect_right(self._stops, start), bisect_left(self._starts, stop)):
            place = self._starts[index] - start, min(self._stops[index], stop) - start
            digest.update(repr((self._sources[index], place)).encode())
        return digest.digest()


class Store:
    """One deployment's file in a folder of stores. Use it on the thread that opened it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._unsaved: list[tuple[bytes, bytes]] = []
        self._saved_at_s = 0.0

    def get(self, key: bytes) -> bytes | None:
        found = self._database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return found[0] if found else None

    def put(self, key: bytes, value: bytes) -> None:
        self._unsaved.append((key, value))
        if time.monotonic() > self._saved_at_s + _SAVING_INTERVAL_S:
            self.save()

    def save(self) -> None:
        with self._database:
            self._database.executemany("REPLACE INTO entries VALUES (?, ?)", self._unsaved)
        self._unsaved, self._saved_at_s = [], time.monotonic()


def store_path(folder: Path, recording: SoundRecording) -> Path:
    """It is named after the folder of the recording's files. Two of one name can share a file."""
    first, last = (pick(recording.paths, key=str).absolute() for pick in (min, max))
    shared = next((each.resolve().name for each in first.parents if last.is_relative_to(each)), "")
    return folder / f"{shared or 'recordings'}{SUFFIX}"


@contextmanager
def open_store(folder: Path | None, recording: SoundRecording) -> Iterator[Store]:
    """What was put is saved even if the work stops. With no folder, or no files, none is kept."""
    path = store_path(folder, recording) if folder and recording.paths else None
    if path:
        _make_folder(path.parent)
    with _database(path) as database:
        store = Store(database)
        try:
            yield store
        finally:
            store.save()


def stores_in(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*{SUFFIX}"))


def clear_store(path: Path) -> None:
    """Delete one deployment's file, with the journal that a kill may have left beside it."""
    try:
        for each in (path, path.with_name(f"{path.name}-journal")):
            each.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be deleted: {error.strerror}.") from error


def move_stores(source: Path, target: Path, progress: Progress = silent) -> None:
    """Entries join those that the target holds. Nothing is deleted until all have arrived."""
    _make_folder(target)
    paths = [] if source.resolve() == target.resolve() else stores_in(source)
    for done, path in enumerate(paths):
        progress(done / len(paths))
        with _database(target / path.name) as database, database:
            database.execute("ATTACH ? AS old", (str(path),))
            database.execute("REPLACE INTO entries SELECT * FROM old.entries")
    for path in paths:
        clear_store(path)


@contextmanager
def _database(path: Path | None) -> Iterator[sqlite3.Connection]:
    try:
        # SQLite takes the empty name for a temporary file.
        with closing(sqlite3.connect(path or "", timeout=_LOCK_WAIT_S)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, value BLOB)")
            yield database
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"The store {path or 'in the temporary folder'} cannot be used: {error}. "
            "Clear it, or choose another folder for it."
        ) from error


def _file_states(paths: Sequence[Path], store: Store) -> list[tuple[str, int]]:
    """Each file's identity and the time of its last change.

    The store remembers the identities, since to read them from a year's files on a turning disk
    takes minutes. Whatever alters or replaces a file alters its stamp.
    """
    known: dict[str, str] = json.loads(store.get(_IDENTITIES) or b"{}")
    count, states = len(known), []
    for path in paths:
        state = path.stat()
        stamp = f"{path} {state.st_ino} {state.st_size} {state.st_mtime_ns} {state.st_ctime_ns}"
        if stamp not in known:
            known[stamp] = file_identity(path)
        states.append((known[stamp], state.st_mtime_ns))
    if len(known) > count:
        store.put(_IDENTITIES, json.dumps(known).encode())
    return states


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"The store's folder {folder} cannot be made: {error.strerror}. Choose another."
        ) from error
