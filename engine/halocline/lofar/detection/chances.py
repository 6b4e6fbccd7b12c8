"""The chance of a line in each cell of the result's grid, kept only where there was sound."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Indices


@dataclass(frozen=True, kw_only=True, eq=False)
class Chances:
    """The default is for a result that kept no grid."""

    steps: int = 0  # in the whole grid, gaps included
    rows: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # rising
    values: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 0), np.float32))

    def grid(self) -> NDArray[np.float32]:
        """[time step, frequency], with zeros in the gaps."""
        if len(self.rows) == self.steps:
            return self.values
        grid = np.zeros((self.steps, self.values.shape[1]), np.float32)
        grid[self.rows] = self.values
        return grid
