"""Short names for the types of NumPy arrays. Each has one meaning throughout the project."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]  # of either precision
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]
Complexes = NDArray[np.complexfloating[Any, Any]]  # of either precision
Complex128s = NDArray[np.complex128]
Int64s = NDArray[np.int64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
