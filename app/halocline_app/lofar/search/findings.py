"""A detector's result, made ready for the screen on the worker's thread."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from halocline.io.recordings import SoundRecording
from halocline.lofar import (
    ContactSettings,
    Detection,
    DetectionSettings,
    Report,
    detect_recording,
    detected_lines,
)
from halocline.lofar.detection import METHODS, SUPPRESSORS
from halocline.roc import roc_curve
from halocline_app.shell.jobs import Reporter

_ROC_CELLS = 30_000


@dataclass(frozen=True, kw_only=True)
class CellScore:
    """Against a simulated scene's truth, cell by cell."""

    mean_iou: float
    line_location_accuracy: float
    false_cells: NDArray[np.floating]  # the ROC curve, as shares of noise cells and of line cells
    found_cells: NDArray[np.floating]


@dataclass(frozen=True, kw_only=True, eq=False)
class Findings:
    report: Report
    detection: Detection
    complete: bool
    score: CellScore | None

    @cached_property
    def tint(self) -> NDArray[np.float32]:
        """The probability, where something is detected."""
        if not self.detection.probability.size:
            return self.detection.probability
        return np.where(self.detection.detected, self.detection.probability, np.float32(0))

    def summary(self) -> str:
        report, settings = self.report, self.report.detector
        counts = {
            "contact": len(report.contacts),
            "line": sum(a.stands for a in report.annotations),
        }
        found = ", ".join(f"{n:,} {what}{'s' * (n != 1)}" for what, n in counts.items() if n)
        parts = [f"{found or 'No line'}{'' if self.complete else ' so far'} in {report.searched}"]
        if ignored := sum(each.decision == "ignored" for each in report.annotations):
            parts.append(f"{ignored} known and ignored")
        if settings.noise_stretch_s:
            parts.append("threshold set on marked noise")
        if self.score:
            parts.append(f"mIoU {self.score.mean_iou:.2f}")
            parts.append(f"LLA {self.score.line_location_accuracy:.2f}")
        if np.isfinite(self.detection.alpha):
            parts.append(f"noise α {self.detection.alpha:.2f}")
        parts.append(f"{METHODS[settings.method].label}, {SUPPRESSORS[settings.suppressor].label}")
        return "  ·  ".join(parts)


def find(
    recording: SoundRecording,
    settings: DetectionSettings,
    contacts: ContactSettings,
    reporter: Reporter,
) -> Findings:
    def publish(so_far: Detection) -> None:
        lines = detected_lines(so_far, settings)
        report = Report(
            recording=recording, settings=(settings,), detection=so_far, annotations=lines
        )
        reporter.publish(prepared(report, recording, complete=False))

    report = detect_recording(
        recording, settings, None, contacts, progress=reporter, partial=publish
    )
    return prepared(report, recording)


def prepared(report: Report, recording: SoundRecording, *, complete: bool = True) -> Findings:
    detection = report.detection
    assert detection is not None
    scored = complete and "msnr_db" in recording.truth and detection.probability.size
    score = _score(detection, recording) if scored else None
    return Findings(report=report, detection=detection, complete=complete, score=score)


def _score(detection: Detection, recording: SoundRecording) -> CellScore:
    from halocline.lofar.detection.evaluation.metrics import score_against_truth, truth_mask

    scores = score_against_truth(detection, recording.truth)
    on_line = truth_mask(detection, recording.truth)
    cells = [detection.probability[mask] for mask in (on_line, ~on_line)]
    sampled = [np.round(each[:: 1 + len(each) // _ROC_CELLS], 4).tolist() for each in cells]
    false, found = roc_curve(*sampled) if all(sampled) else (np.empty(0), np.empty(0))
    return CellScore(
        mean_iou=scores.mean_iou,
        line_location_accuracy=scores.line_location_accuracy,
        false_cells=false,
        found_cells=found,
    )
