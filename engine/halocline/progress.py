"""How long work reports its progress, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called between blocks with the share done, 0 to 1. It raises `Cancelled` to stop the work."""


class Cancelled(Exception):
    """The caller no longer wants the result."""


def silent(fraction: float) -> None:
    """Report nowhere and never cancel."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that fills `start` to `end` of the whole."""
    return lambda fraction: progress(start + (end - start) * fraction)
