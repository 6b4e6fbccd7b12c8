"""Tables as people type them or keep them in a spreadsheet, read by their columns' names."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.readers.cells import Reading, Row, read_text, readings, split
from halocline.io.units import split_unit, unit_scale

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_WITH_UNIT = re.compile(r"([-+−–]?[\d.,]+(?:[eE][+-]?\d+)?)\s*([A-Za-zµμ°].*)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_MINUS_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})
_DIMENSIONS = {"Hz": "hz", "s": "s", "m": "m", "m/s": "mps", "deg": "deg"}


@dataclass(frozen=True, slots=True)
class Column:
    """A column to look for, such as "Frequency (Hz)".

    The table may leave the unit out, or give another of the same kind, which is converted.
    """

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True

    @property
    def unit(self) -> str:
        return "".join(re.findall(r"\(([^)]*)\)", self.name))

    def scale(self, unit: str) -> float | None:
        """What turns a number in `unit` into one in the column's own; None if nothing does."""
        unit = unit.strip("()[] ")
        if self.unit in _DIMENSIONS:
            return unit_scale(_DIMENSIONS[self.unit], unit)
        is_own = self.unit and re.match(rf"{re.escape(self.unit)}(?![A-Za-z])", unit)
        return 1.0 if is_own or not unit else None

    def unit_in(self, heading: str) -> str | None:
        """The other unit that a heading of this column gives, or "". None if it is another's."""
        stems = [name.partition("(")[0] for name in (self.name, *self.aliases)]
        spellings = (self.name, *self.aliases, *stems, *(stem + self.unit for stem in stems))
        plain, unit = split_unit(heading)
        if unit and self.unit in _DIMENSIONS and self.scale(unit) and plain in map(_key, stems):
            return unit
        return "" if _key(heading) in map(_key, spellings) else None

    def matches(self, heading: str) -> bool:
        return self.unit_in(heading) is not None


class Table:
    """The rows under a header, read column by column."""

    def __init__(
        self,
        path: Path,
        places: dict[str, int],
        rows: list[Row],
        other_columns: list[str],
        delimiter: str,
        units: Mapping[str, str] | None = None,
    ) -> None:
        self.path = path
        self.other_columns = other_columns
        self._places, self._rows, self._delimiter = places, rows, delimiter
        self._units = units or {}  # of the columns that are not in their own

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def fault(self, row_index: int, cause: str) -> InputError:
        """Return an error that names the file and the line of a row."""
        return InputError(f"{self.path.name}, line {self._rows[row_index].line}: {cause}")

    def texts(self, name: str) -> list[str]:
        return [row.cell(self._places[name]) for row in self._rows]

    def numbers(self, name: str, *, blank: float | None = None) -> NDArray[np.float64]:
        """Return a column of finite numbers; an empty cell is an error unless `blank` is given."""
        column = Column(name)
        scale = column.scale(self._units.get(name, "")) or 1.0
        cells = [without_unit(text, column) for text in self.texts(name)]
        decimal_marks = self._decimal_marks([text for text, _ in cells])
        values = np.empty(len(cells))
        for index, (text, own_scale) in enumerate(cells):
            try:
                empty = not text and blank is not None
                values[index] = (
                    blank if empty else parse_number(text, decimal_marks) * (own_scale or scale)
                )
            except InputError as error:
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
            for cell in (_WITH_UNIT.sub(r"\1", text).translate(_MINUS_SIGNS) for text in row.cells)
            if _NUMBER.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell)
        )
        if not {".", ","} & set(proofs):  # semicolons come from places with a decimal comma
            return "" if self._delimiter == ";" else "."
        if "," not in proofs:
            return "."
        return "" if "." in proofs else ","


def without_unit(text: str, column: Column) -> tuple[str, float | None]:
    """The number in a cell such as `1.5 kHz`, and what turns it into the column's unit."""
    if column.unit and (match := _WITH_UNIT.fullmatch(text)) and (scale := column.scale(match[2])):
        return match[1], scale
    return text, None


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.translate(_MINUS_SIGNS)))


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
    return split(Path(path), read_text(Path(path)), delimiter)


def read_table(path: str | PathLike[str], columns: Sequence[Column]) -> Table:
    """Read the table that has `columns`, wherever its header is and whatever separates cells.

    A table of numbers with no header takes `columns` in their order.
    """
    path = Path(path)
    found = readings(path)
    candidates = [
        (_places(row, columns), reading, row) for reading in found for row in reading.opening[:200]
    ]
    places, reading, header = max(candidates, key=lambda candidate: len(candidate[0]))
    if not places:
        return _without_header(found, columns)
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
        for row in reading.rows()
        if row.line > header.line and row.cells != header.cells and not row.is_comment
    ]
    present = [(column, places[column.name]) for column in columns if column.name in places]
    units = {column.name: column.unit_in(header.cells[place]) or "" for column, place in present}
    below = {column: rows[0].cell(place) for column, place in present if column.unit and rows}
    if any(below.values()) and all(column.scale(cell) for column, cell in below.items()):
        units |= {column.name: cell for column, cell in below.items() if cell}
        del rows[0]
    check_rows(path, rows, len(header.cells), reading.delimiter)
    return Table(path, places | others, rows, list(others), reading.delimiter, units)


def _without_header(found: Sequence[Reading], columns: Sequence[Column]) -> Table:
    path, required = found[0].path, sum(column.required for column in columns)
    fitting = []
    for reading in found:
        rows = [row for row in reading.rows() if not row.is_comment]
        first = rows[0].cells if rows else ()
        if all(map(is_number, first)) and max(required, 1) <= len(first) <= len(columns):
            fitting.append(
                (all(is_number(cell) for row in rows for cell in row.cells), reading, rows)
            )
    clean = [(reading, rows) for is_clean, reading, rows in fitting if is_clean]
    # 0,75 is one number or two: only a header can tell.
    if fitting and len({len(rows[0].cells) for _, rows in clean}) <= 1:
        reading, rows = clean[0] if clean else fitting[0][1:]
        check_rows(path, rows, len(rows[0].cells), reading.delimiter)
        places = {column.name: place for place, column in enumerate(columns[: len(rows[0].cells)])}
        return Table(path, places, rows, [], reading.delimiter)
    wanted = [column for column in columns if column.required] or columns[:2]
    names = ", ".join(f"“{column.name}”" for column in wanted)
    raise InputError(f"{path.name} has no header that names its columns. Add one with {names}.")


def check_rows(path: Path, rows: list[Row], width: int, delimiter: str) -> None:
    """A stray separator would shift later cells silently, and a stray quote swallow rows."""
    if not delimiter:  # a workbook has neither
        return
    swallowed = re.compile(rf"\n *[-+]?[\d.,]+ *{re.escape(delimiter)}")
    for row in rows:
        if any("\n" in cell and swallowed.search(cell) for cell in row.cells):
            raise InputError(f"{path.name}: a quotation mark before line {row.line} is not closed.")
        if len(row.cells) > width:
            raise InputError(
                f"{path.name}, line {row.line}: {len(row.cells)} cells under {width} columns. "
                "Remove the extra separator, or give the column a name."
            )


def _places(row: Row, columns: Sequence[Column]) -> dict[str, int]:
    return {
        column.name: place
        for column in columns
        for place, heading in enumerate(row.cells)
        if column.matches(heading)
    }


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())
