"""Raven selection tables, in and out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any, get_args

from halocline.errors import InputError
from halocline.io.readers.tables import Column, Table, read_table
from halocline.io.recordings import SoundRecording
from halocline.io.writing.output import as_text, atomic_path
from halocline.lofar.annotations.annotation import Annotation, Decision
from halocline.lofar.annotations.file_clock import FileClock, PlacedFile

_SELECTION, _VIEW, _CHANNEL = "Selection", "View", "Channel"
_BEGIN, _END, _LOW, _HIGH = "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"
_PATH, _FILE, _OFFSET = "Begin Path", "Begin File", "File Offset (s)"
_LABEL, _DECISION = "Annotation", "Decision"
_WRITTEN = (_SELECTION, _VIEW, _CHANNEL, _BEGIN, _END, _LOW, _HIGH, _PATH, _OFFSET)
_PROVENANCE = {
    "format_version": "Halocline Format",
    "halocline_version": "Halocline Version",
    "settings": "Halocline Settings",
}
_COLUMNS = [
    Column(_BEGIN),
    Column(_END),
    Column(_LOW, aliases=("Low Frequency",)),
    Column(_HIGH, aliases=("High Frequency",)),
    *(
        Column(name, required=False)
        for name in (_SELECTION, _VIEW, _CHANNEL, _PATH, _FILE, _OFFSET, _LABEL, _DECISION)
    ),
    # They describe the table, so they are no notes for the next export to repeat.
    *(Column(title, required=False) for title in _PROVENANCE.values()),
]
# Readers that are built on pandas, such as crowsetta, refuse a label that it takes for missing.
_NO_LABEL = "unlabelled"
_LOOKS_MISSING = ("na", "n/a", "nan", "none", "null", "#n/a", "<na>")
_OTHER_LABELS = ("label", "species", "common name", "class", "type", "tags", "comment", "notes")


@dataclass(frozen=True, slots=True)
class Imported:
    annotations: tuple[Annotation, ...]
    notices: tuple[str, ...] = ()


def write_raven(
    path: Path,
    annotations: Sequence[Annotation],
    recording: SoundRecording,
    measures: Sequence[dict[str, Any]],
    provenance: Mapping[str, Any],
) -> None:
    """Write a selection table. Notes, `measures` and the `provenance` become free columns."""
    made_by = {title: provenance[name] for name, title in _PROVENANCE.items()}
    clock = FileClock(recording)
    free = [
        {
            **each.notes,
            **measured,
            _DECISION: each.decision,
            _LABEL: each.label.strip() or _NO_LABEL,
        }
        for each, measured in zip(annotations, measures, strict=True)
    ]
    names = list(dict.fromkeys(name for columns in free for name in columns))
    rows: list[Sequence[Any]] = [[*_WRITTEN, *names, *made_by]]
    for number, (each, columns) in enumerate(zip(annotations, free, strict=True), 1):
        file, offset_s = clock.locate(each.start_s)
        times_s = (file.joined_s + offset_s, clock.joined_s(each.end_s))
        source = str(file.path.absolute()) if file.path else ""
        box = map(float, (*times_s, each.low_hz, each.high_hz))
        selection = [number, "Spectrogram 1", each.channel + 1, *box]
        rows.append([*selection, source, offset_s, *map(columns.get, names), *made_by.values()])
    with atomic_path(path) as scratch:
        text = "".join("\t".join(map(_cell, row)) + "\n" for row in rows)
        scratch.write_text(text, encoding="utf-8")


def one_line(text: str) -> str:
    """Neither Raven nor Audacity quotes a cell, so a tab or a line break must become a space."""
    return " ".join(text.replace("\t", " ").splitlines())


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6f}" if math.isfinite(value) else ""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = one_line(value)
    if _is_number(text):
        return text
    is_misread = text.startswith('"') or text.casefold() in _LOOKS_MISSING
    return f"'{text}" if is_misread else str(as_text(text))


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdigit()


def _text(cell: str) -> str:
    """Undo the apostrophe with which `_cell` keeps text from running as a formula."""
    return cell[1:] if cell.startswith("'") and _cell(cell[1:]) == cell else cell


def read_raven(path: str | PathLike[str], recording: SoundRecording) -> Imported:
    """Read a selection table onto a recording's timeline, keeping its free columns as notes.

    Returns
    -------
    The `annotations`, and `notices` of any selections that were left out.

    Examples
    --------
    >>> with open("selections.txt", "w") as file:
    ...     print("Begin Time (s),End Time (s),Low Freq (Hz),High Freq (Hz),Species", file=file)
    ...     print("1,4,15,25,fin whale", file=file)
    >>> sound = io.SoundRecording.from_samples(np.zeros(10_000), 1000)
    >>> lofar.read_raven("selections.txt", sound).annotations[0].label
    'fin whale'
    """
    table = read_table(path, _COLUMNS)
    clock = FileClock(recording)
    begins_s, ends_s, lows_hz, highs_hz = (table.numbers(n) for n in (_BEGIN, _END, _LOW, _HIGH))
    channels = table.integers(_CHANNEL) if _CHANNEL in table else [1] * len(table)
    label_column = _label_column(table)
    labels, decisions = _texts(table, label_column), _texts(table, _DECISION)
    notes = {
        _text(name): _texts(table, name) for name in table.other_columns if name != label_column
    }
    joined_s, notices = _joined_starts(table, clock)

    annotations = []
    for row in _selection_rows(table):
        if begins_s[row] < 0 or ends_s[row] < begins_s[row]:
            raise table.fault(
                row, "times must start from 0, and the end must follow the beginning."
            )
        if lows_hz[row] < 0 or highs_hz[row] < lows_hz[row]:
            raise table.fault(
                row, "the high frequency must not be below the low one, nor negative."
            )
        if (start_s := joined_s[row]) is None:
            continue
        if not 1 <= channels[row] <= recording.channels:
            raise table.fault(row, f"the recording has channels 1 to {recording.channels} only.")
        if start_s > clock.joined_duration_s:
            raise table.fault(
                row,
                f"the selection begins at {start_s:g} s, after the recording's "
                f"{clock.joined_duration_s:g} s. Open the files that the table was made on.",
            )
        span_s = clock.timeline_span(start_s, start_s + float(ends_s[row] - begins_s[row]))
        own = {name: texts[row] for name, texts in notes.items() if texts[row]}
        decision: Any = decisions[row].casefold()
        if decision not in get_args(Decision):  # somebody else's column of that name
            decision, own[f"Original {_DECISION}"] = "", decisions[row]
        annotations.append(
            Annotation(
                start_s=span_s[0],
                end_s=span_s[1],
                low_hz=float(lows_hz[row]),
                high_hz=float(highs_hz[row]),
                channel=int(channels[row]) - 1,
                source="imported",
                decision=decision,
                label="" if labels[row] == _NO_LABEL else labels[row],
                notes=own,
            )
        )
    return Imported(tuple(annotations), notices if len(table) else ("The table has no rows.",))


def _label_column(table: Table) -> str:
    found = (name for name in table.other_columns if name.casefold() in _OTHER_LABELS)
    return _LABEL if _LABEL in table else next(found, _LABEL)


def _texts(table: Table, name: str) -> list[str]:
    texts = table.texts(name) if name in table else [""] * len(table)
    for row, text in enumerate(texts):
        if "\t" in text and "\n" in text:  # it swallowed the rows that follow
            raise table.fault(row, f"a quotation mark in “{name}” is never closed. Remove it.")
    return list(map(_text, texts))


def _selection_rows(table: Table) -> list[int]:
    """Raven repeats a selection for each view; the spectrogram's row has the most to say."""
    views, rows = _texts(table, _VIEW), dict[tuple[object, ...], int]()
    columns = [_texts(table, name) for name in (_SELECTION, _CHANNEL, _BEGIN, _END, _PATH, _FILE)]
    for row, key in enumerate(zip(*columns, strict=True)):
        if key not in rows:
            rows[key] = row
        elif not key[0] or views[row] == views[rows[key]]:
            rows[(*key, row)] = row
        elif views[row].casefold().startswith("spectrogram"):
            rows[key] = row
    return list(rows.values())


def _joined_starts(table: Table, clock: FileClock) -> tuple[list[float | None], tuple[str, ...]]:
    """Return where each row begins in the joined files (None: in a file that is not open)."""
    begins_s: list[float | None] = table.numbers(_BEGIN).tolist()
    named = _texts(table, _PATH if _PATH in table else _FILE)
    if not any(named):
        return begins_s, ()
    files = {name: _find_file(name, clock) for name in set(named) if name}
    strangers = sorted(PureWindowsPath(name).name for name, file in files.items() if not file)
    if len(strangers) == len(files):
        if len(files) > 1:
            raise InputError(
                f"{table.path.name} was made on other files, such as {strangers[0]}. "
                "Open those first."
            )
        return begins_s, (f"The table was made on {strangers[0]}, not on this recording.",)
    if _OFFSET in table:
        offsets_s = table.numbers(_OFFSET, blank=math.nan).tolist()
        for row, name in enumerate(named):
            if name and not math.isnan(offsets_s[row]):
                file = files[name]
                begins_s[row] = file.joined_s + offsets_s[row] if file else None
    elif len(files) > 1 or len(clock.files) > 1:
        _check_begins_lie_in_their_files(table, [files.get(name) for name in named], strangers)
    left_out = f"Selections in {len(strangers)} file(s) that are not open were left out."
    return begins_s, (left_out,) if strangers else ()


def _check_begins_lie_in_their_files(
    table: Table, files: list[PlacedFile | None], strangers: list[str]
) -> None:
    for row, (file, begin_s) in enumerate(zip(files, table.numbers(_BEGIN), strict=True)):
        if strangers or (file and not -1e-3 <= begin_s - file.joined_s <= file.duration_s):
            raise table.fault(
                row,
                "the table was made on another set of files. Open the same files, or add the "
                f"“{_OFFSET}” measurement in Raven.",
            )


def _find_file(name: str, clock: FileClock) -> PlacedFile | None:
    """Match by file name, as tables travel between machines; folders settle a tie."""
    parts = [part.casefold() for part in reversed(PureWindowsPath(name).parts)]

    def shared_parts(file: PlacedFile) -> int:
        own = [part.casefold() for part in reversed(file.path.parts)] if file.path else []
        same = [a == b for a, b in zip(parts, own, strict=False)]
        return [*same, False].index(False)

    best = max(clock.files, key=shared_parts)
    return best if shared_parts(best) else None
