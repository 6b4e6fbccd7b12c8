"""The rows and cells of a text file or a workbook, before anything is known of their meaning."""

import csv
import io
import re
import zipfile
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path
from typing import Any, Literal

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.limits import MAX_TABLE_BYTES, check_limit

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITERS = "\t;,| "
_UNQUOTED_CELL = re.compile(r'(?m)(^|\t)"(?!(?:[^"\t]|"")*+" *(\t|$))')
_SPREADSHEET_ERROR = re.compile(r"#[A-ZÀ-Ý/0¡¿]+[!?]?")  # such as #DIV/0! or #N/A
# Where spaces separate cells, a unit belongs to the number or the name before it.
_LOOSE_UNIT = re.compile(
    r"(?<=\d) (?=(?:[kM]?Hz|dB|[mk]?m|m?s)(?: |$))|(?<=\w) (?=[(\[])", re.MULTILINE
)
_BRACKETS = re.compile(r"[(\[][^()\[\]\n]*[)\]]")
_OPENING_LINES = 200


@dataclass(frozen=True, slots=True)
class Row:
    """The cells of one line of the file; lines count from 1."""

    line: int
    cells: tuple[str, ...]

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(self.cells[0])


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to see a file as rows: a workbook's sheet, or a text split at one delimiter."""

    path: Path
    opening: list[Row]  # enough to find a header in
    delimiter: str = ""
    text: str | None = None

    def rows(self) -> list[Row]:
        return self.opening if self.text is None else split(self.path, self.text, self.delimiter)


def readings(path: Path) -> list[Reading]:
    if path.suffix.lower() in WORKBOOKS:
        found = [Reading(path, rows) for rows in _sheets(path)]
    else:
        text = read_text(path)
        if "\0" in text[:1000]:
            raise InputError(f"{path.name} is neither text nor a workbook.")
        opening = "\n".join(text.split("\n", _OPENING_LINES)[:_OPENING_LINES])
        found = [Reading(path, split(path, opening, each), each, text) for each in _DELIMITERS]
    if not any(reading.opening for reading in found):
        raise InputError(f"{path.name} is empty.")
    return found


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


def split(path: Path, text: str, delimiter: str) -> list[Row]:
    if delimiter == " ":
        text = _BRACKETS.sub(lambda unit: unit[0].replace(" ", "\N{NO-BREAK SPACE}"), text)
        text = _LOOSE_UNIT.sub("\N{NO-BREAK SPACE}", re.sub(r"(?m)^ +", "", text))
    # Raven and Audacity write quotation marks as they are; spreadsheets quote whole cells.
    is_literal = delimiter == "\t" and _UNQUOTED_CELL.search(text)
    quoting: Literal[0, 3] = csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL
    lines = io.StringIO(text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting)
    try:
        return [row for cells in reader if (row := _row(reader.line_num, cells)).cells]
    except csv.Error as error:
        raise InputError(f"{path.name}, line {reader.line_num}: {error}.") from None


def _row(line: int, cells: list[str]) -> Row:
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return Row(line, tuple(stripped))


def _sheets(path: Path) -> list[list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with naming(path, CalamineError, zipfile.BadZipFile):
        check_limit(path.stat().st_size, MAX_TABLE_BYTES, "bytes")
        stored = io.BytesIO(path.read_bytes())
        if zipfile.is_zipfile(stored):
            inflated_bytes = sum(each.file_size for each in zipfile.ZipFile(stored).infolist())
            check_limit(inflated_bytes, 8 * MAX_TABLE_BYTES, "bytes once it is unpacked")
        stored.seek(0)
        book = CalamineWorkbook.from_filelike(stored)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
        return [
            [
                row
                for line, cells in enumerate(sheet.to_python(), (sheet.start or (0, 0))[0] + 1)
                if (row := _row(line, list(map(_as_typed, cells)))).cells
            ]
            for sheet in sheets
        ]


def _as_typed(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
