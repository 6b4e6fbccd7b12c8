"""Where a recording ran into the limits of its converter."""

import numpy as np
from numpy.typing import NDArray

from halocline.io.recordings import SoundRecording
from halocline.progress import Progress, silent

FULL_SCALE = (0.9999, 1.0)  # from the highest 16-bit value
_LEAST_SAMPLES = 3
_CHANCE_DEVIATIONS = 3.0  # a quiet, coarsely rounded sound repeats its extremes
_BLOCK_SAMPLES = 2**19


def clipped_seconds(
    recording: SoundRecording, channel: int = 0, progress: Progress = silent
) -> list[int]:
    """Return the seconds of the timeline in which a channel clips."""
    seconds: set[int] = set()
    for segment in recording.segments:
        for start in range(segment.start, segment.stop, _BLOCK_SAMPLES):
            progress(start / recording.length)
            samples = recording.read(start, min(start + _BLOCK_SAMPLES, segment.stop), channel)
            seconds.update(seconds_clipped_in(samples, start, recording.rate_hz))
    return sorted(seconds)


def seconds_clipped_in(samples: NDArray[np.float32], start: int, rate_hz: float) -> list[int]:
    """The same for one block, whose first sample is number `start` of the timeline."""
    return np.unique((clipped_samples(samples) + start) // rate_hz).astype(int).tolist()


def clipped_samples(samples: NDArray[np.float32]) -> NDArray[np.intp]:
    """Return the positions of the samples that lie on a rail.

    A rail is full scale or, since a file may have been scaled after it clipped, an extreme that
    holds more samples, beyond chance, than the whole 5 % of the range next to it.
    """
    lowest, highest = float(np.fmin.reduce(samples)), float(np.fmax.reduce(samples))
    found = [np.empty(0, np.intp)]
    if not lowest < highest:
        return found[0]
    for rail, other in ((lowest, highest), (highest, lowest)):
        on_rail = samples == rail
        count = np.count_nonzero(on_rail)
        if count < _LEAST_SAMPLES:
            continue
        edge = rail + 0.05 * (other - rail)
        beside = np.count_nonzero(samples > edge if rail > other else samples < edge) - count
        piled_up = beside > 0 and count - beside > _CHANCE_DEVIATIONS * (count + beside) ** 0.5
        if piled_up or FULL_SCALE[0] <= abs(rail) <= FULL_SCALE[1]:
            found.append(np.flatnonzero(on_rail))
    return np.concatenate(found)
