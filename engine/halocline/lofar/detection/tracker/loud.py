"""The tracker's first stage: lines so loud that their skirts would hide faint ones."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter

from halocline.lofar.detection.frontend.floor import flattened, noise_floor
from halocline.lofar.detection.hmm import POINTS_PER_CELL, loudest_line
from halocline.lofar.detection.tile import Line, Tile
from halocline.lofar.detection.tracker.paths import beside, near, without

_MOST_LINES = 96
_LOUD_SCORE = 30.0  # noise never comes near this
_AROUND = (*range(-8, -1), *range(2, 9))  # cells from the line
_CONTRAST = 20.0  # of a line over the lower quartile of the cells around it; a burst has half that
_BANK_LIMIT = 25.0  # power over the floor; the bank copes with lines up to this
_HOTTEST_PATCH = 5.0  # mean power over 3 x 3 cells, in units of the floor


def take_loud_lines(tile: Tile) -> tuple[list[Line], Tile]:
    """The loud lines, and the tile without them, flattened and cleared of short calls."""
    fine = tile.spectrogram(POINTS_PER_CELL)
    power = fine[:, ::POINTS_PER_CELL]
    floor = noise_floor(tile, power)
    lines, known, doubt = [], np.ones(floor.shape, bool), np.ones_like(floor)
    # The skirts of a line in the margin would reach into the searched band.
    rest = replace(tile, searched=slice(max(tile.heard.start, 2 - tile.origin), tile.heard.stop))
    for _ in range(_MOST_LINES):
        line = loudest_line(rest, fine, floor * doubt)
        if line.score < _LOUD_SCORE:
            break
        ratios = np.where(np.isfinite(floor), power / floor, 1)
        quiet = np.quantile(beside(ratios, line, _AROUND), 0.25, axis=1, keepdims=True)
        crest = beside(ratios, line, (0,))
        # A notch in the loud part of a fading line would leave the bank to steer round a hole.
        fading = line.span[1] - line.span[0] < 0.9 * tile.steps and np.median(crest) < _BANK_LIMIT
        if fading or np.median(crest - _CONTRAST * quiet) < 0:
            doubt[near(tile, line, 1.5)] *= 4  # a burst of noise, or a line for the bank to judge
            continue
        lines.append(line)
        rest, half_width = without(rest, line)
        known &= ~near(tile, line, half_width + 0.5)
        fine = rest.spectrogram(POINTS_PER_CELL)
        power = fine[:, ::POINTS_PER_CELL]
    if lines:
        floor = noise_floor(tile, power, known)
    heat = uniform_filter(np.minimum(power / floor, 1e4), 3) / _HOTTEST_PATCH
    rest = replace(tile, samples=rest.samples)
    return lines, flattened(rest, floor * np.square(np.maximum(heat, 1)))
