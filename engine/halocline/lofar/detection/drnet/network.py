"""DRNet: a ResNet-34 encoder shared by a detection decoder and a LinkNet reconstruction decoder."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

LINE_SHARE = 0.025  # of the cells of a typical example with lines: the classes are balanced by it
_DEPTHS = (3, 4, 6, 3)
_TYPICAL_LOG_POWER = 0.65  # of a lofargram of unit noise, after log1p


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class _Residual(nn.Module):
    """It halves the image where it widens it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        widens = inputs != outputs
        self.first = _convolution(inputs, outputs, stride=1 + widens)
        self.second = _convolution(outputs, outputs)
        self.shortcut = _convolution(inputs, outputs, 1, 2) if widens else nn.Identity()
        # Blocks that start close to the identity train faster.
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.2)

    def forward(self, features: Tensor) -> Tensor:
        return (self.second(self.first(features).relu()) + self.shortcut(features)).relu()


class _Decoder(nn.Module):
    """A LinkNet block, followed by squeeze-and-excitation."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        inner, stride = max(inputs // 4, 16), 1 + (inputs != outputs)
        self.body = nn.Sequential(
            _convolution(inputs, inner, 1),
            nn.ReLU(),
            nn.ConvTranspose2d(inner, inner, 3, stride, 1, stride - 1, bias=False),
            nn.BatchNorm2d(inner),
            nn.ReLU(),
            _convolution(inner, outputs, 1),
            nn.ReLU(),
        )
        self.excite = nn.Sequential(
            nn.Linear(outputs, 8), nn.ReLU(), nn.Linear(8, outputs), nn.Sigmoid()
        )

    def forward(self, features: Tensor) -> Tensor:
        features = self.body(features)
        return features * self.excite(features.mean((2, 3)))[..., None, None]


class DRNet(nn.Module):
    """The stem halves the image once, where ResNet's does so twice: a line is one pixel wide."""

    def __init__(self, width: int = 24) -> None:
        super().__init__()
        widths = [width << level for level in range(len(_DEPTHS))]
        stages = list(zip([width, *widths[:-1]], widths, _DEPTHS, strict=True))
        self.stem = _convolution(1, width, 7, 2)
        self.encoders = nn.ModuleList(
            nn.Sequential(_Residual(a, b), *(_Residual(b, b) for _ in range(depth - 1)))
            for a, b, depth in stages
        )
        self.decoders = nn.ModuleList(_Decoder(b, a) for a, b, _ in stages)
        self.final = nn.Sequential(
            nn.ConvTranspose2d(width, 16, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(16, 16, 3, 1, 1),
            nn.ReLU(),
            nn.Conv2d(16, 1, 3, 1, 1),
        )
        self.detector = nn.Linear(widths[-1], 2)
        self.log_variances = nn.Parameter(torch.full((2,), math.log(2)))  # of the two tasks

    def forward(self, lofargrams: Tensor) -> tuple[Tensor, Tensor]:
        """From [example, step, cell] in units of the noise, the log odds that each example holds
        lines, and that each cell does."""
        image = lofargrams.log1p()[:, None] - _TYPICAL_LOG_POWER
        features = self.stem(image.contiguous(memory_format=torch.channels_last)).relu()
        skips = []
        for encoder in self.encoders:
            skips.append(features)
            features = encoder(features)
        absent, present = self.detector(features.mean((2, 3))).float().unbind(1)
        for decoder in reversed(self.decoders):
            features = decoder(features) + skips.pop()
        return present - absent, self.final(features)[:, 0].float()

    def loss(self, lofargrams: Tensor, masks: Tensor) -> Tensor:
        """Equations 10 to 12 of the paper. `masks` is 1 on a line, 0 off it, and -1 if unknown.

        The two tasks are weighted by their learned uncertainty. Reconstruction is class-balanced,
        and learns only from examples that hold lines.
        """
        with torch.autocast("cuda", torch.bfloat16, enabled=lofargrams.is_cuda):
            presence, logits = self(lofargrams)
        lines = (masks > 0).float()
        present = lines.amax((1, 2))
        counted = (masks >= 0) * present[:, None, None]
        weights = counted * torch.where(masks > 0, 1 - LINE_SHARE, LINE_SHARE)
        errors = functional.binary_cross_entropy_with_logits(
            logits, lines, weights, reduction="sum"
        )
        detection = functional.binary_cross_entropy_with_logits(presence, present)
        losses = torch.stack([detection, errors / weights.sum().clamp(min=1)])
        return (2 * torch.exp(-self.log_variances) * losses + self.log_variances).sum()
