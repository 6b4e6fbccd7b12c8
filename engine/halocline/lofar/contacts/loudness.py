"""The level of a contact's lines against time."""

from collections.abc import Sequence

import numpy as np

from halocline.array_types import Float64s
from halocline.lofar.annotations.annotation import Annotation


def line_levels_dbfs(line: Annotation, times_s: Float64s) -> Float64s:
    """NaN outside the line. One that was measured only as a whole keeps that level."""
    if len(line.levels_dbfs):
        levels = np.interp(times_s, line.times_s, line.levels_dbfs)
    else:
        levels = np.full(len(times_s), np.nan if line.level_dbfs is None else line.level_dbfs)
    return np.where((times_s >= line.start_s) & (times_s <= line.end_s), levels, np.nan)


def summed_levels_db(
    lines: Sequence[Annotation], times_s: Float64s, offsets_db: Sequence[float] | None = None
) -> Float64s:
    """The lines' powers added up, each after its own calibration. NaN where none is heard."""
    power = np.zeros(len(times_s))
    for line, offset_db in zip(lines, offsets_db or [0.0] * len(lines), strict=True):
        power += np.nan_to_num(10 ** ((line_levels_dbfs(line, times_s) + offset_db) / 10))
    return 10 * np.log10(np.where(power > 0, power, np.nan))
