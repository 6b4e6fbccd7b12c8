"""Captures in which every element transmits in turn: one column for each pair (tx, rx)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.io.lazy import Picked, Stacked
from halocline.io.readers.containers.tree import Container, Node
from halocline.io.recordings import ArrayRecording, LazyArray

_MOST_PAIRS = 10**6


@dataclass(frozen=True, eq=False)
class TransmitPairs:
    columns: NDArray[np.int64]  # [transmitter, receiver]

    @property
    def n_elements(self) -> int:
        return len(self.columns)

    def as_pings(self, traces: LazyArray) -> LazyArray:
        """[time, pair] becomes [ping, time, element], with one ping for each transmitter."""
        return Stacked([Picked(traces, 1, receivers) for receivers in self.columns])

    def navigation(self, array: ArrayRecording) -> dict[str, NDArray[np.float64]]:
        """The source of each ping is its element."""
        along_m, left_m, _ = (array.positions_m - array.positions_m.mean(axis=0)).T
        axis_rad = np.radians(array.setup.axis_deg)
        return {
            "source_east_m": along_m * np.sin(axis_rad) - left_m * np.cos(axis_rad),
            "source_north_m": along_m * np.cos(axis_rad) + left_m * np.sin(axis_rad),
        }


def find_pairs(container: Container, dataset: Node, n_columns: int) -> TransmitPairs | None:
    """Look for vectors `tx` and `rx` beside the dataset. Reciprocity fills a half matrix."""
    group = dataset.path.rpartition("/")[0]
    paths = [f"{group}/{name}" for name in ("tx", "rx")]
    nodes = [container.node(path) for path in paths]
    fits = all(node is not None and node.numeric and node.size == n_columns for node in nodes)
    if not fits or n_columns > _MOST_PAIRS:
        return None
    numbers = np.array([np.ravel(container.array(path)[...]) for path in paths])
    elements, inverse = np.unique(numbers, return_inverse=True)
    count = len(elements)
    if count * (count + 1) // 2 > n_columns:
        return None
    tx, rx = inverse.reshape(2, -1)
    columns = np.full((count, count), -1, np.int64)
    columns[rx, tx] = np.arange(n_columns)
    columns[tx, rx] = np.arange(n_columns)
    return TransmitPairs(columns) if (columns >= 0).all() else None
