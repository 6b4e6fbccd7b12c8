"""Runs the networks on blocks of rows."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.learning.networks import best_device, load_network
from halocline.oawrs.deconvolution.guards import with_measured_levels
from halocline.oawrs.deconvolution.looks import MOST_LOOKS
from halocline.oawrs.deconvolution.networks.likelihood import LookTensors
from halocline.oawrs.deconvolution.networks.unet import UNet
from halocline.oawrs.deconvolution.networks.unrolled import Evidence, Unrolled
from halocline.oawrs.deconvolution.pattern import Rows


def unrolled_solver(weights: str | Path | None) -> Callable[[Rows], Float64s]:
    model, _ = load_network(Unrolled, "unrolled", weights)
    return lambda rows: _guarded(model(_evidence(rows))[-1], rows)


def unet_solver(weights: str | Path | None) -> Callable[[Rows], Float64s]:
    model, _ = load_network(UNet, "unet", weights)
    return lambda rows: _guarded(model(_tensor(rows.image)), rows)


def _guarded(level: Tensor, rows: Rows) -> Float64s:
    estimate = (level.clamp(-20, 10) * math.log(10)).exp().cpu().double().numpy()
    if not np.isfinite(estimate).all():
        raise InputError("The network's output is not finite. Its weights are damaged: retrain it.")
    return with_measured_levels(estimate, rows)


def _tensor(values: np.ndarray) -> Tensor:
    return torch.as_tensor(values, device=best_device())


def _evidence(rows: Rows) -> Evidence:
    looks = (
        np.full(rows.image.shape, rows.looks) if rows.looks_by_cell is None else rows.looks_by_cell
    )
    units = np.eye(len(rows.window))
    return Evidence(
        image=_tensor(rows.image),
        window=_tensor(rows.window[None]),
        looks=None if math.isinf(rows.looks) else _tensor(looks.clip(1.0, MOST_LOOKS)),
        groups=[
            LookTensors(_tensor(group.snapshots), _tensor(units[None, ~group.live]), group.share)
            for group in rows.groups
        ],
        borrowed=None if rows.borrowed is None else _tensor(rows.borrowed),
        seen=None if rows.seen is None else _tensor(rows.seen[None]),
    )
