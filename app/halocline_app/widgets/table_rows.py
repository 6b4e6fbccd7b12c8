"""Which rows a table shows, and in what order. Free of Qt."""

import math
import operator
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

_COMPARISON = re.compile(r"(\w+)\s*(<=|>=|<|>)\s*([-+]?\d*\.?\d+)")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

Test = Callable[[Any], bool]


@dataclass(frozen=True)
class Column:
    title: str
    value: Callable[[Any], Any]  # a row's value, by which it sorts; None or NaN is left blank
    text: str | Callable[[Any], str] = ""  # a format such as ".2f", or a function of the value
    edit: Callable[[Any, str], None] | None = None  # takes the row and what the user typed

    @property
    def numeric(self) -> bool:
        return bool(self.text)

    def shown(self, row: Any) -> str:
        value = self.value(row)
        if _blank(value):
            return ""
        return format(value, self.text) if isinstance(self.text, str) else self.text(value)


class Arrangement:
    """Sorts and filters rows, and lists the children of each open row beneath it."""

    def __init__(
        self,
        columns: Sequence[Column],
        key: Callable[[Any], Hashable],
        children: Callable[[Any], Sequence[Any]] | None,
    ) -> None:
        self.columns, self.key, self.children = columns, key, children
        self.given: list[Any] = []
        self.shown: list[Any] = []
        self.child_places: set[int] = set()
        self.opened: set[Hashable] = set()
        self.sorted_by: Column | None = None
        self.falling = False
        self.filter = ""
        self._given_places: dict[Hashable, int] = {}
        self._places: dict[Hashable, int] = {}

    def arrange(self) -> None:
        tests = self._tests()

        def passes(row: Any) -> bool:
            return all(test(row) for test in tests)

        rows, children = self.given, self.children
        if tests:
            rows = [r for r in rows if passes(r) or (children and any(map(passes, children(r))))]
        self.shown, self.child_places = [], set()
        for row in self._sorted(rows):
            self.shown.append(row)
            if children and self.key(row) in self.opened:
                inner = children(row) if passes(row) else list(filter(passes, children(row)))
                self.child_places.update(range(len(self.shown), len(self.shown) + len(inner)))
                self.shown += self._sorted(inner)
        self._given_places = {self.key(row): place for place, row in enumerate(self.given)}
        self._places = {self.key(row): place for place, row in enumerate(self.shown)}

    def place(self, row: Any) -> int | None:
        return self._places.get(self.key(row))

    def opens(self, place: int) -> bool:
        inner = self.children and place not in self.child_places
        return bool(inner and self.children and self.children(self.shown[place]))

    def parent(self, child: Any) -> Any | None:
        key, children = self.key(child), self.children
        holders = (r for r in self.given if children and key in map(self.key, children(r)))
        return next(holders, None)

    def exchange(self, rows: Iterable[Any]) -> list[int]:
        """Put each row where the one with its key is, and return the places that are shown."""
        places = []
        for row in rows:
            if (given := self._given_places.get(self.key(row))) is not None:
                self.given[given] = row
            if (place := self.place(row)) is not None:
                self.shown[place] = row
                places.append(place)
        return places

    def _sorted(self, rows: Sequence[Any]) -> Sequence[Any]:
        if self.sorted_by is None:
            return rows
        value = self.sorted_by.value
        filled = sorted((r for r in rows if not _blank(value(r))), key=value, reverse=self.falling)
        return filled + [row for row in rows if _blank(value(row))]

    def _tests(self) -> list[Test]:
        """A comparison such as `snr>6` tests a column; any other word must be in some cell."""
        tests: list[Test] = []

        def compare(term: re.Match[str]) -> str:
            named = [c for c in self.columns if c.title.casefold().startswith(term[1])]
            if not named:
                return term[0]
            value, holds, limit = named[0].value, _OPERATORS[term[2]], float(term[3])
            tests.append(lambda row: isinstance(v := value(row), Real) and holds(float(v), limit))
            return ""

        def mentions(row: Any) -> bool:
            text = "\t".join(column.shown(row) for column in self.columns).casefold()
            return all(word in text for word in words)

        words = _COMPARISON.sub(compare, self.filter.casefold()).split()
        return [*tests, mentions] if words else tests


def _blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))
