"""The long-term spectral average: minutes of levels gathered into the columns of a picture."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float32s, Float64s, Floats, Indices, Mask
from halocline.io.recordings import SoundRecording
from halocline.lofar.levels.band_levels import BandLevels
from halocline.lofar.levels.minutes import ROW_S, Welch
from halocline.lofar.levels.table import STEP_DB, LevelTable
from halocline.lofar.lofargram.coverage import Coverage
from halocline.lofar.lofargram.grid import Span
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

_WIDEST_BRIDGE_COLUMNS = 4
_SHORT_ROWS = 8  # of a few seconds each, which are read together


def _mean_db(table: LevelTable) -> Floats:
    return 10 * np.log10(table.mean_density())


def _median_db(table: LevelTable) -> Floats:
    ordered = np.sort(table.steps[table.full_rows()].T.astype(np.int32, order="C"))
    count = ordered.shape[1]
    return (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) * (STEP_DB / 2)


def _peak_db(table: LevelTable) -> Floats:
    return table.steps[table.sound_s > 0].max(axis=0) * STEP_DB


STATISTICS: dict[str, Callable[[LevelTable], Floats]] = {
    "mean": _mean_db,
    "median": _median_db,
    "peak": _peak_db,
}


@dataclass(frozen=True, eq=False)
class Ruler:
    """Places along a picture, in seconds: of the timeline, or with `closed` gaps of the sound."""

    coverage: Coverage
    closed: bool

    @property
    def length_s(self) -> float:
        return self.coverage.sound_s if self.closed else float(self.coverage.ends_s[-1])

    @cached_property
    def cycle_s(self) -> float:
        """The usual time from the start of one run to the start of the next."""
        starts_s = self.coverage.starts_s
        return float(np.median(np.diff(starts_s))) if len(starts_s) > 2 else 0.0

    def place_s(self, time_s: ArrayLike) -> Float64s:
        return self.coverage.to_sound_s(time_s) if self.closed else np.asarray(time_s, float)

    def time_s(self, place_s: ArrayLike) -> Float64s:
        return self.coverage.to_time_s(place_s) if self.closed else np.asarray(place_s, float)

    def span_s(self, places_s: Span) -> Span:
        """The times of two places. One that ends at a join ends with the earlier run."""
        start_s, end_s = self.time_s([places_s[0], places_s[1] - 1e-6]).tolist()
        return start_s, end_s + 1e-6

    def column_edges_s(self, places_s: Span, count: int) -> Float64s:
        """About `count` columns that cover the places, and keep their edges as the view pans.

        Where a duty cycle is too fine to see, a column is a whole number of cycles wide. Otherwise
        the picture would be stripes of gap, or beat against the cycle.
        """
        width_s = (places_s[1] - places_s[0]) / count
        if not self.closed and 0 < self.cycle_s < _WIDEST_BRIDGE_COLUMNS * width_s:
            width_s = self.cycle_s * max(round(width_s / self.cycle_s), 1)
        elif width_s > ROW_S:
            width_s = ROW_S * round(width_s / ROW_S)
        first = math.floor(max(places_s[0], 0) / width_s)
        stop = math.ceil(min(places_s[1], self.length_s) / width_s)
        return np.arange(first, max(stop, first + 2) + 1, dtype=float) * width_s


@dataclass(frozen=True, kw_only=True, eq=False)
class LongAverage:
    edges_s: Float64s  # of the columns, as places on the ruler
    levels_db: Float32s  # [column, band]; NaN where a column holds no sound
    firsts: Indices  # each column holds these rows of the levels
    stops: Indices
    recorded: Mask  # of each column, whether or not its levels are known yet

    @property
    def centres_s(self) -> Float64s:
        return (self.edges_s[:-1] + self.edges_s[1:]) / 2

    def gathered_db(self, levels_db: Float64s, sound_s: Floats, statistic: str) -> Float64s:
        """One level a row, such as a band's, gathered into the same columns."""
        counts = self.stops - self.firsts
        columns = np.repeat(np.arange(len(counts)), counts)
        rows = np.repeat(self.firsts - np.cumsum(counts) + counts, counts) + np.arange(len(columns))
        heard = sound_s[rows] > 0
        columns, values_db, weights = columns[heard], levels_db[rows[heard]], sound_s[rows[heard]]
        known, firsts, sizes = np.unique(columns, return_index=True, return_counts=True)
        gathered = np.full(len(counts), np.nan)
        if statistic == "mean":
            energy = np.bincount(columns, weights * 10 ** (values_db / 10))[known]
            gathered[known] = 10 * np.log10(energy / np.bincount(columns, weights)[known])
        else:
            ordered = values_db[np.lexsort((values_db, columns))]
            picks = [sizes - 1] if statistic == "peak" else [(sizes - 1) // 2, sizes // 2]
            gathered[known] = np.mean([ordered[firsts + pick] for pick in picks], axis=0)
        return gathered


def long_average(
    levels: BandLevels,
    ruler: Ruler,
    edges_s: Float64s,
    statistic: str = "mean",
    progress: Progress = silent,
) -> LongAverage:
    """A column holds the minutes whose middles lie in it, or else the one that it lies in."""
    coverage, table = ruler.coverage, levels.table
    # In seconds of sound, a minute reaches no further than its sound does.
    lows_s, highs_s = (coverage.to_sound_s(table.starts_s + late_s) for late_s in (0, ROW_S))
    cuts_s = np.clip(edges_s, 0, ruler.length_s) if ruler.closed else coverage.to_sound_s(edges_s)
    bounds = np.searchsorted((lows_s + highs_s) / 2, cuts_s)
    firsts, stops = bounds[:-1].copy(), bounds[1:].copy()
    middles_s = (cuts_s[:-1] + cuts_s[1:]) / 2
    around = np.minimum(np.searchsorted(highs_s, middles_s), len(table) - 1)
    inside = (lows_s[around] <= middles_s) & (middles_s <= highs_s[around])
    recorded = np.diff(cuts_s) > 1e-6
    narrow = (firsts == stops) & recorded & inside
    firsts[narrow], stops[narrow] = around[narrow], around[narrow] + 1

    levels_db = np.full((len(firsts), len(table.bands)), np.nan, np.float32)
    heard_before = np.append(0, np.cumsum(table.sound_s > 0))
    heard = heard_before[stops] > heard_before[firsts]
    single = heard & (stops - firsts == 1)
    levels_db[single] = table.steps[firsts[single]] * np.float32(STEP_DB)
    for column in np.flatnonzero(heard & ~single).tolist():
        progress(column / len(firsts))
        levels_db[column] = STATISTICS[statistic](table.part(slice(firsts[column], stops[column])))
    levels_db += levels.offsets_db.astype(np.float32)
    return LongAverage(
        edges_s=edges_s, levels_db=levels_db, firsts=firsts, stops=stops, recorded=recorded
    )


def short_levels(
    recording: SoundRecording, levels: BandLevels, spans_s: Float64s, progress: Progress = silent
) -> BandLevels:
    """Levels like those given, from the sound itself, with a row for each short span."""
    welch = Welch(recording, levels.level_settings.channel)
    table = LevelTable.blank(welch.bands, spans_s[:, 0])
    # A window's length more, so that neighbours share no gap between their windows.
    reaches = np.rint((spans_s + np.array([-0.5, 0.5])) * recording.rate_hz).astype(int).tolist()
    blocks = (reaches[first : first + _SHORT_ROWS] for first in range(0, len(table), _SHORT_ROWS))
    for row, mean in enumerate(chain.from_iterable(map_blocks(welch.spectra, blocks))):
        progress(row / len(table))
        table.sound_s[row], table.steps[row] = mean.sound_s, mean.steps
    return replace(levels, table=table)
