"""What a tab's `work.py` declares as `WORK`, so that projects can keep its user's work.

The shell decides which marks belong to a recording, follows files that move, lists marks whose file
is gone, and merges work by `id`. A tab only turns its own objects into marks and back.
"""

import json
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from halocline.errors import InputError
from halocline.io.identity import KnownFile
from halocline.io.recordings import Recording
from halocline.io.writing.output import plain
from halocline.settings import Settings

Values = Mapping[str, Any]
UNSOUND = (InputError, msgspec.ValidationError)  # what a check of stored values raises


def new_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True, kw_only=True)
class Mark:
    """One annotation, decision or measurement.

    Hand over the same object until it is edited: that is how 20,000 are saved in no time.
    """

    id: str  # lasting: an edited copy keeps it
    values: Values  # in JSON's types; times count from the start of `file`
    file: KnownFile | None = None  # None if it belongs to the recording as a whole

    @cached_property
    def as_json(self) -> str:
        """Its id and values, as the members of a JSON object."""
        return json.dumps({"id": self.id, "values": plain(self.values)})[1:-1]


@dataclass(frozen=True, kw_only=True)
class WorkRules:
    """None of these may import Qt."""

    # Groups that describe one recording, such as its calibration. Each recording keeps its own.
    per_recording: tuple[type[Settings], ...]
    # Stored values, made sound. It raises one of `UNSOUND` if they cannot be.
    checked: Callable[[Values], Values] = dict
    # upgraded(content, recording, level_change_db): format 1's work on a recording, as marks.
    # The recording's samples now read `level_change_db` higher than they did in format 1.
    upgraded: Callable[[Values, Recording, float], Iterable[Mark]] = lambda *_: ()
    # rows(marks, settings): a flat record for each mark, which begins with its "kind". `settings`
    # holds the recording's own values, by group key. The recording itself may be missing.
    rows: Callable[[Sequence[Mark], Mapping[str, Values]], Iterable[Values]] = lambda *_: ()
