"""The parts of a report's JSON that let it be read back whole, and the reading."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.recordings import Segment, SoundRecording
from halocline.lofar.annotations.annotation import Annotation, id_of
from halocline.lofar.annotations.packing import unpacked
from halocline.lofar.calibration import Calibration
from halocline.lofar.contacts.contact import Contact
from halocline.lofar.contacts.gathering import ContactSettings
from halocline.lofar.detection import METHODS, Detection, DetectionSettings
from halocline.lofar.detection.chances import Chances
from halocline.lofar.report import Report

_STEPS = 255  # in which a probability is stored
_Run = tuple[int | None, int, int, int]  # a segment's file, start, stop, and offset in the file


@dataclass(frozen=True)
class _Unread:
    """Stands for samples, of which a stored result holds only the number."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any] = np.dtype(np.float32)  # noqa: RUF009

    def __getitem__(self, index: Any) -> Any:
        raise InputError("A stored result holds no sound. Open it with `result.origin.open()`.")


@dataclass(frozen=True, kw_only=True)
class _Outline:
    """The `recording` of a stored result."""

    files: list[str]
    start_utc: datetime | None
    duration_s: float
    sample_rate_hz: float
    notices: tuple[str, ...]
    clipped_seconds: list[int]
    channels: int | None = None
    segments: tuple[_Run, ...] = ()


def recording_values(recording: SoundRecording, clipped_seconds: Sequence[int]) -> dict[str, Any]:
    numbers: dict[Path | None, int] = {path: n for n, path in enumerate(recording.paths)}
    return {
        "files": recording.paths,
        "start_utc": recording.start_time and recording.start_time.isoformat(),
        "duration_s": recording.duration_s,
        "sample_rate_hz": recording.rate_hz,
        "notices": recording.notices,
        "clipped_seconds": list(clipped_seconds),
        "channels": recording.channels,
        "segments": [
            (numbers.get(s.path), s.start, s.stop, s.file_offset) for s in recording.segments
        ],
    }


def detection_values(detection: Detection) -> dict[str, Any]:
    """All but its tracks, which the report's lines hold."""
    # Rows of zeros are left out, so that gaps in the sound cost nothing.
    chances = detection.chances
    kept = chances.values.any(axis=1)
    steps = np.rint(chances.values[kept] * _STEPS).astype(np.uint8)
    grid = {
        "shape": (chances.steps, steps.shape[1]),
        "row_steps": _squeezed(np.diff(chances.rows[kept], prepend=0).astype("<u4").tobytes()),
        "cells": _squeezed(steps.tobytes()),
    }
    values = asdict(replace(detection, tracks=(), chances=Chances()))
    del values["tracks"], values["chances"]
    return {"present": detection.present} | values | {"probability": grid}


def read_result(path: Path, stored: Mapping[str, Any], origin: Origin) -> Report:
    """The report of a JSON file of any release, or of `exporting.json_values`."""
    detector = DetectionSettings.from_values(stored["settings"])
    calibration = Calibration.from_values(stored["settings"])
    outline = unpacked(_Outline, stored["recording"])
    records = [*stored["tracks"], *stored["annotations"]]
    marks = [unpacked(Annotation, _completed(record, calibration)) for record in records]
    if "origin" not in stored:
        origin = Origin(paths=tuple(map(Path, outline.files)), kind="sound")
    report = Report(
        origin=origin,
        settings=(detector, ContactSettings.from_values(stored["settings"])),
        calibration=calibration,
        recording=_recording(outline, records, origin),
        annotations=marks,
        contacts=[unpacked(Contact, each) for each in stored.get("contacts", ())],
        detection=_detection(stored, detector, marks) if "score" in stored else None,
        clipped_seconds=outline.clipped_seconds,
    )
    # The levels are those that were stored, though the curve's file may have gone or changed.
    vars(report)["offsets_db"] = {
        mark.id: 0.0 if mark.level_dbfs is None else record["level_db"] - mark.level_dbfs
        for mark, record in zip(marks, records, strict=True)
    }
    return report


def _completed(record: Mapping[str, Any], calibration: Calibration) -> Mapping[str, Any]:
    """Release 0.1 stored no id, and the calibrated level alone."""
    if "id" in record:
        return record
    level_db = record["level_db"]
    if level_db is not None:
        with suppress(InputError):  # without its curve, the level stays as it was stored
            level_db -= float(calibration.offset_db(record["frequency_hz"]))
    return {**record, "level_dbfs": level_db, "id": id_of(*record.values())}


def _recording(
    outline: _Outline, records: Sequence[Mapping[str, Any]], origin: Origin
) -> SoundRecording:
    paths, rate_hz = tuple(map(Path, outline.files)), outline.sample_rate_hz
    if not outline.segments and len(paths) > 1:
        with suppress(InputError):  # only the files themselves know where each of them ends
            opened = replace(origin, overrides={"sample_rate_hz": rate_hz}).open()
            if isinstance(opened, SoundRecording) and opened.duration_s == outline.duration_s:
                return opened
    channels = outline.channels or 1 + max((record["channel"] for record in records), default=0)
    return SoundRecording(
        name=paths[0].name if paths else "samples",
        paths=paths,
        notices=outline.notices,
        rate_hz=rate_hz,
        start_time=outline.start_utc,
        segments=tuple(
            Segment(
                start=start,
                file_offset=offset,
                samples=_Unread((stop - start, channels)),
                path=None if number is None else paths[number],
            )
            for number, start, stop, offset in outline.segments
            or _segments_shown_by(records, outline)
        ),
    )


def _segments_shown_by(records: Sequence[Mapping[str, Any]], outline: _Outline) -> list[_Run]:
    """Release 0.1 stored no layout, but each record says where its own file begins."""
    numbers = {PureWindowsPath(file).name: n for n, file in enumerate(outline.files)}
    starts = {0 if outline.files else None: 0} | {
        numbers[r["file"]]: round((r["start_s"] - r["file_offset_s"]) * outline.sample_rate_hz)
        for r in records
        if r["file"] in numbers
    }
    ordered = sorted(starts, key=starts.__getitem__)
    stops = [*(starts[n] for n in ordered[1:]), round(outline.duration_s * outline.sample_rate_hz)]
    return [(n, starts[n], stop, 0) for n, stop in zip(ordered, stops, strict=True)]


def _detection(
    stored: Mapping[str, Any], settings: DetectionSettings, marks: Sequence[Annotation]
) -> Detection:
    resolution_hz = settings.resolution_hz or 1.0
    assumed = {"resolution_hz": resolution_hz, "time_step_s": 1 / resolution_hz}
    alpha = np.nan if stored["alpha"] is None else stored["alpha"]
    bare = unpacked(Detection, {**assumed, **stored, "alpha": alpha, "tracks": ()})
    tracks = tuple(each.as_track() for each in marks if each.stands and each.source in METHODS)
    return replace(bare, tracks=tracks, chances=_chances(stored.get("probability")))


def _chances(stored: Mapping[str, Any] | None) -> Chances:
    if stored is None:
        return Chances()
    rows = np.frombuffer(_unsqueezed(stored["row_steps"]), "<u4")
    steps = np.frombuffer(_unsqueezed(stored["cells"]), np.uint8)
    values = np.divide(steps.reshape(len(rows), stored["shape"][1]), _STEPS, dtype=np.float32)
    return Chances(steps=stored["shape"][0], rows=rows.cumsum(dtype=np.intp), values=values)


def _squeezed(data: bytes) -> str:
    return b64encode(zlib.compress(data)).decode()


def _unsqueezed(text: str) -> bytes:
    try:
        return zlib.decompress(b64decode(text))
    except zlib.error as error:
        raise ValueError("its probabilities cannot be unpacked") from error
