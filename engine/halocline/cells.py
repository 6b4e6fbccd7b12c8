"""The cells of a picture's axis."""

import numpy as np

from halocline.array_types import Float64s


def cell_edges(centres: Float64s) -> Float64s:
    """Boundaries halfway between rising `centres`, and as far again beyond the ends."""
    if len(centres) == 1:
        return np.array([centres[0] - 0.5, centres[0] + 0.5])
    middles = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([[2 * centres[0] - middles[0]], middles, [2 * centres[-1] - middles[-1]]])
