"""The networks' objectives, and the mixes of examples behind the shipped weights."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from halocline.learning.task import Objective, Task
from halocline.oawrs.deconvolution.networks.examples import BatchKind, draw, taper_table
from halocline.oawrs.deconvolution.networks.likelihood import blurred, lag_windows
from halocline.oawrs.deconvolution.networks.random_scenes import speckled
from halocline.oawrs.deconvolution.networks.training_settings import UNetSettings, UnrolledSettings
from halocline.oawrs.deconvolution.networks.unet import UNet
from halocline.oawrs.deconvolution.networks.unrolled import Unrolled
from halocline.oawrs.deconvolution.tapers import TAPERS

_USUAL_ELEMENTS = 32
_VALIDATION_ROWS = 128
_MIX = (
    BatchKind(32, "elements"),
    BatchKind(32, "exact", varied_share=0.75),
    BatchKind(32, "image"),
    BatchKind(16, "elements"),
    BatchKind(64, "image"),
    BatchKind(32, "elements"),
    BatchKind(8, "elements"),
    BatchKind(32, "image", sector=True),
    BatchKind(96, "elements"),
    BatchKind(16, "exact", varied_share=0.75),
    BatchKind(32, "elements"),
    BatchKind(16, "image"),
    BatchKind(32, "exact", varied_share=0.75),
    BatchKind(64, "exact", varied_share=0.75),
)


def _rows(count: int, elements: int) -> int:
    """As many rows as take about the work of `count` rows of the usual array."""
    return max(2, round(count * min(_USUAL_ELEMENTS / elements, 2)))


def _gain(level: Tensor, image: Tensor, truth: Tensor) -> float:
    """Over CBF, in mean squared dB error."""
    cbf, ours = ((x - truth.log10()).square().mean() for x in (image.log10(), level))
    return float(cbf / ours)


class UnrolledTask(Task):
    network = "unrolled"
    description = (
        "Trained on simulated scenes only: sample covariances of 1 to 4096 looks with channel "
        "errors, dead channels and a bowed array; their images under six tapers; exact "
        "convolutions; and partial sectors. It assumes plane waves that are "
        "independent from one direction to the next."
    )
    learning_rate = 1e-3  # three times this diverges on the small batches of a CPU
    replayable = True

    def __init__(self, settings: UnrolledSettings) -> None:
        self.settings = settings
        self._elements = settings.elements
        self._recipes = [
            replace(
                recipe,
                elements=settings.elements or recipe.elements,
                channel_error_db=settings.channel_error_db,
            )
            for recipe in _MIX
        ]

    def architecture(self) -> dict[str, Any]:
        return {"width": 32, "stages": 6, "exact_stages": 4, "image_stages": 4}

    def build(self) -> Unrolled:
        return Unrolled(**self.architecture())

    def valid_for(self) -> dict[str, Any]:
        return {"elements": self._elements} if self._elements else {}

    def batch_size(self, device: torch.device) -> int:
        return 1024 if device.type == "cuda" else 16

    def objectives(self) -> list[Objective]:
        return [partial(self.loss, variant=index) for index in range(len(self._recipes))]

    def loss(self, model: Unrolled, count: int, device: torch.device, variant: int = 0) -> Tensor:
        recipe = self._recipes[variant]
        evidence, truth = draw(recipe, _rows(count, recipe.elements), device)
        estimates, level = model(evidence), truth.log10().float()
        seen = torch.ones_like(level) if evidence.seen is None else evidence.seen.float()
        weight = seen / seen.sum(1, True)
        errors_db = 10 * (torch.stack(estimates) - level)
        rms_db = ((errors_db.square() * weight).sum(2) + 0.05).sqrt().mean(1)
        # Blurred again, the estimate must hold the scene's energy: that keeps target levels true.
        hann = lag_windows(taper_table(recipe.elements, device)[TAPERS.index("hann")])
        field = (estimates[-1].clamp(-12, 8) * math.log(10)).exp().double()
        ours, true = (blurred(x, hann).clamp(min=1e-12).log10() for x in (field, truth))
        energy_db = (10 * (ours - true).abs().float() * weight).sum(1).mean()
        return rms_db[-1] + 0.05 * rms_db[:-1].sum() + 0.3 * energy_db

    def validate(self, model: Unrolled, device: torch.device) -> dict[str, float]:
        """Gains over CBF on the paper's scenes, at ten looks and free of noise."""
        usual = replace(self._recipes[0], varied_share=0, looks=10, dead_channels=False)
        gains = {}
        for name, recipe in (
            ("gain from elements", usual),
            ("gain from an image", replace(usual, data="image", taper="rect")),
            ("gain on an exact convolution", replace(usual, data="exact", taper="rect")),
        ):
            evidence, truth = draw(recipe, _rows(_VALIDATION_ROWS, recipe.elements), device)
            gains[name] = _gain(model(evidence)[-1], evidence.image, truth)
        return gains


class UNetTask(Task):
    network = "unet"
    learning_rate = 1e-3

    def __init__(self, settings: UNetSettings) -> None:
        self.settings = self._array = settings
        self._is_mixed = settings.examples == "mixed"
        self.description = "Trained on the paper's simulated scenes, " + (
            "as exact convolutions and as sample covariances with channel errors."
            if self._is_mixed
            else "as exact convolutions only. It is worse than CBF on recorded data."
        )
        self._recorded = BatchKind(
            settings.elements,
            "image",
            varied_share=0.3 * self._is_mixed,
            channel_error_db=settings.channel_error_db,
            taper=settings.taper,
            dead_channels=False,
            visible_sine=2 * settings.spacing_wavelengths,
        )
        self._exact = replace(self._recorded, data="exact")

    def architecture(self) -> dict[str, Any]:
        return {"width": 32}

    def build(self) -> UNet:
        return UNet(**self.architecture())

    def valid_for(self) -> dict[str, Any]:
        names = ("elements", "spacing_wavelengths", "taper")
        return {name: getattr(self._array, name) for name in names}

    def batch_size(self, device: torch.device) -> int:
        return _rows(256 if device.type == "cuda" else 16, self._array.elements)

    def loss(self, model: UNet, count: int, device: torch.device) -> Tensor:
        """The paper's Charbonnier loss, in dB."""
        if self._is_mixed:
            exact, exact_truth = draw(self._exact, round(0.4 * count), device)
            noisy, noisy_truth = draw(self._recorded, count - len(exact_truth), device)
            image, truth = (
                torch.cat([exact.image, noisy.image]),
                torch.cat([exact_truth, noisy_truth]),
            )
        else:  # the paper's target is the speckled field itself
            exact, expected = draw(self._exact, count, device)
            truth = speckled(expected)
            image = blurred(truth, exact.window)
        return ((10 * (model(image) - truth.log10())).square() + 1e-6).sqrt().mean()

    def validate(self, model: UNet, device: torch.device) -> dict[str, float]:
        gains = {}
        for name, recipe in (
            ("gain from an image", replace(self._recorded, varied_share=0, looks=10)),
            ("gain on an exact convolution", replace(self._exact, varied_share=0)),
        ):
            evidence, truth = draw(recipe, _rows(_VALIDATION_ROWS // 2, recipe.elements), device)
            gains[name] = _gain(model(evidence.image), evidence.image, truth)
        return gains


def training_task(settings: UnrolledSettings | UNetSettings) -> UnrolledTask | UNetTask:
    return UNetTask(settings) if isinstance(settings, UNetSettings) else UnrolledTask(settings)
