"""Rival ways of doing one job. The window, the options and the manual all read these tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, TypeVar

from halocline.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Method:
    """One row of a table. A job that needs to know more of its methods adds fields."""

    label: str  # as the window shows it
    help: str
    entry: str = ""  # "module:name". It is named, not imported, so that a list loads no library.

    def load(self) -> Any:
        return resolve_name(self.entry)


Row = TypeVar("Row", bound=Method)


class Methods(Mapping[str, Row]):
    """The methods of one job, under the names that users type. The first is the default."""

    def __init__(self, title: str, rows: Mapping[str, Row]) -> None:
        self._title, self._rows = title, dict(rows)

    def __getitem__(self, name: str) -> Row:
        return self._rows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {row.label}. {row.help}" for name, row in self.items())

    @property
    def default(self) -> str:
        return next(iter(self))

    def named(self, name: str) -> Row:
        """The row for a name that came from the user."""
        if name not in self:
            raise InputError(f"{self._title} must be one of {', '.join(self)}, not {name!r}.")
        return self[name]
