"""Progress and results on the terminal."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from halocline.progress import Progress, silent


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on a terminal, and nothing in a pipe or a log."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, markup, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(markup.escape(title), total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def listed(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} {value:.6g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in values.items()
        if value not in ("", None)
    )
