"""What a reader hands over: the samples of one file, and what it says about their times."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from halocline.io.recordings import LazyArray

_DIGITS = re.compile(r"\d+")


class Run(NamedTuple):
    """The samples `first` to `stop` of a file, which begin `place` samples after its start."""

    first: int
    stop: int
    place: int


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Stretch:
    """Sound from one file."""

    path: Path
    samples: LazyArray  # [time, channel]
    rate_hz: float
    scale: float = 1.0
    start_time: datetime | None = None  # as the file or its log states it, perhaps with no zone
    resolution_s: float = 0.0  # of that time; 0 if it is to the sample
    may_be_edit_time: bool = False  # editors stamp the same field, so a name's time beats it
    runs: tuple[Run, ...] = ()  # if the recorder paused within the file
    file_offset: int = 0  # for a file that gives several stretches: samples since its first
    channel_names: tuple[str, ...] = ()
    is_export: bool = False  # written by us, for listening
    notices: tuple[str, ...] = ()

    @property
    def span(self) -> int:
        """Its length on the timeline."""
        if not self.runs:
            return self.samples.shape[0]
        return self.runs[-1].place + self.runs[-1].stop - self.runs[-1].first


def in_main_family(paths: Sequence[Path]) -> list[bool]:
    """Which files are named as most are, but for their numbers. All are, if most differ."""
    families = [_DIGITS.sub("#", path.name) for path in paths]
    main, count = Counter(families).most_common(1)[0]
    return [family == main or 2 * count <= len(paths) for family in families]
