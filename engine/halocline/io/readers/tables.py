"""Text tables as people type them or save them from a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.limits import MAX_TABLE_BYTES

_DELIMITERS = "\t;,| "
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_UNQUOTED_CELL = re.compile(r'(?m)(^|\t)"(?!(?:[^"\t]|"")*+" *(\t|$))')
_SPREADSHEET_ERROR = re.compile(r"#[A-ZÀ-Ý/0¡¿]+[!?]?")  # such as #DIV/0! or #N/A
_MINUS_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})
_HEADER_SEARCH_LINES = 200


@dataclass(frozen=True, slots=True)
class Column:
    """A column to look for, such as "Frequency (Hz)". The header may leave the unit out."""

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True

    def matches(self, heading: str) -> bool:
        unit = "".join(re.findall(r"\(([^)]*)\)", self.name))
        stems = [name.partition("(")[0] for name in (self.name, *self.aliases)]
        spellings = (self.name, *self.aliases, *stems, *(stem + unit for stem in stems))
        return _key(heading) in map(_key, spellings)


@dataclass(frozen=True, slots=True)
class Row:
    """The cells of one line of the file; lines count from 1."""

    line: int
    cells: tuple[str, ...]


class Table:
    """The rows under a header, read column by column."""

    def __init__(
        self,
        path: Path,
        places: dict[str, int],
        rows: list[Row],
        other_columns: list[str],
        delimiter: str,
    ) -> None:
        self.path = path
        self.other_columns = other_columns
        self._places, self._rows, self._delimiter = places, rows, delimiter

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def fault(self, row_index: int, cause: str) -> InputError:
        """Return an error that names the file and the line of a row."""
        return InputError(f"{self.path.name}, line {self._rows[row_index].line}: {cause}")

    def texts(self, name: str) -> list[str]:
        place = self._places[name]
        return [row.cells[place] if place < len(row.cells) else "" for row in self._rows]

    def numbers(self, name: str, *, blank: float | None = None) -> NDArray[np.float64]:
        """Return a column of finite numbers; an empty cell is an error unless `blank` is given."""
        texts = self.texts(name)
        decimal_marks = self._decimal_marks(texts)
        values = np.empty(len(texts))
        for index, text in enumerate(texts):
            try:
                empty = not text and blank is not None
                values[index] = blank if empty else parse_number(text, decimal_marks)
            except ValueError as error:
                raise self.fault(index, f"in the column “{name}”, {error}") from None
        return values

    def integers(self, name: str) -> NDArray[np.int64]:
        values = self.numbers(name)
        for index in np.flatnonzero((values != np.rint(values)) | (np.abs(values) > 2**53)):
            raise self.fault(int(index), f"“{name}” must be a whole number, not {values[index]:g}.")
        return values.astype(np.int64)

    def _decimal_marks(self, column: list[str]) -> str:
        """Return the marks that cannot be thousands separators, judging by the other numbers."""
        if not any(_MAYBE_THOUSANDS.fullmatch(text) for text in column):
            return "."
        proofs = "".join(
            cell
            for row in self._rows
            for cell in row.cells
            if _NUMBER.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell)
        )
        if not {".", ","} & set(proofs):  # semicolons come from places with a decimal comma
            return "" if self._delimiter == ";" else "."
        if "," not in proofs:
            return "."
        return "" if "." in proofs else ","


def parse_number(text: str, decimal_marks: str = ".") -> float:
    """Read a number with a decimal point or comma.

    "1,500" could be either of two numbers, so it is refused unless its mark is in `decimal_marks`.
    """
    plain = text.strip().translate(_MINUS_SIGNS)
    if not plain:
        raise InputError("a cell is empty. Type its number, or delete the row.")
    if not _NUMBER.fullmatch(plain) or not math.isfinite(value := float(plain.replace(",", "."))):
        raise InputError(f"“{text}” is not a plain number. Write it like 1234.5, with no unit.")
    if _MAYBE_THOUSANDS.fullmatch(plain) and plain[-4] not in decimal_marks:
        raise InputError(
            f"“{text}” could mean {value:g} or {value * 1000:g}. "
            "Save the table with decimal points and no thousands separators."
        )
    return value


def read_rows(path: str | PathLike[str], delimiter: str = "\t") -> list[Row]:
    """Return the lines that are not blank, for a format with no header."""
    return _split(Path(path), read_text(Path(path)), delimiter)


def read_table(path: str | PathLike[str], columns: Sequence[Column]) -> Table:
    """Read the table that has `columns`, wherever its header is and whatever separates cells.

    A table of numbers with no header takes `columns` in their order.
    """
    path = Path(path)
    text = read_text(path)
    opening = "\n".join(text.split("\n", _HEADER_SEARCH_LINES)[:_HEADER_SEARCH_LINES])
    openings = {delimiter: _split(path, opening, delimiter) for delimiter in _DELIMITERS}
    candidates = [
        (_places(row, columns), delimiter, row)
        for delimiter, rows in openings.items()
        for row in rows
    ]
    if not candidates:
        raise InputError(f"{path.name} is empty.")
    places, delimiter, header = max(candidates, key=lambda candidate: len(candidate[0]))
    if not places:
        return _without_header(path, text, columns)
    for column in columns:
        if column.required and column.name not in places:
            raise InputError(
                f"{path.name}, line {header.line}: no column is named “{column.name}”. "
                f"The header has: {', '.join(filter(None, header.cells))}."
            )
        if sum(map(column.matches, header.cells)) > 1:
            raise InputError(
                f"{path.name}, line {header.line}: two columns are named “{column.name}”. "
                "Rename or delete one."
            )
    others = {
        heading: place
        for place, heading in enumerate(header.cells)
        if heading and place not in places.values() and heading not in places
    }
    rows = [
        row
        for row in _split(path, text, delimiter)
        if row.line > header.line and row.cells != header.cells and not _is_comment(row)
    ]
    _check_rows(path, rows, len(header.cells), delimiter)
    return Table(path, places | others, rows, list(others), delimiter)


def _without_header(path: Path, text: str, columns: Sequence[Column]) -> Table:
    required = sum(column.required for column in columns)
    for delimiter in _DELIMITERS:
        rows = [row for row in _split(path, text, delimiter) if not _is_comment(row)]
        first = rows[0].cells if rows else ()
        numeric = all(_NUMBER.fullmatch(cell.translate(_MINUS_SIGNS)) for cell in first)
        if numeric and max(required, 1) <= len(first) <= len(columns):
            _check_rows(path, rows, len(first), delimiter)
            places = {column.name: place for place, column in enumerate(columns[: len(first)])}
            return Table(path, places, rows, [], delimiter)
    names = ", ".join(f"“{column.name}”" for column in columns if column.required)
    raise InputError(f"{path.name} has no header that names its columns. Add one with {names}.")


def _check_rows(path: Path, rows: list[Row], width: int, delimiter: str) -> None:
    """A stray separator would shift later cells silently, and a stray quote swallow rows."""
    swallowed = re.compile(rf"\n *[-+]?[\d.,]+ *{re.escape(delimiter)}")
    for row in rows:
        if any("\n" in cell and swallowed.search(cell) for cell in row.cells):
            raise InputError(f"{path.name}: a quotation mark before line {row.line} is not closed.")
        if len(row.cells) > width:
            raise InputError(
                f"{path.name}, line {row.line}: {len(row.cells)} cells under {width} columns. "
                "Remove the extra separator, or give the column a name."
            )


def read_text(path: Path, limit_bytes: int = MAX_TABLE_BYTES) -> str:
    """A text file in whichever encoding its program saved it, with plain line ends."""
    from ftfy import guess_bytes

    try:
        if path.stat().st_size > limit_bytes:
            raise InputError(f"{path.name} is over the limit of {limit_bytes >> 20} MiB.")
        text = guess_bytes(path.read_bytes())[0]
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is cut short, or is not text.") from None
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()


def _split(path: Path, text: str, delimiter: str) -> list[Row]:
    if delimiter == " ":
        text = re.sub(r"(?m)^ +", "", text)
    # Raven and Audacity write quotation marks as they are; spreadsheets quote whole cells.
    is_literal = delimiter == "\t" and _UNQUOTED_CELL.search(text)
    quoting: Literal[0, 3] = csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL
    lines = io.StringIO(text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting)
    rows = []
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            while stripped and not stripped[-1]:
                stripped.pop()
            if stripped:
                rows.append(Row(reader.line_num, tuple(stripped)))
    except csv.Error as error:
        raise InputError(f"{path.name}, line {reader.line_num}: {error}.") from None
    return rows


def _places(row: Row, columns: Sequence[Column]) -> dict[str, int]:
    return {
        column.name: place
        for column in columns
        for place, heading in enumerate(row.cells)
        if column.matches(heading)
    }


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(row.cells[0])


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())
