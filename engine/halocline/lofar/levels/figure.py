"""Levels on a Matplotlib figure: the long-term average, and the percentile spectra beside it."""

from typing import TYPE_CHECKING

import numpy as np

from halocline.lofar.deployment.long_average import Ruler, long_average
from halocline.lofar.levels.band_levels import BandLevels
from halocline.lofar.levels.bands import lowest_drawn_hz
from halocline.lofar.levels.minutes import ROW_S
from halocline.lofar.lofargram.coverage import Coverage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = 800
_PERCENTS = (5, 50, 95)


def draw_levels(levels: BandLevels, figure: "Figure") -> None:
    first_s = levels.times_s[0]
    later = np.flatnonzero(np.diff(levels.times_s) > 1.5 * ROW_S) + 1
    starts_s, lasts_s = levels.times_s[np.append(0, later)], levels.times_s[np.append(later, 0) - 1]
    ruler = Ruler(Coverage(starts_s, lasts_s + ROW_S), closed=False)
    average = long_average(levels, ruler, ruler.column_edges_s((first_s, ruler.length_s), _COLUMNS))
    times = [levels.utc(edge_s) or edge_s / 3600 for edge_s in average.edges_s.tolist()]

    picture, spectra = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    seen = slice(round(lowest_drawn_hz(levels.band_edges_hz[-1])), None)
    shown_db = average.levels_db[:, seen].T
    low_db, high_db = np.nanpercentile(shown_db, (1, 99.9))
    mesh = picture.pcolormesh(
        times, levels.band_edges_hz[seen], shown_db, vmin=low_db, vmax=high_db, rasterized=True
    )
    picture.set(yscale="log", ylabel="Frequency (Hz)")
    picture.set_xlabel("UTC" if levels.start_time else "Time (h)")
    picture.tick_params(axis="x", labelrotation=30 if levels.start_time else 0)
    figure.colorbar(mesh, ax=picture, label=levels.density_unit)
    spread = levels.distribution(_PERCENTS)
    names = ["Mean", *(f"{percent} %" for percent in _PERCENTS)]
    for name, levels_db in zip(names, [spread.mean_db, *spread.percentiles_db], strict=True):
        spectra.plot(levels_db[seen], levels.frequencies_hz[seen], linewidth=0.8, label=name)
    spectra.set_xlabel(levels.density_unit)
    spectra.legend()
