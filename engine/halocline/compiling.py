"""Numba's compiler, as every loop here uses it."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a loop that releases the GIL, and keep it on disk for the next run if possible."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # Numba found no folder that it may write to
            return njit(nogil=True, **options)(function)

    return decorate
