"""A report as records, and as JSON, CSV, a Raven table or Audacity labels."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from halocline.io.recordings import SoundRecording
from halocline.io.writing.output import provenance_columns, write_csv, write_json
from halocline.lofar.annotations.audacity import write_audacity
from halocline.lofar.annotations.file_clock import FileClock
from halocline.lofar.annotations.raven import write_raven
from halocline.lofar.contacts.contact import FIGURE_COLUMNS
from halocline.lofar.contacts.loudness import summed_levels_db

if TYPE_CHECKING:
    from halocline.lofar.report import Report

CONTACT_COLUMNS = (
    *("id", "label", "decision", "start_s", "end_s", "start_utc", "channel", "lines", "score"),
    *FIGURE_COLUMNS,
    *("closest_utc", "peak_level_db", "level_unit", "file", "file_offset_s"),
)
_OWN_COLUMNS = (
    *("start_s", "end_s", "start_utc", "frequency_hz", "low_hz", "high_hz", "drift_hz_per_s"),
    *("snr_db", "level_db", "level_unit", "family", "harmonic", "fundamental_hz", "channel"),
    *("source", "decision", "label", "file", "file_offset_s", "score", "id", "contact"),
)
# What a line's row repeats of its contact, so that one table holds both.
_REPEATED = ("label", *(name for name in FIGURE_COLUMNS if not name.startswith("fundamental")))
LINE_COLUMNS = (*_OWN_COLUMNS, *(f"contact_{name}" for name in _REPEATED))
_PATH = ("level_dbfs", "resolution_hz", "notes", "times_s", "frequencies_hz", "levels_dbfs")


def line_records(report: "Report") -> list[dict[str, Any]]:
    place, records = _placer(report.recording), []
    contacts = {each.id: each for each in report.contacts}
    for each in report.annotations:
        contact, offset_db = contacts.get(each.contact or ""), report.offsets_db[each.id]
        derived = {
            "frequency_hz": each.frequency_hz,
            "level_db": None if each.level_dbfs is None else each.level_dbfs + offset_db,
            "level_unit": report.calibration.level_unit,
            **{f"contact_{name}": contact and getattr(contact, name) for name in _REPEATED},
        }
        known = place(each.start_s) | derived
        records.append(_record(each, known, (*LINE_COLUMNS, *_PATH)))
    return records


def contact_records(report: "Report") -> list[dict[str, Any]]:
    place, records = _placer(report.recording), []
    for each in report.contacts:
        lines = [line for line in report.lines_of(each) if line.stands] or report.lines_of(each)
        offsets_db = [report.offsets_db[line.id] for line in lines]
        levels_db = summed_levels_db(lines, each.times_s, offsets_db)
        heard_db = levels_db[np.isfinite(levels_db)]
        derived = {
            "lines": len(lines),
            "closest_utc": None if each.closest_s is None else place(each.closest_s)["start_utc"],
            "peak_level_db": float(heard_db.max()) if heard_db.size else None,
            "level_unit": report.calibration.level_unit,
            "levels_db": levels_db,
        }
        known = place(each.start_s) | derived
        names = (*CONTACT_COLUMNS, "times_s", "levels_db", "levels_dbfs")
        records.append(_record(each, known, names))
    return records


def json_values(report: "Report") -> dict[str, Any]:
    """`tracks` holds the lines that are not rejected; `annotations` holds the rest."""
    from halocline.lofar.storing import detection_values, recording_values

    groups: dict[str, list[dict[str, Any]]] = {"tracks": [], "annotations": []}
    for each, record in zip(report.annotations, line_records(report), strict=True):
        own = {name: record[name] for name in (*_OWN_COLUMNS, *_PATH)}
        groups["tracks" if each.stands else "annotations"].append(own)
    recording = recording_values(report.recording, report.clipped_seconds)
    found = detection_values(report.detection) if report.detection else {}
    grid = {"probability": found.pop("probability")} if found else {}  # last, as it is long
    contacts = {"contacts": contact_records(report)}
    return report.header() | {"recording": recording} | found | contacts | groups | grid


def json_file(report: "Report", path: Path) -> None:
    write_json(path, json_values(report))


def lines_csv(report: "Report", path: Path) -> None:
    notes = list(dict.fromkeys(name for each in report.annotations for name in each.notes))
    rows = [
        [*(record[name] for name in LINE_COLUMNS), *map(record["notes"].get, notes)]
        for record in line_records(report)
    ]
    # An imported column must not pass for one of ours.
    titles = [f"imported {name}" if name in LINE_COLUMNS else name for name in notes]
    write_csv(path, [*LINE_COLUMNS, *titles], rows, settings=report.settings)


def contacts_csv(report: "Report", path: Path) -> None:
    rows = [list(row.values()) for row in report.contact_rows()]
    write_csv(path, CONTACT_COLUMNS, rows, settings=report.settings)


def raven_table(report: "Report", path: Path) -> None:
    columns = {
        "start_utc": "Begin UTC",
        "frequency_hz": "Median Freq (Hz)",
        "drift_hz_per_s": "Drift (Hz/s)",
        "snr_db": "Line SNR (dB)",
        "level_db": f"Level ({report.calibration.level_unit})",
        "score": "Line Score",
        "family": "Family",
        "harmonic": "Harmonic",
        "contact": "Contact",
        "contact_label": "Contact Name",
        "contact_shaft_hz": "Shaft (Hz)",
        "contact_shaft_sd_hz": "Shaft SD (Hz)",
        "contact_blades": "Blades",
        "contact_closest_s": "Closest Time (s)",
        "contact_closest_sd_s": "Closest Time SD (s)",
        "contact_closest_m": "Closest Range (m)",
        "contact_closest_sd_m": "Closest Range SD (m)",
        "contact_speed_mps": "Speed (m/s)",
        "contact_speed_sd_mps": "Speed SD (m/s)",
    }
    clock, measures = FileClock(report.recording), []
    for each, record in zip(report.annotations, line_records(report), strict=True):
        if record["contact_closest_s"] is not None:  # Raven's times put the files end to end
            record["contact_closest_s"] = clock.joined_s(record["contact_closest_s"])
        told = {title: record[name] for name, title in columns.items() if record[name] is not None}
        measures.append(told if each.is_line else {})
    made_by = provenance_columns(*report.settings)
    write_raven(path, report.annotations, report.recording, measures, made_by)


def audacity_labels(report: "Report", path: Path) -> None:
    """A label has one text, so a line's begins with the name of its contact."""
    names = {c.id: c.label or f"Contact {n}" for n, c in enumerate(report.contacts, 1)}
    named = [
        replace(each, label=f"{names[each.contact]}: {each.label or f'{each.frequency_hz:.2f} Hz'}")
        if each.contact in names
        else each
        for each in report.annotations
        if each.decision != "ignored"
    ]
    write_audacity(path, named, report.recording)


def utc_text(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z"


def _record(item: object, derived: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: derived[name] if name in derived else getattr(item, name) for name in names}


def _placer(recording: SoundRecording) -> Callable[[float], dict[str, Any]]:
    clock, origin = FileClock(recording), recording.start_time

    def place(time_s: float) -> dict[str, Any]:
        file, offset_s = clock.locate(time_s)
        moment = origin and origin + timedelta(seconds=time_s)
        return {
            "start_utc": moment and utc_text(moment),
            "file": file.path and file.path.name,
            "file_offset_s": offset_s,
        }

    return place
