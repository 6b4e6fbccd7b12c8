"""The address of a recording, which projects and results keep in order to open it again."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from halocline.io.identity import file_identity
from halocline.io.opening import open_recording
from halocline.io.options import ImportOptions
from halocline.io.recordings import Recording
from halocline.io.writing.output import plain
from halocline.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class Origin:
    """How to get a recording again: from files, or from the simulator."""

    paths: tuple[Path, ...] = ()
    kind: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # of ImportOptions
    overrides: Mapping[str, Any] = field(default_factory=dict)
    simulation: Mapping[str, Any] | None = None
    file_identities: tuple[str, ...] = ()  # of the files that were read, once it is `stamped`

    @classmethod
    def stamped(cls, recording: Recording, identities: Sequence[str] = ()) -> Self:
        """Where an open recording came from, with the identity of each file, unless known."""
        identities = tuple(identities or map(file_identity, recording.paths))
        if not identities:
            return cls(simulation=recording.simulation)
        return cls(
            **{"paths": recording.paths, **recording.opened_with}, file_identities=identities
        )

    @property
    def identity(self) -> str:
        """The same for the same samples, whatever values were typed to open them."""
        paths = sorted(str(path.resolve()) for path in self.paths)
        return json.dumps(
            plain([paths, self.options.get("dataset"), self.simulation]), sort_keys=True
        )

    @property
    def name(self) -> str:
        """For messages."""
        if not self.paths:
            return "the simulated scene"
        more = len(self.paths) - 1
        return self.paths[0].name + (f" and {more} more" if more else "")

    @property
    def missing(self) -> list[Path]:
        return [path for path in self.paths if not path.exists()]

    def open(self, progress: Progress = silent) -> Recording:
        options = ImportOptions.from_values(self.options)
        return open_recording(
            self.paths, kind=self.kind, options=options, overrides=self.overrides, progress=progress
        )

    def relinked(self, old: Path, new: Path) -> Self:
        """`old` is now `new`. Other missing files are looked for where the same move puts them."""

        def moved(path: Path) -> Path:
            if path.is_relative_to(old):
                return new / path.relative_to(old)
            if not path.exists() and path.is_relative_to(old.parent):
                beside = new.parent / path.relative_to(old.parent)
                return beside if beside.exists() else path
            return path

        return replace(self, paths=tuple(map(moved, self.paths)))
