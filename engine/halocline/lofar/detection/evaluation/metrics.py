"""The paper's measures of detection and reconstruction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Mask
from halocline.lofar.detection.detector import Detection

LINE_PROBABILITY = 0.3  # the cut; the best for an overlap is near half the overlap that is reached


@dataclass(frozen=True)
class TruthScore:
    mean_iou: float
    line_location_accuracy: float


def mean_iou(found: Mask, truth: Mask) -> float:
    """Equation 31: intersection over union, averaged over lines and background."""
    wrong, both = np.count_nonzero(found ^ truth), np.count_nonzero(found & truth)
    neither = found.size - wrong - both
    return sum(right / (right + wrong) if wrong else 1 for right in (both, neither)) / 2


def line_location_accuracy(found: Mask, truth: Mask) -> float:
    """Equation 32: each found cell counts for less the further it lies from a true line."""
    from scipy.ndimage import distance_transform_edt

    if not truth.any():
        return float(not found.any())
    distances = distance_transform_edt(~truth)[found]
    return float(np.sum(1 / (1 + distances**2)) / max(found.sum(), truth.sum()))


def truth_mask(detection: Detection, truth: Mapping[str, NDArray[Any]]) -> Mask:
    """The cells of the detection's grid that hold a simulated line's mean frequency."""
    mask = np.zeros(detection.probability.shape, bool)
    within = (np.arange(4) + 0.5) / 4
    times_s = (np.arange(len(mask))[:, None] + within) * detection.time_step_s
    for path_hz in truth["line_frequencies_hz"]:
        mean_hz = np.interp(times_s, truth["line_times_s"], path_hz).mean(axis=1)
        columns = np.rint((mean_hz - detection.band_hz[0]) / detection.resolution_hz)
        inside = (columns >= 0) & (columns < len(mask[0]))
        mask[inside, columns[inside].astype(np.intp)] = True
    return mask


def score_against_truth(detection: Detection, truth: Mapping[str, NDArray[Any]]) -> TruthScore:
    """The reconstruction is judged whether or not it was detected, as in the paper.

    For noise alone, what is judged is what was shown.
    """
    found, mask = detection.probability > LINE_PROBABILITY, truth_mask(detection, truth)
    if not mask.any():
        found &= detection.detected
    return TruthScore(mean_iou(found, mask), line_location_accuracy(found, mask))
