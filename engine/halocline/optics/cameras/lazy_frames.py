"""Video whose frames are computed when they are asked for."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from halocline.io.lazy import Box, BoxArray, indices


class LazyFrames(BoxArray):
    """An array [time, ...] over a function that makes one frame."""

    def __init__(
        self, make: Callable[[int], NDArray[Any]], shape: Sequence[int], dtype: DTypeLike
    ) -> None:
        super().__init__(shape, dtype)
        self._make = make

    def read(self, box: Box) -> NDArray[Any]:
        frames = [self._make(index)[box[1:]] for index in indices(box[0])]
        return np.stack(frames) if len(frames) > 1 else frames[0][None]
