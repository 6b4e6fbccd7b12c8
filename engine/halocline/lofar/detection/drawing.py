"""Putting what a method found on the grid of the result."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from halocline.array_types import Floats
from halocline.lofar.detection.tile import Cloud


@dataclass(frozen=True)
class Patch:
    """Part of the result's grid, with the edges of its rows and columns in a tile's units."""

    rows: slice
    columns: slice
    step_edges: Floats
    cell_edges: Floats


def covering(low: float, high: float, size: float, count: int) -> slice:
    """The intervals of a grid of `count` times `size` that `low` to `high` touches."""
    start = min(max(floor(low / size + 1e-6), 0), count)
    return slice(start, min(max(ceil(high / size - 1e-6), start), count))


def draw(clouds: list[Cloud], patch: Patch) -> Floats:
    """The chance of a line in each cell of the patch, averaged over the row's time."""
    image = np.zeros((len(patch.step_edges) - 1, len(patch.cell_edges) - 1), np.float32)
    for cloud in clouds:
        reach = 0.5 if cloud.cells.size < 2 or cloud.cells.ndim > 1 else np.diff(cloud.cells)[0]
        first = max(int(np.searchsorted(patch.cell_edges, cloud.cells.min() - reach)) - 1, 0)
        last = int(np.searchsorted(patch.cell_edges, cloud.cells.max() + reach))
        edges = patch.cell_edges[first : last + 1]
        if len(edges) > 1:
            across = _across(cloud, edges)
            frames = patch.step_edges / cloud.frame_steps
            rows = _totals(across.T, frames).T / np.diff(frames).clip(1e-9)[:, None]
            part = image[:, first : first + len(edges) - 1]
            np.maximum(part, rows, out=part)
    return image.clip(0, 1)


def _across(cloud: Cloud, edges: Floats) -> Floats:
    """The cloud as [frame, column]."""
    if cloud.cells.ndim > 1:
        return cloud.probability * ((cloud.cells >= edges[:-1]) & (cloud.cells < edges[1:]))
    spacing = cloud.cells[1] - cloud.cells[0] if len(cloud.cells) > 1 else 1e-3
    positions = (edges - cloud.cells[0]) / spacing + 0.5
    totals = _totals(cloud.probability, positions)
    return totals if cloud.exclusive else totals / np.diff(positions)


def _totals(values: Floats, edges: Floats) -> Floats:
    """Sums along the last axis between `edges`, where value k fills k to k + 1 evenly."""
    edges = edges.clip(0, values.shape[1])
    whole = np.minimum(edges.astype(np.intp), values.shape[1] - 1)
    so_far = np.cumsum(values, axis=1)[:, whole] - values[:, whole] * (1 - (edges - whole))
    return np.diff(so_far, axis=1)
