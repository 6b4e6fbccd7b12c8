"""What was asked for, and what has been noticed on the way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from halocline.io.faults import FileFault
from halocline.io.options import ImportOptions
from halocline.io.setups import SoundSetup
from halocline.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    kind: str | None
    options: ImportOptions
    overrides: Mapping[str, Any]
    progress: Progress
    notices: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)

    @property
    def rate_hz(self) -> float | None:
        typed = self.overrides.get("sample_rate_hz")
        return None if typed is None else SoundSetup(sample_rate_hz=typed).sample_rate_hz


def each_of(files: Sequence[Path], read: Callable[[Path], T], request: Request) -> list[T]:
    """One bad file in a deployment becomes a gap; the rest stays usable."""
    results, faults = [], []
    for count, path in enumerate(files):
        request.progress(count / len(files))
        try:
            results.append(read(path))
        except FileFault as fault:
            faults.append(fault)
    if not results:
        raise faults[0]
    request.notices.extend(f"Left out {fault}" for fault in faults)
    return results
