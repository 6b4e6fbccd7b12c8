"""A measured quantity against time, and how well a curve explains it.

What a curve leaves over is taken as noise plus a slow wander. The size of both, and the pace of
the wander, are unknown and are averaged out. So a curve gains nothing from following a wander by
chance, and a hunting shaft counts for less than a steady generator.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from halocline.array_types import Float64s

Points = tuple[Float64s, Float64s]  # times and values
_BLOCKS = 64
FEWEST_BLOCKS = 6
_WANDER_SHARES = (1 / 40, 1 / 8, 1)  # its correlation times, as shares of the series' length
_WANDER_VARIANCES = np.logspace(-1, 4, 6)  # over that of the noise
_LEAST_VARIANCE = 0.05  # of the noise, as a share of the scatter within a block


@dataclass(frozen=True, eq=False)
class Series:
    """It has no zero of its own: only its changes count."""

    times_s: Float64s
    values: Float64s
    variances: Float64s  # of each value, up to one common factor

    @classmethod
    def pooled(cls, parts: Sequence[Points], least_sds: Sequence[float]) -> Self | None:
        """The course that the parts share, each with a constant of its own. None if too short."""
        known = [(t[np.isfinite(v)], v[np.isfinite(v)]) for t, v in parts]
        heard = [(part, sd) for part, sd in zip(known, least_sds, strict=True) if len(part[0]) > 1]
        if not heard:
            return None
        first_s, last_s = min(t[0] for (t, _), _ in heard), max(t[-1] for (t, _), _ in heard)
        step_s = min(float(np.median(np.diff(t))) for (t, _), _ in heard)
        count = int(np.clip((last_s - first_s) / max(2 * step_s, 1e-9), 1, _BLOCKS))
        edges_s = np.linspace(first_s, last_s, count + 1)
        times_s = (edges_s[1:] + edges_s[:-1]) / 2
        values, weights = np.swapaxes([_blocks(*part, sd, edges_s) for part, sd in heard], 0, 1)
        # One part of several, sounding alone, may be a stranger that was taken for one of them.
        filled = np.count_nonzero(weights, axis=0) >= (2 if len(heard) > 2 else 1)
        if np.count_nonzero(filled) < count / 4:
            filled = weights.any(axis=0)
        if np.count_nonzero(filled) < FEWEST_BLOCKS:
            return None
        values, weights = values[:, filled], weights[:, filled]
        totals = weights.sum(axis=0)
        # The constants of a two-way table, by least squares. Parts that never meet keep their own.
        shares = weights / totals
        coupling = np.diag(weights.sum(axis=1)) - shares @ weights.T
        excess = (weights * (values - (shares * values).sum(axis=0))).sum(axis=1)
        constants = np.linalg.lstsq(coupling, excess, rcond=1e-9)[0]
        return cls(
            times_s[filled], (shares * (values - constants[:, None])).sum(axis=0), 1 / totals
        )

    def during(self, start_s: float, end_s: float) -> Self | None:
        inside = (self.times_s >= start_s) & (self.times_s <= end_s)
        if inside.all():
            return self
        if np.count_nonzero(inside) < FEWEST_BLOCKS:
            return None
        return type(self)(self.times_s[inside], self.values[inside], self.variances[inside])

    def log_odds(self, curves: Float64s) -> Float64s:
        """For each of [curve, time]: that the series follows it, against that it follows none."""
        return self._log_likelihood(self.values - curves) - self._unexplained

    def log_odds_of_following(self, leader: "Series", gains: Sequence[float]) -> float:
        """That it moves with `leader`, by one of the gains, in the time that they share."""
        if (shared := self.during(leader.times_s[0], leader.times_s[-1])) is None:
            return 0.0
        course = np.interp(shared.times_s, leader.times_s, leader.values)
        return float(log_mean_exp(shared.log_odds(np.outer(gains, course))))

    def precision(self, curve: Float64s) -> Float64s:
        """The inverse covariance of what a curve leaves over, as far as that tells it."""
        axes, precisions, _ = self._spectra
        each, variances = (part[:, 0] for part in self._trials((self.values - curve)[None]))
        chances = np.exp(each - each.max())
        along = np.einsum("pks,ps->pk", precisions, chances / chances.sum() / variances)
        return ((axes * along[:, None]) @ axes.swapaxes(1, 2)).sum(axis=0)

    @cached_property
    def _unexplained(self) -> float:
        return float(self._log_likelihood(self.values[None])[0])

    def _log_likelihood(self, left_over: Float64s) -> Float64s:
        return log_mean_exp(self._trials(left_over)[0], axis=(0, 2))

    def _trials(self, left_over: Float64s) -> tuple[Float64s, Float64s]:
        """The log likelihood and the noise's variance, each [pace, curve, size of the wander]."""
        axes, precisions, log_volumes = self._spectra
        centred, changes = left_over - left_over.mean(axis=1, keepdims=True), len(self.values) - 1
        variances = np.square(centred @ axes) @ precisions / changes + _LEAST_VARIANCE
        return log_volumes[:, None] - changes / 2 * np.log(variances), variances

    @cached_property
    def _spectra(self) -> tuple[Float64s, Float64s, Float64s]:
        """For each pace, the axes along which noise and wander are both independent."""
        times_s, scales = self.times_s, self.variances**-0.5
        changes = np.linalg.qr(scales[:, None], "complete")[0][:, 1:] * scales[:, None]
        paces_s = np.multiply(_WANDER_SHARES, times_s[-1] - times_s[0])[:, None, None]
        apart = np.abs(times_s[:, None] - times_s) / paces_s
        wander = np.median(self.variances) * np.exp(-apart)
        sizes, turns = np.linalg.eigh(changes.T @ wander @ changes)
        precisions = 1 / (1 + sizes.clip(0)[:, :, None] * _WANDER_VARIANCES)
        return changes @ turns, precisions, np.log(precisions).sum(axis=1) / 2


def log_mean_exp(values: Float64s, axis: int | tuple[int, ...] | None = None) -> Float64s:
    top = values.max(axis=axis, keepdims=True)
    return np.log(np.exp(values - top).mean(axis=axis)) + np.squeeze(top, axis)


def _blocks(
    times_s: Float64s, values: Float64s, least_sd: float, edges_s: Float64s
) -> tuple[Float64s, Float64s]:
    """Each block's mean, and its weight: none where the part is absent, little where it is wild."""
    count = len(edges_s) - 1
    block = (edges_s.searchsorted(times_s, "right") - 1).clip(0, count - 1)
    points = np.bincount(block, minlength=count)
    filled = points > 0

    def mean(of: Float64s) -> Float64s:
        return np.bincount(block, of, count) / np.maximum(points, 1)

    means = mean(values)
    scatter = mean(np.square(values - np.interp(times_s, mean(times_s)[filled], means[filled])))
    variances = (scatter + np.median(scatter[filled])) / 2 + least_sd**2
    whole = points >= 0.6 * np.median(points[filled])
    return means, np.where(whole, 1 / variances, 0)
