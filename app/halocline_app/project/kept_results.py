"""Finished results, kept in a folder beside the project so that reopening computes nothing."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

from halocline.errors import InputError
from halocline.io.identity import code_identity, file_identity
from halocline.io.origin import Origin
from halocline.io.recordings import Recording
from halocline.io.writing.output import plain
from halocline.results.loading import load
from halocline.results.result import BaseResult
from halocline_app.project.places import sampled

_MOST_HELD = 4
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kept:
    settings_digest: str
    result: BaseResult


class KeptResults:
    """One result for each recording. They can all be computed again, so none is precious."""

    def __init__(self, project: Path | None = None) -> None:
        self.project = project
        self._held: dict[str, Kept] = {}

    def hold(self, source: Origin, recording: Recording, kept: Kept) -> None:
        """Keep it in memory, until `write` or until newer ones need the room."""
        name = _recording_digest(source, recording)
        self._held.pop(name, None)
        self._held[name] = kept
        if len(self._held) > _MOST_HELD:
            oldest = next(iter(self._held))
            self._write(oldest, self._held.pop(oldest))

    def forget(self, source: Origin, recording: Recording) -> None:
        name = _recording_digest(source, recording)
        self._held.pop(name, None)
        for path in self._folder.glob(f"{name}-*") if self._folder else ():
            with suppress(OSError):
                path.unlink()

    def write(self) -> None:
        for name, kept in self._held.items():
            self._write(name, kept)

    def find(self, source: Origin, recording: Recording) -> Kept | None:
        """It may be called on any thread."""
        folder = self._folder
        if not self._held and not (folder and folder.is_dir()):
            return None
        name = _recording_digest(source, recording)
        try:
            kept = self._held.get(name)
            for path in folder.glob(f"{name}-*") if folder and kept is None else ():
                kept = Kept(path.stem.partition("-")[2], load(path))
            made_from = kept.result.origin.file_identities if kept else ()
            unchanged = not made_from or made_from == tuple(map(file_identity, recording.paths))
        except (InputError, OSError):
            _log.info("A kept result could not be read", exc_info=True)
            return None
        return kept if unchanged else None

    @property
    def _folder(self) -> Path | None:
        return self.project and self.project.with_name(f"{self.project.name}-results")

    def _write(self, name: str, kept: Kept) -> None:
        if (folder := self._folder) is None:
            return
        path = folder / f"{name}-{kept.settings_digest}{kept.result.formats().default.suffixes[0]}"
        try:
            folder.mkdir(exist_ok=True)
            if not path.exists():
                kept.result.save(path)
            for older in set(folder.glob(f"{name}-*")) - {path}:
                older.unlink()
        except (InputError, OSError):
            _log.warning("A result could not be kept", exc_info=True)


def digest(value: Any) -> str:
    return blake2b(json.dumps(plain(value), sort_keys=True).encode(), digest_size=8).hexdigest()


def _recording_digest(source: Origin, recording: Recording) -> str:
    """It survives a move, but not a change to the samples or to their times."""
    if not recording.paths:
        return digest([source.simulation, code_identity()])
    identities = [file.identity for file in sampled(recording.paths)]
    starts = [segment.start for segment in getattr(recording, "segments", ())]
    began = str(getattr(recording, "start_time", None))
    options = {name: value for name, value in source.options.items() if value is not None}
    return digest([identities, len(recording.paths), starts, began, options, source.overrides])
