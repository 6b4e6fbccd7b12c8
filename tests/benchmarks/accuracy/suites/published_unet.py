"""The U-Net as its paper gives it, untrained: the baseline for speed."""

import itertools

import torch
import torch.nn.functional as F
from torch import nn


def conv(a, b, dilation=1):
    return nn.Conv2d(a, b, (1, 3), padding=(0, dilation), dilation=(1, dilation))


class Residual(nn.Module):
    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = first, second
        second.weight.data *= 0.1

    def forward(self, x):
        return x + self.second(F.relu(self.first(x)))


def unit(a, b, dilations=(1, 1)):
    return nn.Sequential(conv(a, b), nn.ReLU(), Residual(*(conv(b, b, d) for d in dilations)))


class PublishedUNet(nn.Module):
    """Five levels of 1x3 kernels: dilated residual encoder, fusion of adjacent levels, decoder."""

    def __init__(self, width=32):
        super().__init__()
        c = [width << level for level in range(5)]
        self.encode = nn.ModuleList(unit(a, b, (2, 3)) for a, b in zip([1, *c], c, strict=False))
        self.fuse = nn.ModuleList(unit(a + b, b) for a, b in itertools.pairwise(c))
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(b, a, (1, 2), (1, 2)) for a, b in itertools.pairwise(c)
        )
        self.decode = nn.ModuleList(unit(2 * a, a) for a in c[:-1])
        self.out = conv(width, 1)

    def forward(self, image):
        floor = image.amin(1, True).log10()
        x = F.pad((image.log10() - floor).float()[:, None], (64, 64), mode="circular")[:, :, None]
        skips = [x := self.encode[0](x)]
        for encode, fuse in zip(self.encode[1:], self.fuse, strict=False):
            pooled = F.max_pool2d(x, (1, 2))
            x = encode(pooled)
            skips.append(fuse(torch.cat([pooled, x], 1)))
        x = skips.pop()
        for up, decode in zip(self.up[::-1], self.decode[::-1], strict=False):
            x = decode(torch.cat([up(x), skips.pop()], 1))
        return self.out(x)[:, 0, 0, 64:-64].float() + floor  # log10 intensity
