"""Telling a wandering line from the things in real noise that a path can also follow."""

from functools import cached_property

import numpy as np

from halocline.array_types import Floats
from halocline.lofar.detection.frontend.floor import flattened, noise_floor
from halocline.lofar.detection.tile import Line, Tile
from halocline.lofar.detection.tracker.paths import beside, near

_SHOULDERS = (-4, -3, -2, 2, 3, 4)  # cells from the line
_VALLEYS = (-10, -9, -8, -7, 7, 8, 9, 10)
_ACROSS = (-5, -4, -3, -2, 0, 2, 3, 4, 5)
_LONGEST_FRAME_STEPS = 1.5  # longer frames ask for a steadiness that no ridge has
# These are in natural logarithms of power.
_CHANCE_RISE = 2.8  # of shoulders over valleys, times the root of the steps: three deviations
_BURSTING_SPREAD = 0.95  # of the shoulders over time; steady noise gives 0.67
_CLEAR_CREST = 1.4  # a line so far above its shoulders is not a chain of bursts
_EDGE_STEP, _EDGE_CREST = 1.0, 0.7  # at a rim: one side over the other, and the path over that side
_LEVELLING = 1.7  # in power


class Ridges:
    """A ship's striations and trains of pulses are too narrow for the floor to follow, but unlike
    a line they fill the cells beside the path."""

    def __init__(self, recorded: Tile) -> None:
        self._tile = recorded

    def carry(self, lines: list[Line]) -> bool:
        """Whether the teeth of a comb owe their evidence to such noise."""
        if lines[0].coherence_steps > _LONGEST_FRAME_STEPS:
            return False
        if all(map(self._is_edge, lines)):
            return True
        crest, shoulders, valleys = (
            np.mean([np.median(beside(self._levels, line, at).mean(axis=0)) for line in lines])
            for at in ((0,), _SHOULDERS, _VALLEYS)
        )
        chance = _CHANCE_RISE / np.sqrt(lines[0].span[1] - lines[0].span[0])
        unrest = np.mean([beside(self._levels, line, _SHOULDERS).mean(1).std() for line in lines])
        bursts = unrest > _BURSTING_SPREAD and crest - shoulders < _CLEAR_CREST
        return bool(bursts or shoulders - valleys > max(chance, 0.25 * (crest - shoulders)))

    def _is_edge(self, line: Line) -> bool:
        """Whether the path follows the rim of a hump, where the smooth floor cuts the corner."""
        levels = beside(self._log_power, line, _ACROSS).mean(axis=0)
        left, (crest,), right = levels[:4], levels[4:5], levels[5:]
        low, high = sorted((left.min(), right.min()))
        return bool(high - low > _EDGE_STEP and crest - high < _EDGE_CREST)

    @cached_property
    def _log_power(self) -> Floats:
        return np.log(self._tile.spectrogram() + 1e-30)

    @cached_property
    def _levels(self) -> Floats:
        power = self._tile.spectrogram()
        floor = noise_floor(self._tile, power, swells=False)
        return np.where(np.isfinite(floor), np.log(power / floor + 1e-3) + np.euler_gamma, 0)


def levelled(tile: Tile, lines: list[Line]) -> Tile:
    """The tile with the ridges under these paths turned down. A real line on one still shows."""
    crests = np.any([near(tile, line, max(_SHOULDERS)) for line in lines], axis=0)
    return flattened(tile, np.where(crests, np.float32(_LEVELLING), np.float32(1)))
