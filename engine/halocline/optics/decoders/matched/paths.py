"""Slow paths through maps [block of frames, y, x]. A place is x + iy, in cells."""

import cv2
import numpy as np

from halocline.array_types import Complex128s, Float32s, Float64s

BLOCK_FRAMES = 12


def blocks(frames: int) -> tuple[list[slice], Float64s]:
    """Nearly equal blocks of frames, and the middle of each."""
    edges = np.linspace(0, frames, max(round(frames / BLOCK_FRAMES), 1) + 1).astype(int).tolist()
    parts = list(map(slice, edges[:-1], edges[1:]))
    return parts, np.array([(part.start + part.stop - 1) / 2 for part in parts])


def best_path(
    scores: Float32s, most_move: int = 2, move_cost: float = 0.25
) -> tuple[Complex128s, float]:
    """The path with the highest total, and that total.

    It moves by up to `most_move` cells in a block, and each costs `move_cost` of the score.
    """
    totals, near = scores.copy(), np.ones((3, 3), np.uint8)
    for now in range(1, len(totals)):
        reached = totals[now - 1]
        for _ in range(most_move):
            reached = np.maximum(reached, cv2.dilate(reached, near) - move_cost)
        totals[now] += reached
    path = [divmod(int(totals[-1].argmax()), totals.shape[2])]
    for before in totals[-2::-1]:
        ys, xs = (
            np.arange(max(at - most_move, 0), min(at + most_move + 1, size))
            for at, size in zip(path[-1], before.shape, strict=True)
        )
        moves = np.maximum.outer(abs(ys - path[-1][0]), abs(xs - path[-1][1]))
        down, right = divmod(int((before[ys][:, xs] - move_cost * moves).argmax()), len(xs))
        path.append((int(ys[down]), int(xs[right])))
    return np.array(path[::-1]) @ [1j, 1], float(totals[-1].max())


def centroid(picture: Float32s, near: complex) -> tuple[complex, float]:
    """The middle of the peak within two cells of a place, and its height."""
    x, y = round(near.real), round(near.imag)
    top, left = max(y - 2, 0), max(x - 2, 0)
    patch = picture[top : max(y + 3, 0), left : max(x + 3, 0)]
    peak = float(patch.max(initial=0))
    if not peak > 0:
        return near, 0.0
    weights = np.maximum(patch - peak / 5, 0)
    ys, xs = np.indices(patch.shape)
    return complex(np.sum(weights * (xs + 1j * ys)) / weights.sum()) + complex(left, top), peak


def shifted(picture: Float32s, by: complex) -> Float32s:
    """The picture with what was at each place plus `by` brought to that place."""
    matrix = np.array([[1, 0, -by.real], [0, 1, -by.imag]])
    return np.asarray(cv2.warpAffine(picture, matrix, picture.shape[::-1]), np.float32)


def spread(values: Float32s) -> float:
    """The standard deviation of the quiet majority of values about 0. Dead cells do not count."""
    sample = abs(values.ravel()[:: max(values.size // 5000, 1) | 1])
    live = sample[sample > 0]
    return 1.48 * float(np.median(live) if len(live) else 0) + 1e-4 * float(sample.max()) + 1e-30
