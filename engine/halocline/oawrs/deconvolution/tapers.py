"""Element weights that trade a wider main lobe for lower sidelobes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.errors import InputError

# Coefficients of cos(k * angle), where the angle runs from -pi to pi along the aperture.
_COSINE_SERIES = {
    "rect": (1.0,),
    "hann": (0.5, 0.5),
    "hamming": (0.54, 0.46),
    "blackman": (0.42, 0.5, 0.08),
    "taylor": (1.0, 0.585312, -0.031568, 0.004362),  # three level sidelobes at -30 dB
}
_TUKEY_SLOPES = 0.5  # share of the aperture that is not flat

TAPERS = (*_COSINE_SERIES, "tukey")


def taper_weights(taper: str | ArrayLike, elements: int) -> NDArray[np.float64]:
    """The weights [element] of a named taper, or the user's own after checking.

    Each element sits in the middle of its share of the aperture, so none has a weight of zero.
    """
    if not isinstance(taper, str):
        weights = np.asarray(taper, dtype=float)
        if weights.shape != (elements,) or not np.isfinite(weights).all() or not weights.any():
            raise InputError(f"A taper needs {elements} finite weights that are not all zero.")
        return weights
    if taper not in TAPERS:
        raise InputError(f"Taper must be one of {', '.join(TAPERS)}, not {taper!r}.")
    position = (2 * np.arange(elements) + 1) / elements - 1
    if taper == "tukey":
        from_end = np.minimum((1 - np.abs(position)) / _TUKEY_SLOPES, 1)
        return np.sin(np.pi / 2 * from_end) ** 2
    series = np.array(_COSINE_SERIES[taper])
    return np.cos(np.pi * np.outer(position, np.arange(len(series)))) @ series / series.sum()
