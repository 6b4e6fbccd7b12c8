"""The receiver operating characteristic of any detector that gives scores."""

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s


def roc_curve(signal_scores: ArrayLike, noise_scores: ArrayLike) -> tuple[Float64s, Float64s]:
    """False-alarm and detection rates as the threshold falls; NaN for a kind with no scores."""
    signal, noise = (np.sort(np.asarray(each, float)) for each in (signal_scores, noise_scores))
    thresholds = np.unique(np.r_[signal, noise])[::-1]
    false_alarm, detection = (
        np.r_[0, len(scores) - np.searchsorted(scores, thresholds)] / (len(scores) or np.nan)
        for scores in (noise, signal)
    )
    return false_alarm, detection


def area_under_roc(signal_scores: ArrayLike, noise_scores: ArrayLike) -> float:
    """The chance that a signal scores above noise, with ties counted as half."""
    false_alarm, detection = roc_curve(signal_scores, noise_scores)
    return float(np.trapezoid(detection, false_alarm))
