"""Pairs of evidence and truth for the networks to learn from."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from halocline.oawrs.deconvolution.networks.likelihood import (
    LookTensors,
    beam_power,
    blurred,
    from_lags,
    lag_windows,
)
from halocline.oawrs.deconvolution.networks.random_scenes import SceneMaker, recorded, speckled
from halocline.oawrs.deconvolution.networks.unrolled import Evidence
from halocline.oawrs.deconvolution.pattern import phase_cells
from halocline.oawrs.deconvolution.tapers import TAPERS, taper_weights

_RMS_ERROR_PER_DB = 2**0.5 / 8.686  # half of the error's power is in the phase


@dataclass(frozen=True)
class BatchKind:
    """One kind of batch. What is None varies from row to row."""

    elements: int
    data: Literal["exact", "image", "elements"]
    sector: bool = False  # the image covers only part of the grid
    varied_share: float = 0.5  # of the scenes; the rest are the paper's
    channel_error_db: float = 0.9  # the most
    taper: str | None = None
    looks: float | None = None
    dead_channels: bool = True
    visible_sine: float = 1.0  # on the grid of half-wavelength spacing


def draw(recipe: BatchKind, count: int, device: torch.device) -> tuple[Evidence, Tensor]:
    """The evidence, and the expected intensity [row, cell] behind it."""
    maker = SceneMaker(count, phase_cells(recipe.elements), device)
    truth = _fields(recipe, maker)
    truth, seen = _in_sector(truth, maker) if recipe.sector else (truth, None)
    dead = _dead_channels(recipe, maker)
    live = 1 - dead.sum(1)
    taper = _tapers(recipe, maker) * live
    window = lag_windows(taper)
    if recipe.data == "exact":
        image = blurred(torch.where(maker.chance(0.4, 1), speckled(truth), truth), window)
        if recipe.varied_share:
            image, truth = _with_free_point(image, truth, window, maker)
        return Evidence(_positive(image), window, None, []), truth

    looks = _looks(recipe, maker)
    error = maker.uniform(0, recipe.channel_error_db * _RMS_ERROR_PER_DB, 1)
    gains = maker.channel_errors(recipe.elements, error) * live
    snapshots = recorded(truth, recipe.elements, looks) * gains[:, None]
    shading = taper / taper.norm(dim=1, keepdim=True)
    image = _positive(beam_power(snapshots * shading[:, None], maker.cells))
    groups = [LookTensors(snapshots, dead, 1.0)] if recipe.data == "elements" else []
    if recipe.looks is None:  # a count of independent looks is only ever known roughly
        looks = (looks * 1.25 ** maker.uniform(-1, 1, 1)).clamp(min=1)
    return Evidence(image, window, looks.expand_as(image), groups, seen), truth


@cache
def taper_table(elements: int, device: torch.device) -> Tensor:
    """[taper, element], in the order of TAPERS. Cached, since a replayed step cannot upload."""
    return torch.tensor(np.stack([taper_weights(name, elements) for name in TAPERS]), device=device)


def _fields(recipe: BatchKind, maker: SceneMaker) -> Tensor:
    varied = round(recipe.varied_share * maker.count)
    parts = [replace(maker, count=varied).varied_fields()] if varied else []
    if varied < maker.count:
        parts.append(replace(maker, count=maker.count - varied).paper_fields())
    fields = torch.cat(parts)
    if recipe.visible_sine >= 1:
        return fields
    floor = fields.quantile(0.25, dim=1, keepdim=True)  # as the guards fill that sector
    return torch.where(maker.sine.abs() > recipe.visible_sine, floor, fields)


def _in_sector(fields: Tensor, maker: SceneMaker) -> tuple[Tensor, Tensor]:
    """The cells seen. The rest either lie beyond end-fire, or hold sources that were not imaged."""
    half, is_close_spaced = maker.uniform(0.12, 1, 1), maker.chance(0.5, 1)
    seen = (maker.sine - maker.uniform(-1, 1, 1) * (1 - half) * ~is_close_spaced).abs() <= half
    quiet = fields.amin(1, True) * 10 ** maker.uniform(-3, 0.5, 1).clamp(max=0)
    return torch.where(is_close_spaced & ~seen, quiet, fields), seen


def _with_free_point(
    image: Tensor, truth: Tensor, window: Tensor, maker: SceneMaker
) -> tuple[Tensor, Tensor]:
    """Some rows get a point between two cells, which no field on the grid explains exactly."""
    place = maker.uniform(0, maker.cells - 1, 1).double()
    strength = maker.chance(0.15, 1) * truth.amin(1, True) * 10 ** maker.uniform(1, 5, 1)
    cell = torch.arange(maker.cells, device=maker.device)
    angle = 2 * torch.pi / maker.cells * place * cell[: window.shape[-1]]
    lags = torch.polar(strength / maker.cells * torch.ones_like(angle), angle) * window
    shared = (1 - (cell - place).abs()).clamp(min=0)
    return image + from_lags(lags, maker.cells), truth + strength * shared


def _dead_channels(recipe: BatchKind, maker: SceneMaker) -> Tensor:
    """[row, slot, element], as `LookTensors.dead`."""
    slots = max(1, recipe.elements // 8) * (recipe.dead_channels and recipe.data != "exact")
    chosen = maker.uniform(0, 1, recipe.elements).argsort(1)[:, :slots, None]
    used = maker.uniform(0, 1, slots, 1) < maker.uniform(-3, 1, 1, 1)
    return ((chosen == torch.arange(recipe.elements, device=maker.device)) & used).double()


def _tapers(recipe: BatchKind, maker: SceneMaker) -> Tensor:
    table = taper_table(recipe.elements, maker.device)
    if recipe.taper or recipe.data == "elements":
        return table[TAPERS.index(recipe.taper or "rect")]
    share = 0.25 if recipe.data == "exact" else 0.5
    return table[(maker.uniform(1, len(TAPERS) - 1e-3) * maker.chance(share)).long()]


def _looks(recipe: BatchKind, maker: SceneMaker) -> Tensor:
    if recipe.looks is not None:
        return torch.full((maker.count, 1), recipe.looks, dtype=torch.double, device=maker.device)
    return (64 ** (maker.uniform(0, 1, 1) + maker.chance(0.15, 1))).floor().double()


def _positive(image: Tensor) -> Tensor:
    return image.maximum(1e-12 * image.amax(-1, True))
