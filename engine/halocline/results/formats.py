"""A job's table of file formats, which serves `save`, the commands, batch and the Export menu."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from halocline.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Format:
    label: str  # such as "Raven selection table"
    suffixes: tuple[str, ...]  # in lower case, the usual one first
    write: Callable[..., None]  # write(result, path)
    whole: bool = False  # `halocline.load` gives the result back from it
    slow: bool = False  # `write` also takes a progress, through which it can be cancelled

    @property
    def file_filter(self) -> str:
        return f"{self.label} ({' '.join('*' + suffix for suffix in self.suffixes)})"


class Formats:
    """The first is the default, and holds the whole result."""

    def __init__(self, *formats: Format) -> None:
        self._formats = formats

    def __iter__(self) -> Iterator[Format]:
        return iter(self._formats)

    @property
    def default(self) -> Format:
        return self._formats[0]

    def for_path(self, path: Path) -> Format:
        """The format with the longest suffix that ends the name."""
        name = path.name.lower()
        fitting = {s: each for each in self for s in each.suffixes if name.endswith(s)}
        if not fitting:
            choices = ", ".join(f"{each.suffixes[0]} ({each.label})" for each in self)
            raise InputError(f"{path.name} names no format of this result. End it in {choices}.")
        return fitting[max(fitting, key=len)]
