"""A deployment cut into pieces that are searched one by one."""

from bisect import bisect_left, bisect_right
from dataclasses import replace

import numpy as np

from halocline.array_types import Int64s
from halocline.io.lazy import Part
from halocline.io.recordings import Segment, SoundRecording
from halocline.lofar.lofargram.coverage import cells_touched, unbroken_runs

_PIECE_S = 3600.0
_SHORTEST_CUT_S = 900.0  # a run is not cut so near to either of its ends
_BRIDGED_GAP_S = 30.0  # a recorder drops a few seconds between files


def plan_pieces(recording: SoundRecording) -> Int64s:
    """Return [piece, (start, stop)] in samples: each run of sound, cut on the hours of the clock.

    The cuts do not depend on where the timeline begins, so adding files leaves them in place.
    """
    rate_hz, runs = recording.rate_hz, unbroken_runs(recording)
    apart = runs[1:, 0] - runs[:-1, 1] > _BRIDGED_GAP_S * rate_hz
    starts, stops = runs[np.append(True, apart), 0], runs[np.append(apart, True), 1]
    late_s = recording.start_time.timestamp() % _PIECE_S if recording.start_time else 0.0
    firsts = np.ceil((starts / rate_hz + late_s + _SHORTEST_CUT_S) / _PIECE_S).astype(np.int64)
    lasts = np.floor((stops / rate_hz + late_s - _SHORTEST_CUT_S) / _PIECE_S).astype(np.int64)
    hours = cells_touched(firsts, lasts + 1)
    cuts = np.rint((hours * _PIECE_S - late_s) * rate_hz).astype(np.int64)
    return np.column_stack([np.sort(np.append(ends, cuts)) for ends in (starts, stops)])


def segments_within(recording: SoundRecording, start: int, stop: int, at: int = 0) -> list[Segment]:
    """The sound between two samples, moved so that `start` lies `at` another."""
    first = bisect_right(recording.segments, start, key=lambda segment: segment.stop)
    last = bisect_left(recording.segments, stop, key=lambda segment: segment.start)
    return [
        replace(
            each,
            start=max(each.start - start, 0) + at,
            samples=Part(
                each.samples, max(start - each.start, 0), min(stop, each.stop) - each.start
            ),
            path=None,
        )
        for each in recording.segments[first:last]
    ]
