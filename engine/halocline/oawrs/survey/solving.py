"""From heard pings and one account of the sea to a map, in units of its typical strength."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from halocline.array_types import Float32s, Mask
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.sea.paths import Sea
from halocline.oawrs.survey.hearing import HeardPing
from halocline.oawrs.survey.inversion import invert, on_the_map
from halocline.oawrs.survey.patterns import Patterns
from halocline.oawrs.survey.ping_model import PingModel, model_ping
from halocline.parallel import map_blocks
from halocline.progress import Progress, portion

_DIRECTIONS_A_CELL = 5  # for each cell of the furthest range, so that they pass over none
_LEAST_PLAIN = 0.02  # of the map; with less, the seabed is judged under the noise as well


@dataclass(frozen=True, kw_only=True, eq=False)
class Solution:
    strength: Float32s
    unit: float  # the scattering strength that 1 stands for, if the levels and the loss are known
    models: Sequence[PingModel]
    tells_sides: bool  # the array does so by its shape

    @property
    def misfit(self) -> float:
        """The negative log-likelihood, less that of a perfect fit."""
        total = 0.0
        for model in self.models:
            ratio = model.heard / (model.predict(self.strength.ravel()) + model.noise)
            total += float(np.vdot(model.looks, ratio - 1 - np.log(ratio)))
        return total

    def coverage(self) -> tuple[Mask, Mask, Mask]:
        """The cells that some ping hears, those under noise, and those that show the seabed."""

        def unmasked(model: PingModel, mean: Float32s) -> Float32s:
            return model.looks / (mean - model.noise).clip(1e-3)

        models, strength = self.models, self.strength

        def masked(model: PingModel, mean: Float32s) -> Float32s:
            return model.looks / mean

        even = np.ones_like(strength)
        looks = on_the_map(models, even, unmasked)
        heard = looks > np.percentile(looks[looks > 0], 75) / (4 * len(models))
        noisy = on_the_map(models, strength, masked) < on_the_map(models, strength, unmasked) / 2
        plain = heard & ~noisy & (on_the_map(models, even, masked) > looks / 2)
        return heard, noisy, plain if plain.sum() > _LEAST_PLAIN * heard.sum() else heard


def solve(
    pings: Sequence[HeardPing], sea: Sea, grid: MapGrid, reach_m: float, progress: Progress
) -> Solution:
    models: list[PingModel] = []
    tells_sides = False
    for _, run in groupby(
        pings, lambda p: (p.response.element_m.tobytes(), p.response.shading.tobytes())
    ):
        alike = list(run)
        patterns = Patterns(
            alike[0], round(_DIRECTIONS_A_CELL * alike[0].row_edges_m[-1] / grid.cell_m)
        )
        tells_sides |= patterns.tells_sides

        def modelled(ping: HeardPing, patterns: Patterns = patterns) -> PingModel:
            return model_ping(ping, patterns, sea.paths(ping.pose, reach_m), grid)

        for model in map_blocks(modelled, alike):
            models.append(model)
            progress(0.25 * len(models) / len(pings))
    models, unit = _levelled(models, grid, follow_trend=not sea.is_known)
    strength = invert(models, np.ones(grid.shape, np.float32), portion(progress, 0.25, 1))
    return Solution(strength=strength, unit=unit, models=models, tells_sides=tells_sides)


def _levelled(
    models: Sequence[PingModel], grid: MapGrid, *, follow_trend: bool
) -> tuple[list[PingModel], float]:
    """The models in units of the typical strength, and that strength.

    Where the loss is not known, it is taken to be what makes the seabed even with range.
    """
    even, ranges_m, levels, weights = np.ones(grid.shape, np.float32).ravel(), [], [], []
    for model in models:
        used = model.looks.any(axis=1)
        heard, noise = model.heard[used], model.noise[used]
        echo = np.maximum(heard - noise, heard / 100) / model.predict(even)[used].clip(1e-20)
        ranges_m.append(model.range_m[used])
        levels.append(np.log(np.median(echo, axis=1)))
        weights.append(np.median(1 - noise / heard, axis=1).clip(0.01, 1) ** 2)
    range_m, level, weight = map(np.concatenate, (ranges_m, levels, weights))
    typical = float(np.quantile(level, 0.5, weights=weight, method="inverted_cdf"))
    trend = np.polynomial.Polynomial([typical])
    if follow_trend and len(np.unique(range_m)) > 10:
        for doubt in (10, 1, 0.5):  # rows that a large shoal fills lose their say
            say = weight / (1 + ((level - trend(np.log(range_m))) / doubt) ** 2)
            trend = np.polynomial.Polynomial.fit(np.log(range_m), level, 2, w=say)
    scaled = []
    for model in models:
        gain = np.exp(trend(np.log(model.range_m.clip(range_m.min(), range_m.max()))))
        row_gain = gain.astype(np.float32)[:, None]
        scaled.append(replace(model, heard=model.heard / row_gain, noise=model.noise / row_gain))
    return scaled, float(np.exp(typical))
