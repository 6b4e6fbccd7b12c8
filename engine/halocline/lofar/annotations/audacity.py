"""Audacity label files, in and out."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from halocline.errors import InputError
from halocline.io.readers.tables import is_number, parse_number, read_rows
from halocline.io.recordings import SoundRecording
from halocline.io.writing.output import atomic_path
from halocline.lofar.annotations.annotation import Annotation
from halocline.lofar.annotations.file_clock import FileClock
from halocline.lofar.annotations.raven import Imported, one_line


def write_audacity(
    path: Path, annotations: Sequence[Annotation], recording: SoundRecording
) -> None:
    """Write a label, with its frequency range, for everything that is not rejected."""
    clock, lines = FileClock(recording), []
    for each in annotations:
        if each.decision != "rejected":
            default = "noise" if each.decision == "noise" else f"{each.frequency_hz:.2f} Hz"
            start_s, end_s = clock.joined_s(each.start_s), clock.joined_s(each.end_s)
            lines.append(f"{start_s:.6f}\t{end_s:.6f}\t{one_line(each.label) or default}\n")
            lines.append(f"\\\t{each.low_hz:.6f}\t{each.high_hz:.6f}\n")
    with atomic_path(path) as scratch:
        scratch.write_text("".join(lines), encoding="utf-8")


def read_audacity(
    path: str | PathLike[str], recording: SoundRecording, *, channel: int = 0
) -> Imported:
    r"""Read labels as boxes on `channel`. One without a frequency range spans every frequency.

    Examples
    --------
    >>> with open("labels.txt", "w") as file:
    ...     print("1.5\t4\tferry", file=file)
    >>> sound = io.SoundRecording.from_samples(np.zeros(10_000), 1000)
    >>> (box,) = lofar.read_audacity("labels.txt", sound).annotations
    >>> box.start_s, box.end_s, box.high_hz
    (1.5, 4.0, 500.0)
    """
    clock, nyquist_hz = FileClock(recording), recording.rate_hz / 2
    found: list[Annotation] = []
    for row in read_rows(path):
        frequencies = row.cells[0] == "\\" and len(found) > 0
        try:
            cells = row.cells[1:] if frequencies else row.cells
            if not frequencies and not is_number(row.cell(1)):  # one-sided: it marks an instant
                cells = (cells[0], *cells)
            first, second = _pair(cells)
            if frequencies:  # Audacity writes -1 for a limit that is not set
                high_hz = second if second >= 0 else nyquist_hz
                found[-1] = replace(found[-1], low_hz=max(first, 0), high_hz=high_hz)
                continue
            if not 0 <= first <= min(second, clock.joined_duration_s):
                raise InputError("a label must begin within the recording, and before its end.")
            if any("\n" in cell for cell in row.cells):
                raise InputError("a quotation mark is never closed. Remove it.")
        except InputError as error:
            raise InputError(f"{Path(path).name}, line {row.line}: {error}") from None
        start_s, end_s = clock.timeline_span(first, second)
        found.append(
            Annotation(
                start_s=start_s,
                end_s=end_s,
                low_hz=0.0,
                high_hz=nyquist_hz,
                channel=channel,
                source="imported",
                label=" ".join(cells[2:]),
            )
        )
    return Imported(tuple(found))


def _pair(cells: Sequence[str]) -> tuple[float, float]:
    if len(cells) < 2:
        raise InputError("a range needs a low frequency, a tab and a high one.")
    return parse_number(cells[0]), parse_number(cells[1])
