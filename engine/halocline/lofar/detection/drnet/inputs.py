"""The picture that DRNet sees, made by the same code for training and for real files."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from halocline.lofar.detection.floor.flattening import noise_floor
from halocline.lofar.detection.tile import TILE_STEPS, Tile

_HIGHEST_POWER = 1e4  # in units of the noise
_LEVELLED = (41, 5)  # half steps and cells


def first_cell(tile: Tile) -> int:
    """The tile's cell that the picture's first column shows."""
    return max(tile.searched.stop - TILE_STEPS, -tile.origin)


def lofargram(tile: Tile) -> NDArray[np.float32]:
    """Power over the noise floor, [step, cell], padded to a square; 1 where there is no sound.

    Each step is the mean of two Hann frames, centred on its first and third quarters.
    """
    late = replace(tile, samples=tile.samples[tile.width // 4 :])
    power = late.spectrogram()
    floor = noise_floor(late)
    levels = floor.per_cell()
    ratios = np.where(np.isfinite(levels), power / levels, 1)[:-1, tile.searched]
    if floor.learned:  # it errs high, but the network takes any level other than one for a sign
        ratios += (1 - uniform_filter(np.minimum(ratios, 4), _LEVELLED)).clip(0)
    ratios = np.where(tile.present[:, None] > 0.5, (ratios[::2] + ratios[1::2]) / 2, 1)
    picture = np.ones((TILE_STEPS, TILE_STEPS), np.float32)
    left = tile.searched.start - first_cell(tile)
    picture[: tile.steps, left : left + ratios.shape[1]] = np.minimum(ratios, _HIGHEST_POWER)
    return picture
