"""What the long view draws of one stretch, made on a worker's thread."""

from dataclasses import dataclass

import numpy as np

from halocline.array_types import Float64s
from halocline.io.recordings import SoundRecording
from halocline.lofar import BandLevels
from halocline.lofar.deployment.long_average import LongAverage, Ruler, long_average, short_levels
from halocline.lofar.levels.minutes import ROW_S
from halocline.lofar.lofargram.grid import Span
from halocline.progress import Progress

COLUMNS = 700  # across the view: about one for each pixel
_MOST_FRESH_SAMPLES = 2**28  # about two seconds of work
_SHORTEST_COLUMN_S = 1.0


@dataclass(frozen=True, kw_only=True, eq=False)
class LongPicture:
    ruler: Ruler
    levels: BandLevels
    statistic: str
    average: LongAverage
    band_db: Float64s  # each column's level in the chosen band
    column_s: float  # the time that a column averages

    def covers(self, places_s: Span) -> bool:
        edges_s, (start_s, end_s) = self.average.edges_s, places_s
        return bool(
            edges_s[0] <= max(start_s, 0) and min(end_s, self.ruler.length_s) <= edges_s[-1]
        )


def from_minutes(
    levels: BandLevels, ruler: Ruler, places_s: Span, statistic: str, progress: Progress
) -> LongPicture:
    """The view and as much again on either side, so that it can be panned."""
    length_s = places_s[1] - places_s[0]
    edges_s = ruler.column_edges_s((places_s[0] - length_s, places_s[1] + length_s), 3 * COLUMNS)
    average = long_average(levels, ruler, edges_s, statistic, progress)
    return LongPicture(
        ruler=ruler,
        levels=levels,
        statistic=statistic,
        average=average,
        band_db=average.gathered_db(levels.broadband_db, levels.sound_s, statistic),
        column_s=max(edges_s[1] - edges_s[0], ROW_S),
    )


def from_sound(
    coarse: LongPicture, recording: SoundRecording, places_s: Span, progress: Progress
) -> LongPicture | None:
    """Where a minute is many pixels wide, the same picture with columns of a few seconds."""
    ruler, length_s = coarse.ruler, places_s[1] - places_s[0]
    wider_s = places_s[0] - length_s / 4, places_s[1] + length_s / 4
    edges_s = ruler.column_edges_s(
        wider_s, min(COLUMNS, int(1.5 * length_s / _SHORTEST_COLUMN_S) + 1)
    )
    column_s, sound_s = edges_s[1] - edges_s[0], ruler.coverage.sound_in_s(ruler.span_s(wider_s))
    if column_s > ROW_S / 4 or sound_s * recording.rate_hz > _MOST_FRESH_SAMPLES:
        return None
    spans_s = np.column_stack([ruler.time_s(edges_s[:-1]), ruler.time_s(edges_s[1:] - 1e-6)])
    recorded = np.diff(ruler.coverage.to_sound_s(spans_s))[:, 0] > 0
    short = short_levels(recording, coarse.levels, spans_s, progress)
    short.sound_s[~recorded] = 0  # its windows reach into the sound beside a gap
    firsts = np.searchsorted(coarse.levels.times_s, ruler.time_s(edges_s[:-1]) - ROW_S, "right")
    average = LongAverage(
        edges_s=edges_s, levels_db=short.psd_db, firsts=firsts, stops=firsts, recorded=recorded
    )
    return LongPicture(
        ruler=ruler,
        levels=coarse.levels,
        statistic="mean",
        average=average,
        band_db=short.broadband_db,
        column_s=column_s,
    )
