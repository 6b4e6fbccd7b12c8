"""How the levels of many minutes are spread: percentiles and the spectral probability density."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from halocline.array_types import Float32s, Float64s
from halocline.lofar.levels.table import STEP_DB, LevelTable
from halocline.progress import Progress, silent

PERCENTS = (1, 5, 10, 25, 50, 75, 90, 95, 99)
_CHUNK_CELLS, _FEWEST_BANDS = 2**20, 16


@dataclass(frozen=True, kw_only=True, eq=False)
class Distribution:
    """The spread of the minutes' levels in each band, in the result's `density_unit`.

    Attributes
    ----------
    percentiles_db
        [percent, band]: the level below which each of `percents` of the minutes lie.
    mean_db
        [band], averaged in power.
    probability
        The spectral probability density [level, band], a decibel: the share of the minutes that
        lie within half a decibel of each of `levels_db`.

    Examples
    --------
    >>> spread = lofar.band_levels(lofar.simulate(lofar.SceneSettings())).distribution()
    >>> bool(np.allclose(spread.probability.sum(axis=0), 1))
    True
    """

    percents: tuple[float, ...]
    percentiles_db: Float64s
    mean_db: Float64s
    levels_db: Float64s
    probability: Float32s


def distribution_of(
    table: LevelTable, offsets_db: Float64s, percents: Sequence[float], progress: Progress = silent
) -> Distribution:
    rows, bands = table.full_rows(), len(table.bands)
    percentiles_db = np.full((len(percents), bands), np.nan)
    places = np.divide(percents, 100) * (len(rows) - 1)
    below, above = np.floor(places).astype(int), np.ceil(places).astype(int)
    counts: list[tuple[int, Float64s]] = []  # each band's lowest whole decibel, and from there up
    width = max(_CHUNK_CELLS // max(len(rows), 1), _FEWEST_BANDS)
    for first in range(0, bands if len(rows) else 0, width):
        progress(first / bands)
        some = slice(first, first + width)
        ordered = np.sort(table.steps[rows, some].T.astype(np.int32, order="C"))
        between = ordered[:, below] + (ordered[:, above] - ordered[:, below]) * (places - below)
        percentiles_db[:, some] = between.T * STEP_DB + offsets_db[some]
        for steps, offset_db in zip(ordered, offsets_db[some].tolist(), strict=True):
            low, high = (round(int(step) * STEP_DB + offset_db) for step in (steps[0], steps[-1]))
            edges = np.ceil((np.arange(low + 0.5, high) - offset_db) / STEP_DB).astype(np.int32)
            counts.append((low, np.diff([0, *steps.searchsorted(edges), len(steps)]) / len(steps)))
    lowest = min((low for low, _ in counts), default=0)
    levels_db = np.arange(lowest, max((low + len(each) for low, each in counts), default=1), 1.0)
    probability = np.zeros((len(levels_db), bands), np.float32)
    for band, (low, shares) in enumerate(counts):
        probability[low - lowest :, band][: len(shares)] = shares
    return Distribution(
        percents=tuple(percents),
        percentiles_db=percentiles_db,
        mean_db=10 * np.log10(table.mean_density()) + offsets_db,
        levels_db=levels_db,
        probability=probability,
    )
