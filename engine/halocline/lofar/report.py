"""Tracks and annotations as JSON, CSV, a Raven table or Audacity labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from halocline.io.recordings import SoundRecording
from halocline.io.writing.output import (
    provenance,
    provenance_columns,
    refuse_overwriting,
    write_csv,
    write_json,
)
from halocline.lofar.annotations.annotation import Annotation
from halocline.lofar.annotations.audacity import write_audacity
from halocline.lofar.annotations.file_clock import FileClock
from halocline.lofar.annotations.raven import write_raven
from halocline.lofar.calibration import Calibration
from halocline.lofar.detection import Detection, DetectionSettings

_CSV_COLUMNS = (
    *("start_s", "end_s", "start_utc", "frequency_hz", "low_hz", "high_hz", "drift_hz_per_s"),
    *("snr_db", "level_db", "level_unit", "family", "harmonic", "fundamental_hz", "channel"),
    *("source", "decision", "label", "file", "file_offset_s", "score"),
)


def detected_lines(detection: Detection, settings: DetectionSettings) -> list[Annotation]:
    """Return a detection's tracks as annotations that nobody has judged yet."""
    details = {"channel": settings.channel, "source": settings.method}
    return [
        Annotation.of_track(
            track,
            resolution_hz=detection.resolution_hz,
            score=track.score,
            # A track keeps its identity from one partial result to the next.
            identity=(*details.values(), track.start_s, track.end_s, track.frequency_hz),
            **details,
        )
        for track in detection.tracks
    ]


def levels_db(annotations: Sequence[Annotation], calibration: Calibration) -> list[float | None]:
    """Return each line's level in the calibration's `level_unit`."""
    offsets_db = calibration.offset_db([each.frequency_hz for each in annotations]).tolist()
    return [
        None if each.level_dbfs is None else each.level_dbfs + offset_db
        for each, offset_db in zip(annotations, offsets_db, strict=True)
    ]


@dataclass(frozen=True, kw_only=True, eq=False)
class Report:
    """What is known about one recording. No method writes over a file of that recording."""

    recording: SoundRecording
    annotations: Sequence[Annotation]
    settings: DetectionSettings = field(default_factory=DetectionSettings)
    calibration: Calibration = field(default_factory=Calibration)
    detection: Detection | None = None
    clipped_seconds: Sequence[int] = ()

    def records(self) -> list[dict[str, Any]]:
        """Return one flat record for each annotation; times are seconds on the timeline."""
        clock, origin, records = FileClock(self.recording), self.recording.start_time, []
        levels = levels_db(self.annotations, self.calibration)
        for each, level_db in zip(self.annotations, levels, strict=True):
            file, offset_s = clock.locate(each.start_s)
            start = origin and origin + timedelta(seconds=each.start_s)
            derived = {
                "frequency_hz": each.frequency_hz,
                "level_db": level_db,
                "level_unit": self.calibration.level_unit,
                "start_utc": start and start.strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z",
                "file": file.path and file.path.name,
                "file_offset_s": offset_s,
            }
            known = vars(each) | derived
            names = (*_CSV_COLUMNS, "notes", "times_s", "frequencies_hz")
            records.append({name: known[name] for name in names})
        return records

    def write_json(self, path: Path) -> None:
        """`tracks` holds the lines that are not rejected; `annotations` holds the rest."""
        self._protect(path)
        groups: dict[str, list[dict[str, Any]]] = {"tracks": [], "annotations": []}
        for each, record in zip(self.annotations, self.records(), strict=True):
            standing = each.is_line and each.decision != "rejected"
            groups["tracks" if standing else "annotations"].append(record)
        recording = {
            "files": self.recording.paths,
            "start_utc": self.recording.start_time and self.recording.start_time.isoformat(),
            "duration_s": self.recording.duration_s,
            "sample_rate_hz": self.recording.rate_hz,
            "notices": self.recording.notices,
            "clipped_seconds": list(self.clipped_seconds),
        }
        summary = ("present", "score", "threshold", "alpha", "analysed_s", "band_hz")
        found = {name: getattr(self.detection, name) for name in summary if self.detection}
        header = provenance(self.settings, self.calibration) | {"recording": recording}
        write_json(path, header | found | groups)

    def write_csv(self, path: Path) -> None:
        self._protect(path)
        notes = list(dict.fromkeys(name for each in self.annotations for name in each.notes))
        rows = [
            [*(record[name] for name in _CSV_COLUMNS), *map(record["notes"].get, notes)]
            for record in self.records()
        ]
        write_csv(path, [*_CSV_COLUMNS, *notes], rows, settings=(self.settings, self.calibration))

    def write_raven(self, path: Path) -> None:
        self._protect(path)
        columns = {
            "start_utc": "Begin UTC",
            "frequency_hz": "Median Freq (Hz)",
            "drift_hz_per_s": "Drift (Hz/s)",
            "snr_db": "Line SNR (dB)",
            "level_db": f"Level ({self.calibration.level_unit})",
            "score": "Line Score",
            "family": "Family",
            "harmonic": "Harmonic",
        }
        measures = [
            {title: record[name] for name, title in columns.items() if record[name] is not None}
            if each.is_line
            else {}
            for each, record in zip(self.annotations, self.records(), strict=True)
        ]
        record = provenance_columns(self.settings, self.calibration)
        write_raven(path, self.annotations, self.recording, measures, record)

    def write_audacity(self, path: Path) -> None:
        self._protect(path)
        write_audacity(path, self.annotations, self.recording)

    def _protect(self, path: Path) -> None:
        curve = self.calibration.calibration_curve
        refuse_overwriting(path, [*self.recording.paths, *([Path(curve)] if curve else [])])
