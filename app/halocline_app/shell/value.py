"""State that models own and views watch, free of Qt."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Value(Generic[T]):
    """Holds one immutable value and tells its listeners of each real change.

    Use it on the window's thread only. Results that hold arrays should be dataclasses with
    `eq=False`, so that they compare by identity.
    """

    def __init__(self, value: T) -> None:
        self._value = value
        self._listeners: list[Callable[[], object]] = []

    @property
    def value(self) -> T:
        return self._value

    def set(self, value: T) -> None:
        if value is not self._value and value != self._value:
            self._value = value
            for notify in tuple(self._listeners):
                notify()

    def listen(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` after each change. Returns the function that stops that."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)
