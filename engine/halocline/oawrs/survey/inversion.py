"""The map that best explains every ping at once, under speckle, with a prior of even patches.

A beam's intensity follows a gamma law about its prediction. The prior is the total variation of
the map's logarithm, eased where a step is already plain, so that a shoal keeps its whole strength.
The search is a proximal gradient, scaled in each cell by the number of looks that bear on it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from halocline.array_types import Float32s
from halocline.compiling import compiled
from halocline.oawrs.survey.ping_model import PingModel
from halocline.parallel import map_blocks
from halocline.progress import Progress

_STEPS, _SWEEPS = 48, 8
# The cost, in nats, of a step of one neper along one cell's edge. Below about 1.5, speckle survives
# as small patches. Above 3, faint shoals lose their fish. `make accuracy ARGS=hard_survey`.
_SMOOTHING = 2.0
_MOMENTUM = 0.8
# Of a cell's intensity over its prediction. Speckle hardly reaches the first, so a bang in one ping
# is given no more pull than that. Past the second, the cell is left out.
_MOST_RATIO, _TRANSIENT = 5.0, 10.0
_NOISE_LOOKS = 10  # what the noise beside the pulse's band is worth as a measure of that within it
_LEAST_LOOKS = 0.5  # damps the cells that no ping hears, which only the prior fills in

Field = Callable[[PingModel, Float32s], Float32s]  # from a ping's predicted mean, [row, beam]


def invert(models: Sequence[PingModel], start: Float32s, progress: Progress) -> Float32s:
    """The strength [north, east] of each cell, starting from an even map.

    Each model's noise is refined in place, since the band beside the pulse only suggests it. Its
    looks are set to none where it alone heard something loud.
    """
    noise_scales = [np.ones(model.noise.shape[1], np.float32) for model in models]
    level = previous = np.log(start)
    dual, looks = np.zeros((2, *start.shape), np.float32), np.full_like(start, _LEAST_LOOKS)
    for step in range(_STEPS):
        progress(step / _STEPS)
        # Momentum dies away over the last steps, or the map would be left ringing.
        momentum = _MOMENTUM * min(step / 8, (_STEPS - 1 - step) / 8, 1)
        ahead = level + momentum * (1 - _LEAST_LOOKS / looks) * (level - previous)
        strength = np.exp(ahead)
        if step < 8 or step % 4 == 0:
            for model, scale in zip(models, noise_scales, strict=True):
                mean = model.predict(strength.ravel()) + model.noise
                if step >= _STEPS // 2:  # by now, all that the pings share is on the map
                    model.looks[model.heard > _TRANSIENT * mean] = 0
                _refit_noise(model, mean, scale)
            looks = strength * on_the_map(models, strength, _curvature) + _LEAST_LOOKS
        move = strength * on_the_map(models, strength, _misfit) / looks
        previous, level = level, ahead + move.clip(-1, 1)
        steepness = np.hypot(
            *(np.diff(previous, axis=a, append=previous.take([-1], a)) for a in (0, 1))
        )
        cost = _SMOOTHING / (1 + min(2 * step / _STEPS, 1) * steepness)
        _flatten(level, 1 / looks, cost, dual, _SWEEPS)
    return np.exp(level)


def on_the_map(models: Sequence[PingModel], strength: Float32s, field: Field) -> Float32s:
    """The sum over the pings of a field, taken back to the cells that its echoes came from."""

    def one(model: PingModel) -> Float32s:
        return model.spread(field(model, model.predict(strength.ravel()) + model.noise))

    return np.reshape(sum(map_blocks(one, models)), strength.shape)


def _refit_noise(model: PingModel, mean: Float32s, scale: Float32s) -> None:
    """One step for each beam. `scale` holds its noise over what was measured."""
    weight = model.looks * model.noise / mean
    factor = (weight * _ratio(model, mean)).sum(axis=0) + _NOISE_LOOKS / scale
    factor = (factor / (weight.sum(axis=0) + _NOISE_LOOKS)).clip(0.5, 2)
    scale *= factor
    model.noise[...] *= factor


def _ratio(model: PingModel, mean: Float32s) -> Float32s:
    return np.minimum(model.heard / mean, np.float32(_MOST_RATIO))


def _misfit(model: PingModel, mean: Float32s) -> Float32s:
    return model.looks * (_ratio(model, mean) - 1) / mean


def _curvature(model: PingModel, mean: Float32s) -> Float32s:
    return model.looks * np.maximum(_ratio(model, mean), 1) / mean


@compiled(fastmath=True, error_model="numpy")
def _flatten(level: Float32s, give: Float32s, cost: Float32s, dual: Float32s, sweeps: int) -> None:
    """Move `level`, in place, to the least sum of move² / (2 give) and of cost times its slope.

    `dual` holds each cell's pull on its northern and eastern neighbours, and carries over.
    """
    rows, columns = level.shape
    for sweep in range(sweeps + 1):
        for half_row in range(2 * rows):  # alternate cells do not wait for each other
            row, north = half_row // 2, min(half_row // 2 + 1, rows - 1)
            for column in range(half_row % 2, columns, 2):
                east = min(column + 1, columns - 1)
                here, above, beside = give[row, column], give[north, column], give[row, east]
                up, across = dual[0, row, column], dual[1, row, column]
                if sweep:  # the first only applies the pulls of the last call
                    rate = 1 / (2 * here + max(above, beside))
                    new_up = up + rate * (level[north, column] - level[row, column])
                    new_across = across + rate * (level[row, east] - level[row, column])
                    excess = max(np.sqrt(new_up**2 + new_across**2) / cost[row, column], 1)
                    dual[0, row, column], dual[1, row, column] = (
                        new_up / excess,
                        new_across / excess,
                    )
                    up, across = new_up / excess - up, new_across / excess - across
                level[row, column] += here * (up + across)
                level[north, column] -= above * up
                level[row, east] -= beside * across
