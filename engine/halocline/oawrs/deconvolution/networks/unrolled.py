"""The unrolled network: likelihood gradients alternate with small learned stages.

The beam pattern enters only through those gradients, so one set of weights serves any element
count, taper and number of looks. Activations are [row, cell, channel], the order in which the
CPU's convolutions run fastest.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from halocline.oawrs.deconvolution.networks import likelihood
from halocline.oawrs.deconvolution.networks.likelihood import (
    LookTensors,
    blurred,
    from_lags,
    to_lags,
)

_STRIDE = 4  # from the phase grid to the stages' fine level, and from that to their coarse one
_SAMPLED = slice(_STRIDE // 2, None, _STRIDE)
_FADE_CELLS = 8
_LOCAL_CELLS = 80  # levels are relative to the mean within four beams
_CLUES, _CONTEXTS, _CORRECTIONS = 8, 3, 4


class Evidence(NamedTuple):
    """The tensors of `Rows`."""

    image: Tensor  # [row, cell]
    window: Tensor  # [row or 1, lag]
    looks: Tensor | None  # [row, cell]; None for an exact convolution
    groups: list[LookTensors]
    seen: Tensor | None = None  # flags [row or 1, cell], if the image covers only a sector
    borrowed: Tensor | None = None


class _Clues(NamedTuple):
    """What a stage reads, each [row, position, channel]."""

    cells: Tensor  # on the phase grid
    context: Tensor  # on the stage's fine level, as is the next
    unseen: Tensor | None


def _wrapped(x: Tensor, cells: int) -> Tensor:
    return torch.cat([x[:, -cells:], x, x[:, :cells]], 1)


def _smoothed(x: Tensor, reach: int) -> Tensor:
    sums, span = _wrapped(x, reach + 1).double().cumsum(1), 2 * reach + 1
    return ((sums[:, span:-1] - sums[:, : -span - 1]) / span).float()


def _mean(x: Tensor, chosen: Tensor) -> Tensor:
    return (x * chosen).sum(1, True) / chosen.sum(1, True)


class _Convolution(nn.Conv1d):
    """Unpadded, on [row, cell, channel]."""

    def forward(self, x: Tensor) -> Tensor:
        planes, kernel = x.mT[:, :, None], self.weight[:, :, None]
        y = F.conv2d(planes, kernel, self.bias, (1, *self.stride), 0, (1, *self.dilation))
        return y[:, :, 0].mT


class _Residual(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.first = _Convolution(width, width, 3)
        self.second = _Convolution(width, width, 3, dilation=dilation)
        self.second.weight.data *= 0.1
        self.reach = 1 + dilation

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(_wrapped(x, self.reach)).relu_()).add_(x)


class _LearnedStep(nn.Module):
    def __init__(self, clues: int, width: int) -> None:
        super().__init__()
        self.read = _Convolution(clues, width, 2 * _STRIDE, _STRIDE)
        self.read_context = nn.Linear(_CONTEXTS, width, bias=False)
        self.read_unseen = nn.Linear(1, width, bias=False)
        self.fine = _Residual(width, 2)
        self.down = nn.Linear(_STRIDE * width, 2 * width)
        self.coarse = _Residual(2 * width, 3)
        self.up = nn.Linear(2 * width, _STRIDE * width)
        self.merge = _Residual(width, 1)
        self.write = _Convolution(width, _STRIDE, 3)
        self.write.weight.data *= 0.1

    def forward(self, clues: _Clues, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The change of the estimate, and the state for the next stage."""
        x = self.read(_wrapped(clues.cells, _STRIDE // 2)).add_(self.read_context(clues.context))
        if clues.unseen is not None:
            x = x.add_(self.read_unseen(clues.unseen))
        x = self.fine(x if state is None else x.add_(state))
        coarse = self.coarse(self.down(x.unflatten(1, (-1, _STRIDE)).flatten(2)).relu_())
        x = self.merge(self.up(coarse).view(x.shape) + x)
        return self.write(_wrapped(x, 1)).flatten(1), x


class Unrolled(nn.Module):
    """The richer the evidence, the more stages run.

    A speckled image needs only the first `image_stages`. Element data take all `stages`, and an
    exact convolution, which supports a far sharper answer, takes `exact_stages` more.
    """

    def __init__(
        self, width: int = 32, stages: int = 6, exact_stages: int = 4, image_stages: int = 6
    ) -> None:
        super().__init__()
        self.image_stages = image_stages
        self.stages = nn.ModuleList(_LearnedStep(_CLUES, width) for _ in range(stages))
        self.exact_stages = nn.ModuleList(
            _LearnedStep(_CLUES + _CORRECTIONS, width) for _ in range(exact_stages)
        )

    def forward(self, evidence: Evidence) -> list[Tensor]:
        """The estimate [row, cell] after each stage, as log10 of intensity."""
        physics = _Physics(evidence)
        stages = [*self.stages, *self.exact_stages]
        if evidence.looks is not None:
            stages = stages[: len(self.stages) if evidence.groups else self.image_stages]
        estimate, state, estimates = physics.observed, None, []
        for index, stage in enumerate(stages):
            clues = physics.clues(estimate, corrections=index >= len(self.stages))
            change, state = stage(clues, state)
            estimates.append(estimate := estimate + change)
        return estimates


class _Physics:
    """Turns an estimate into scale-free clues about its errors. It has nothing to learn."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        image, window, looks, groups, seen, _ = evidence
        self.observed, self.unseen = image.float().log10(), None
        if seen is not None:
            floor = _mean(
                self.observed, seen & (self.observed <= _mean(self.observed, seen) + 1e-3)
            )
            self.observed = torch.where(seen, self.observed, floor)
            self.unseen = (~seen)[:, _SAMPLED, None].float()
            # A misfit cut off sharply would ring across the whole grid.
            self.trust = (2 * _smoothed(seen.float(), _FADE_CELLS) - 1).clamp(min=0) * seen
        self.local = _smoothed(self.observed, _LOCAL_CELLS)
        self.contrast = self.observed - self.local
        self.lowest = self.observed.amin(1, True) - 4
        self.highest = self.observed.amax(1, True) + 2
        self.image_lags = to_lags(image, window.shape[1])
        self.unblur = window / (window.square() + (1e-10 if looks is None else 1e-3))

        speckle = torch.zeros_like(image) if looks is None else looks.rsqrt()
        speckle, flags = speckle[:, _SAMPLED].float(), (looks is None, bool(groups))
        self.context = torch.stack([speckle, *(torch.full_like(speckle, f) for f in flags)], 2)

    def clues(self, estimate: Tensor, *, corrections: bool) -> _Clues:
        image, window, _, groups, seen, borrowed = self.evidence
        elements, cells = window.shape[1], image.shape[1]
        level = estimate.detach().clamp(self.lowest, self.highest)
        field = (level * math.log(10)).exp().double()
        lags = to_lags(field, elements)
        model = from_lags(lags * window, cells)
        observed, image_lags = self.observed, self.image_lags
        if seen is not None:  # where nothing was measured, nothing contradicts the estimate
            image = model + self.trust * (image - model)
            observed, image_lags = image.float().log10(), to_lags(image, elements)
        misfit = (image_lags - lags * window) * self.unblur
        if groups:
            sensitivity, gradient = likelihood.gradient_from_elements(lags, groups, cells)
        else:
            sensitivity, gradient = likelihood.gradient_from_image(lags, misfit, cells)
        sensitivity = sensitivity.float().clamp(min=1e-30)
        step = gradient.float() / sensitivity
        if groups and borrowed is not None:  # in a near-white scene, a step is image / model - 1
            share, part = borrowed
            step = ((1 - share) * step + part / model - share).float()
        model_level, weight = model.float().clamp(min=1e-30).log10(), model.reciprocal()
        # The update of a likelihood that takes the beams for independent.
        beamwise = (
            blurred(image * weight.square(), window).float() / blurred(weight, window).float()
        )
        clues = [
            self.contrast,
            3 * (observed - model_level),
            3 * beamwise.clamp(min=1e-6).log10(),
            *_two_scales(step),
            (sensitivity / elements).log10() + level,
            level - model_level,
        ]
        if corrections:  # errors may lie anywhere, or above all at the edges of features
            edges = (field.roll(1, 1) - field.roll(-1, 1)).square() + (0.03 * field).square()
            for variance in (field.square(), edges):
                change = likelihood.smallest_correction(misfit, variance) / field
                clues += _two_scales(change.float())
        stacked = torch.stack([estimate - self.local, *(c.nan_to_num(0, 0, 0) for c in clues)], 1)
        return _Clues(stacked.mT, self.context, self.unseen)


def _two_scales(x: Tensor) -> list[Tensor]:
    """asinh(2x) and asinh(40x) / 3, written out: torch's asinh is ten times slower on a CPU."""
    size, square = x.abs(), x.square()
    coarse = (2 * (size + (square + 2**-2).sqrt())).log()
    fine = (40 * (size + (square + 40**-2).sqrt())).log() / 3
    return [coarse.copysign(x), fine.copysign(x)]
