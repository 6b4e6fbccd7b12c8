"""A hydrophone's sensitivity against frequency, from the sheets that makers and labs supply."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import FileFault, naming, some_of
from halocline.io.readers.cells import Reading, Row, readings
from halocline.io.readers.containers.tree import unit_beside, walk
from halocline.io.readers.formats import file_format, open_container
from halocline.io.readers.tables import Column, Table, check_rows, is_number, without_unit
from halocline.io.units import split_unit, unit_scale

Curve = tuple[NDArray[np.float64], NDArray[np.float64]]
_FREQUENCY, _LEVEL = Column("Frequency (Hz)"), Column("Sensitivity (dB)")
_OF_FREQUENCY = re.compile(r"(?i)fr[eé]q|(?<![a-z\d])(?<!\d )([km]?hz|f)(?![a-z])")
_OF_SENSITIVITY = re.compile(r"(?i)sens|receiv|(?<![a-z])(rvs|ocv|ocrr|ffvs|rvr|mp)(?![a-z])")
_OF_A_LEVEL = re.compile(r"(?i)db|response|level|magnitude|gain")
_OF_SOMETHING_ELSE = re.compile(r"(?i)uncert|error|std|phase|transmit|tvr|imped|conduct|suscept|±")
_HERTZ = re.compile(r"(?<![A-Za-z\d])(?<!\d )([kKmM]?[Hh][Zz])(?![A-Za-z])|(?<=[a-z])([kM]Hz)")
_VOLTS_PER = re.compile(
    r"(?:(?<![A-Za-z])([muµμ]))?V\s*(?:/|per|re)\s*1?\s*([uµμ]|micro)?\s*((?i:pa|bar))"
)
_MARKED = re.compile(r"^[A-Z]:\s*(?=[-+−]?\d)")  # RTSYS writes G:-181.4
_MOST_POINTS = 10**6
_FAR_DB = 100.0


def read_curve(path: Path, choice: str | None = None) -> Curve:
    """Return frequencies in Hz, ascending, and values in dB: re 1 V/µPa, unless they are relative.

    `choice` is part of a heading, or a column's number, in a sheet of several instruments.
    """
    if path.is_file() and path.stat().st_size and file_format(path) == "container":
        return _from_arrays(path, choice)
    reading = max(readings(path), key=_tabularity)
    headings, rows, usual = _block(reading)
    named = [place for place in usual if _OF_FREQUENCY.search(_nearest(headings[place]))]
    frequency = next(
        (p for p in named if not _OF_SENSITIVITY.search(_nearest(headings[p]))), usual[0]
    )
    titles = {place: " ".join(headings[place]) for place in usual if place != frequency}
    level = _chosen(path, titles, choice)
    if len(titles) > 1:  # not every instrument is measured at every frequency
        rows = [row for row in rows if row.cell(level)]
    units = [match for text in headings[frequency] for match in _HERTZ.finditer(text)]
    unit = units[-1][0] if units else ""
    if unit_scale("hz", unit) is None:
        raise InputError(f"{path.name}: {unit} may be megahertz or millihertz. Write MHz or mHz.")
    places = {_FREQUENCY.name: frequency, _LEVEL.name: level}
    table = Table(path, places, rows, [], reading.delimiter, {_FREQUENCY.name: unit})
    if len(table) < 2:
        raise InputError(f"{path.name} needs two or more rows of frequency and sensitivity.")
    points_hz, values = table.numbers(_FREQUENCY.name), table.numbers(_LEVEL.name)
    points_db = _in_decibels(values, f"{titles[level]} {rows[0].cell(level)}")
    for row in np.flatnonzero(points_hz < 0).tolist():
        raise table.fault(row, "a frequency is negative. Put frequency first, then sensitivity.")
    for row in np.flatnonzero(np.abs(points_db - np.median(points_db)) > _FAR_DB).tolist():
        raise table.fault(row, f"{values[row]:g} dB is far from the other rows. Check its sign.")
    order = np.argsort(points_hz, kind="stable")
    conflicting = (np.diff(points_hz[order]) == 0) & (np.diff(points_db[order]) != 0)
    for row in order[1:][conflicting]:
        raise table.fault(row, f"{points_hz[row]:g} Hz has two values. Keep one.")
    return points_hz[order], points_db[order]


def _numbered(row: Row) -> tuple[int, ...]:
    """The places of the cells that are numbers, with or without a unit."""
    return tuple(
        place
        for place, cell in enumerate(row.cells)
        for text in [_MARKED.sub("", cell)]
        if any(is_number(without_unit(text, column)[0]) for column in (_FREQUENCY, _LEVEL))
    )


def _tabularity(reading: Reading) -> float:
    """How much of it is rows of two or more numbers."""
    counts = ((len(_numbered(row)), sum(map(bool, row.cells))) for row in reading.opening)
    return sum(numbers / cells for numbers, cells in counts if numbers > 1)


def _block(reading: Reading) -> tuple[list[list[str]], list[Row], tuple[int, ...]]:
    """Return the texts above each column, the rows of numbers, and the columns that have them."""
    everything = reading.rows()
    places = [() if row.is_comment else _numbered(row) for row in everything]
    patterns = Counter(own for own in places if len(own) > 1)
    if not patterns:
        raise InputError(f"{reading.path.name} has no rows of frequency and sensitivity.")
    lead = patterns.most_common(1)[0][0][0]
    first = next(n for n, own in enumerate(places) if len(own) > 1 and own[0] == lead)
    while first and places[first - 1][:1] == (lead,):
        first -= 1
    rows = [
        replace(row, cells=tuple(_MARKED.sub("", cell) for cell in row.cells))
        for row, own in zip(everything[first:], places[first:], strict=True)
        if own
    ]
    counts = Counter(place for own in places[first:] for place in own)
    usual = tuple(sorted(place for place, count in counts.items() if count > 1 or len(rows) < 2))
    usual = usual if len(usual) > 1 else patterns.most_common(1)[0][0]
    above = [row for row in everything[:first] if len(row.cells) > 1]
    captions = [row for row in above if sum(map(bool, row.cells)) == 1 and row is not above[-1]]
    above = [
        replace(row, cells=_without_comment_mark(row.cells)) for row in above if row not in captions
    ]
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if reading.delimiter and above and _OF_FREQUENCY.search(" ".join(above[-1].cells)):
        width = len(above[-1].cells)
    check_rows(reading.path, rows, max(width, usual[-1] + 1 if not above else 0), reading.delimiter)
    headings = [
        [row.cell(place) for row in above if row.cell(place)] for place in range(usual[-1] + 1)
    ]
    return headings, rows, usual


def _without_comment_mark(cells: tuple[str, ...]) -> tuple[str, ...]:
    return cells[1:] if cells[0] in ("#", "%") else cells


def _nearest(headings: Sequence[str]) -> str:
    """A column's name and unit, without the titles above them."""
    return " ".join(headings[-2:])


def _chosen(path: Path, titles: dict[int, str], choice: str | None) -> int:
    fitting = [place for place in titles if not _OF_SOMETHING_ELSE.search(titles[place])]
    if choice and len(fitting) != 1:
        wanted = choice.strip().casefold()
        exact = [p for p in titles if wanted in (str(p + 1), *titles[p].casefold().split())]
        fitting = exact or [place for place in titles if wanted in titles[place].casefold()]
    for words in (_OF_SENSITIVITY, _OF_A_LEVEL):
        narrowed = [place for place in fitting if words.search(titles[place])]
        fitting = narrowed or fitting
    if len(fitting) != 1:
        offered = ", ".join(
            f"{place + 1} ({title or 'no heading'})" for place, title in titles.items()
        )
        raise InputError(
            f"{path.name} does not say which column is this hydrophone's sensitivity. "
            f"Give the curve's column, by its number or a word of its heading: {offered}."
        )
    return fitting[0]


def _in_decibels(values: NDArray[np.float64], unit: str) -> NDArray[np.float64]:
    """From volts a pascal and its like, or from decibels that refer to them."""
    if (match := _VOLTS_PER.search(unit)) is None:
        return values
    volts_db = {None: 0, "m": -60}.get(match[1], -120)
    pressure_db = (100 + 120 if match[3].lower() == "bar" else 120) - (120 if match[2] else 0)
    if "db" not in unit.lower() and np.abs(values).max() < 1e5 and (values > 0).all():
        values = 20 * np.log10(values)
    return values + volts_db - pressure_db


def _from_arrays(path: Path, choice: str | None) -> Curve:
    """Two vectors in netCDF, HDF5, MATLAB or NumPy."""
    container = open_container(path)
    with naming(path):
        vectors = [
            n
            for n in walk(container)
            if n.numeric and 1 < n.size < _MOST_POINTS and len(n.long_axes) == 1
        ]
        frequency = next((node for node in vectors if _OF_FREQUENCY.match(node.name)), None)
        others = [
            n for n in vectors if frequency and n is not frequency and n.size == frequency.size
        ]
        if frequency is None or not others:
            listed = some_of([node.name for node in vectors]) or "no vectors"
            raise InputError(
                f"It needs a vector of frequencies and one of sensitivity. It has {listed}."
            )
    titles = {
        n: f"{node.name} {unit_beside(node.attributes)}".strip() for n, node in enumerate(others)
    }
    number = _chosen(path, titles, choice)
    points_hz, values = (
        np.ravel(container.array(n.path)[...]).real.astype(np.float64)
        for n in (frequency, others[number])
    )
    scale = unit_scale("hz", unit_beside(frequency.attributes) or split_unit(frequency.name)[1])
    known = np.isfinite(points_hz + values)
    if scale is None or known.sum() < 2 or (points_hz[known] < 0).any():
        raise FileFault(
            f"{path.name}: It needs two or more frequencies in hertz, each with a value."
        )
    order = np.argsort(points_hz[known], kind="stable")
    return points_hz[known][order] * scale, _in_decibels(values[known][order], titles[number])
