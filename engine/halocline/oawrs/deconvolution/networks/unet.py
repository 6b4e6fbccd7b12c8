"""The paper's U-Net. It learns one beam pattern, so its weights serve one array."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_LEVELS = 5
_WRAP_CELLS = 64  # lets beams near end-fire see their continuation


def _convolution(inputs: int, outputs: int, dilation: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, (1, 3), padding=(0, dilation), dilation=(1, dilation))


class _Unit(nn.Module):
    """A convolution and a residual block."""

    def __init__(self, inputs: int, outputs: int, dilations: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.entry = _convolution(inputs, outputs)
        self.first, self.second = (_convolution(outputs, outputs, d) for d in dilations)
        self.second.weight.data *= 0.1

    def forward(self, *inputs: Tensor) -> Tensor:
        x = self.entry(torch.cat(inputs, 1).contiguous(memory_format=torch.channels_last)).relu_()
        return x + self.second(self.first(x).relu_())


class UNet(nn.Module):
    """A dilated residual encoder, fusion of adjacent levels, and a decoder: 1 x 3 kernels."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        widths = [width << level for level in range(_LEVELS)]
        self.encode = nn.ModuleList(_Unit(a, b, (2, 3)) for a, b in pairwise([1, *widths]))
        self.fuse = nn.ModuleList(_Unit(a + b, b) for a, b in pairwise(widths))
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(b, a, (1, 2), (1, 2)) for a, b in pairwise(widths)
        )
        self.decode = nn.ModuleList(_Unit(2 * a, a) for a in widths[:-1])
        self.out = _convolution(width, 1)

    def forward(self, image: Tensor) -> Tensor:
        """log10 of the field [row, cell] behind an image on the phase grid."""
        half = image.shape[1] // 2  # the network expects broadside in the middle
        level = image.roll(half, 1).log10().float()
        floor = level.amin(1, True)
        x = F.pad((level - floor)[:, None], (_WRAP_CELLS, _WRAP_CELLS), "circular")[:, :, None]
        first, *deeper = self.encode
        skips = [x := first(x)]
        for encode, fuse in zip(deeper, self.fuse, strict=True):
            pooled = F.max_pool2d(x, (1, 2))
            skips.append(fuse(pooled, x := encode(pooled)))
        x = skips.pop()
        for up, decode in zip(reversed(self.up), reversed(self.decode), strict=True):
            x = decode(up(x), skips.pop())
        return (self.out(x)[:, 0, 0, _WRAP_CELLS:-_WRAP_CELLS].float() + floor).roll(-half, 1)
