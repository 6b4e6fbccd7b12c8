"""What a benchmark declares. `python tests/benchmarks` finds them in the bench_*.py files."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("halocline")
CASES = {}


@dataclass(frozen=True)
class Race:
    """Our work and each peer's on the same input: the best of several turns counts."""

    ours: Callable[[], object]
    # A peer imports its library when called, and is skipped if that is not installed.
    peers: dict[str, Callable[[], object]] = field(default_factory=dict)
    # Says what the seconds mean, such as "412 times real time". It may read the last result.
    remark: Callable[[float, object], str] = lambda seconds, result: ""
    # Says how good a result is, ours and each peer's alike, where they do not give the same one.
    accuracy: Callable[[object], str] = lambda result: ""


def benchmark(title, *, route="API"):
    """Register `prepare(folder) -> Race`. It runs in a process of its own, and is not timed.

    `title` names the feature and the input's size; `route` is "API", "command" or "window".
    """

    def register(prepare):
        CASES[f"{title} [{route}]"] = prepare
        return prepare

    return register
