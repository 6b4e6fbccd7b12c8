"""The ranges that hold echoes: after the direct sound, and before only noise is left."""

import math

import numpy as np

from halocline.array_types import Float64s
from halocline.io.setups import ArraySetup
from halocline.oawrs.beamforming.beams import Beams, Image

_FEWEST_ROWS = 24
_LEVEL_WITHIN = 1.2  # between the two farthest quarters of a ping that ends in noise
_ABOVE_NOISE = 4.0  # of the nearest echoes; an even seabed that never fades is not noise
_WIDE_LOOKS = 30
_NATS = 14.0  # noise passes the threshold about once in a million cells
_SPARE = 1.25


def echo_span_m(beams: Beams, setup: ArraySetup) -> tuple[float, float]:
    """The nearest and the furthest, as half paths.

    A ping that is cut from a tow runs on until the next, so most of it is often noise.
    """
    first_m, last_m = beams.row_edges[[0, -1]].tolist()
    pulse_m = (setup.pulse_s or 0) * setup.sound_speed_mps
    baseline_m = max(frame.pose.baseline_m for frame in beams.frames)
    near_m = max((baseline_m + pulse_m) / 2 + beams.row_step, first_m)
    whole = (beams.rows > near_m) & (beams.rows < last_m - pulse_m / 2)
    if whole.sum() < _FEWEST_ROWS:
        return first_m, last_m
    ends_m = [_last_echo_m(cbf[whole], beams.rows[whole], beams.looks or 1) for cbf in beams.cbf]
    return near_m, min(_SPARE * float(np.median(ends_m)), last_m)


def _last_echo_m(cbf: Image, range_m: Float64s, looks: float) -> float:
    known = (cbf > 0).all(axis=1)
    if known.sum() < _FEWEST_ROWS:
        return math.inf
    level, range_m = cbf[known].astype(float), range_m[known]
    level /= np.median(level[len(level) // 2 :], axis=0)
    typical = np.median(level, axis=1)
    third, fourth = (np.median(part) for part in np.array_split(typical, 4)[2:])
    if third > _LEVEL_WITHIN * fourth or np.median(typical[:5]) < _ABOVE_NOISE:
        return math.inf
    running, last = np.cumsum(level / level[len(level) // 2 :].mean(axis=0), axis=0), 4
    for rows in {1, min(math.ceil(_WIDE_LOOKS / looks), len(level) // 4)}:
        chance = _NATS / (rows * looks)
        means = (running[rows:] - running[:-rows]).max(axis=1) / rows
        last = max([last, *np.flatnonzero(means > 1 + math.sqrt(2 * chance) + chance) + rows])
    return float(range_m[last])
