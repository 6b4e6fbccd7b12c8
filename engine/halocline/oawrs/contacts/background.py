"""The background against which an echo is judged.

A wide estimate is precise, and so costs a faint echo nothing. Small windows on each side of a peak
are noisy, and take over only where they are clearly higher: in a shoal, or along a ridge.
"""

import math
from dataclasses import dataclass

import numpy as np

from halocline.array_types import Float32s, Float64s, Indices, Mask

Steps = tuple[float, float]  # of the field, to a range cell and to a beam

_BLOCK_CELLS = 4
_WIDE_BLOCKS, _WIDE_BEAMS, _LONG_BLOCKS = 12, 8, 50  # on either side
_MOST_OVER_TYPICAL = 3.5  # of a block: echoes are cut down to this, and background hardly ever
_CLEARLY = 3.0  # standard errors
_SPREAD_CONTRAST = 5.0
# Range cells and beams from the peak, from and to. Each is also mirrored through the peak.
_NEAR = (
    ((2, 9), (0, 0)),
    ((2, 33), (0, 0)),
    ((0, 0), (2, 7)),
    ((-3, 3), (2, 3)),
    ((2, 7), (-2, 2)),
    ((-12, 12), (2, 3)),
)


@dataclass(frozen=True, eq=False)
class WideBackground:
    blocks: Float32s  # [block of ranges, bearing]
    profile: Float64s  # the factor in them that belongs to the bearing
    rows: int  # of the field, in a block
    looks: float

    def at(self, rows: Indices, columns: Indices) -> Float64s:
        return self.blocks[rows // self.rows, columns].astype(float)

    def above(self, intensity: Float32s, ratio: float) -> Mask:
        least = (np.float32(ratio) * self.blocks).repeat(self.rows, axis=0)
        return intensity > least[: len(intensity)]


def wide_background(
    intensity: Float32s, steps: Steps, beam_area: Float64s, *, circle: bool
) -> WideBackground:
    """A smooth level, times what each bearing has over it at all ranges. NaN is unknown.

    The second part holds the noise of a ship, and the wide beams at end-fire: an even seabed is
    louder by each bearing's `beam_area`.
    """
    size = max(1, round(_BLOCK_CELLS * steps[0]))
    firsts = np.arange(0, len(intensity), size)
    blocks = np.add.reduceat(intensity, firsts) / np.diff(firsts, append=len(intensity))[:, None]
    known, reach = blocks > 0, round(_WIDE_BEAMS * steps[1])
    widening = _widening(blocks, beam_area / np.median(beam_area))
    blocks = blocks / widening
    weight = np.maximum(_summed(known, _WIDE_BLOCKS, reach, circle=circle), 1)

    def mean(values: Float64s) -> Float64s:
        return _summed(np.where(known, values, 0), _WIDE_BLOCKS, reach, circle=circle) / weight

    def smooth(values: Float64s) -> Float64s:
        typical = np.exp(mean(np.log(np.where(known, values, 1))))
        return np.maximum(mean(np.minimum(values, _MOST_OVER_TYPICAL * typical)), 1e-300)

    excess = np.log(np.where(known, blocks / smooth(blocks), 1))
    counts = np.maximum(_summed(known, _LONG_BLOCKS, 0, circle=circle), 1)
    profile = _summed(excess, _LONG_BLOCKS, 0, circle=circle) / counts
    profile -= np.median(profile, axis=1, keepdims=True)
    # What chance could give is no part of it.
    chance = 1.5**2 / (counts * _BLOCK_CELLS)
    profile = np.exp(profile * np.maximum(1 - chance / np.maximum(profile**2, 1e-12), 0))
    level = (widening * profile * smooth(blocks / profile)).astype(np.float32)
    profile *= widening
    looks = float(np.median(weight) * size / math.prod(steps))
    return WideBackground(np.where(level > 0, level, np.float32(np.inf)), profile, size, looks)


def _widening(blocks: Float64s, beam_area: Float64s) -> Float64s:
    """Reverberation grows with a beam's area and the elements' own noise does not: the best mix."""
    levels = np.log(blocks[(blocks > 0).all(axis=1)])
    if not len(levels):
        return np.ones(len(beam_area))
    mixes = 1 + np.linspace(0, 1, 21)[:, None] * (beam_area - 1)
    misfits = np.median(levels - np.median(levels, axis=1)[:, None], axis=0) - np.log(mixes)
    return np.asarray(mixes[np.abs(misfits - np.median(misfits, 1)[:, None]).sum(axis=1).argmin()])


def _summed(values: Float64s | Mask, down: int, across: int, *, circle: bool) -> Float64s:
    """Over the window that reaches so far each way. Running sums would lose a quiet part."""
    import cv2

    around = np.pad(
        values.astype(float), ((0, 0), (across, across)), "wrap" if circle else "constant"
    )
    ones = np.ones(2 * across + 1), np.ones(2 * down + 1)
    summed = cv2.sepFilter2D(around, -1, *ones, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(summed[:, across : across + values.shape[1]], float)


def near_backgrounds(
    intensity: Float32s,
    wide: WideBackground,
    rows: Indices,
    columns: Indices,
    steps: Steps,
    lobes: tuple[Float64s, Float64s],
    *,
    circle: bool,
) -> Float64s:
    """[mean or its number of looks, window, peak]. Outliers, as of another echo, are cut down.

    `lobes` bound a peak's own sidelobes, by steps of range and of bearing, which are taken off.
    """
    length, width = intensity.shape
    found = []
    for cells, beams in _NEAR:
        down, across = np.meshgrid(*(np.arange(low, high + 1) for low, high in (cells, beams)))
        own = np.prod(
            [
                lobe.take(np.rint(step * np.abs(offset)).astype(np.intp), mode="clip")
                for lobe, step, offset in zip(lobes, steps, (down, across), strict=True)
            ],
            axis=0,
        ).mean()
        for sign in (-1, 1):
            at_rows = rows[:, None] + np.rint(sign * steps[0] * down.ravel()).astype(np.intp)
            at_columns = columns[:, None] + np.rint(sign * steps[1] * across.ravel()).astype(
                np.intp
            )
            inside = (at_rows >= 0) & (at_rows < length)
            inside &= circle | ((at_columns >= 0) & (at_columns < width))
            there = at_rows % length, at_columns % width
            # A bearing that is louder at all ranges is no sign of clutter here.
            blocks = rows[:, None] // wide.rows
            explained = np.minimum(
                wide.profile[blocks, columns[:, None]] / wide.profile[blocks, there[1]], 1
            )
            values = np.where(inside, intensity[there] * explained, np.nan)
            count = np.count_nonzero(~np.isnan(values), axis=1)
            values = np.sort(np.nan_to_num(values), axis=1).astype(float)
            # With its two highest cut down to the third, a sum of exponentials has two looks fewer.
            looks = np.maximum(count - 2, 0)
            total = values[:, :-2].sum(axis=1) + 2 * values[:, -3]
            found.append((total / np.maximum(looks, 1) - 2 * own * intensity[rows, columns], looks))
    return np.array(found, float).swapaxes(0, 1)


def beyond_spread(
    intensity: Float32s, row: int, column: int, spread: int, steps: Steps, *, circle: bool
) -> float:
    """The background of an echo that multipath has spread over some rows, or inf if it is none.

    Its own later arrivals fill the small windows. Unlike a shoal or a ridge, it soon ends both ways
    in range, and is no wider than a beam.
    """
    width, beam = intensity.shape[1], np.arange(-1, 2)

    def mean(first: float, last: float, aside: Float64s | Indices) -> float:
        columns = column + np.rint(aside).astype(np.intp)
        columns = columns % width if circle else columns[(columns >= 0) & (columns < width)]
        rows = slice(*(max(row + round(end * spread), 0) for end in (first, last)))
        values = intensity[rows, columns]
        return float(values[values > 0].mean()) if (values > 0).any() else 0.0

    flank = np.linspace(2, 3, 4) * steps[1]
    around = [
        mean(-2, -1, beam),
        mean(1.5, 2.5, beam),
        *(mean(-0.5, 1, s * flank) for s in (-1, 1)),
    ]
    compact = min(around[:2]) > 0 and mean(-0.5, 1, beam) > _SPREAD_CONTRAST * max(around)
    return max(around) if compact else math.inf


def chance_of(
    peak: Float64s, wide: Float64s, wide_looks: float, near: Float64s
) -> tuple[Float64s, Float64s]:
    """Each peak over its background, and the chance that one cell of that background is as high."""
    means, looks = near[0], np.maximum(near[1], 1)
    # Wilson and Hilferty's cube gives the quantile of a mean of exponentials.
    raised = means > wide * (1 - 1 / (9 * looks) + _CLEARLY / (3 * np.sqrt(looks))) ** 3
    ratios = peak / np.vstack([wide, np.where(raised, means, wide)])
    looks = np.vstack([np.full(len(peak), wide_looks), np.where(raised, looks, wide_looks)])
    chances = np.exp(-looks * np.log1p(ratios / looks))
    worst = chances.argmax(axis=0), np.arange(len(peak))
    return ratios[worst], chances[worst]
