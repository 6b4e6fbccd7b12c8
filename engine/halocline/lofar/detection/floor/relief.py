"""A small U-Net that draws the floor of striated, echoing or restless noise, without its lines.

It sees frames of two steps, one step apart, so a row is a step and a bin is half a cell. It is
trained with torch but runs on NumPy, since importing torch takes longer than most searches.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file
from scipy import fft
from scipy.ndimage import uniform_filter1d

from halocline.array_types import Floats
from halocline.learning.cards import weights_path
from halocline.lofar.detection.frontend.frames import middle

NETWORK = "floor"
FRAME_STEPS, FINE_FRAME_STEPS = 2, 8
FOLD = FINE_FRAME_STEPS // FRAME_STEPS  # rows that the network takes as one
# Name: channels in, channels out, kernel size, stride.
LAYERS = {
    "in": (2 * FOLD + 4, 16, 3, 1),
    "down1": (16, 32, 3, 2),
    "at1": (32, 32, 3, 1),
    "down2": (32, 48, 3, 2),
    "at2": (48, 48, 3, 1),
    "down3": (48, 64, 3, 2),
    "at3": (64, 64, 3, 1),
    "up3": (64, 48, 1, 1),
    "back2": (48, 48, 3, 1),
    "up2": (48, 32, 1, 1),
    "back1": (32, 32, 3, 1),
    "up1": (32, 16, 1, 1),
    "back0": (16, 16, 3, 1),
    "out": (16, FOLD + 5, 1, 1),
}
_BASE_BINS, _BASE_STRIDE = 65, 8
_RIPPLE_LAGS_STEPS = (0.015, 0.48)  # the delays of echoes; a longer one rings like a line


@dataclass(frozen=True)
class Sight:
    """What the network is shown. Levels are natural logarithms of power over `base`."""

    base: Floats  # [folded row, 1, bin]
    features: Floats  # [folded row, bin, channel]
    brief: Floats  # [folded row, FOLD, bin]: each row's own level, over a few cells
    gain: Floats  # [folded row, FOLD, 1]: and over the whole band


def sight(power: Floats, fine_power: Floats) -> Sight:
    """From spectrograms [row, bin] with frames of FRAME_STEPS and of FINE_FRAME_STEPS."""
    rows, bins = -(-len(power) // FOLD), power.shape[1]
    power = np.pad(power, ((0, FOLD * rows - len(power)), (0, 0)), "symmetric")
    levels = np.log(power).reshape(rows, FOLD, bins) + np.float32(np.euler_gamma)
    base = _base(levels.mean(axis=1))[:, None]
    levels -= base
    ratios = np.exp(levels.clip(-20, 20) - np.float32(np.euler_gamma))
    steady = uniform_filter1d(levels.mean(axis=1), 17, axis=0)
    gain = uniform_filter1d(levels - steady[:, None], 9, axis=2)
    gain = middle(gain[..., ::4])[..., None]
    brief = np.log(uniform_filter1d(ratios.astype(float), 7, axis=2).clip(1e-4), dtype=np.float32)
    fine = fine_power[np.arange(rows).clip(max=len(fine_power) - 1)].reshape(rows, bins, FOLD)
    peaks = np.log(np.maximum.reduce([fine[..., k] for k in range(FOLD)])) - base[:, 0]
    level = np.log(ratios.mean(axis=1))
    maps = [peaks - level - 0.7, level.clip(-5, 10) / 2, steady.clip(-5, 10), _ripple(steady)]
    features = [levels.clip(-4, 10) / 2, np.minimum(ratios, 8) / 2 - 0.5, np.stack(maps, axis=1)]
    stacked = np.concatenate(features, axis=1).transpose(0, 2, 1).clip(-10, 10)
    return Sight(base, np.ascontiguousarray(stacked), brief, gain)


def _base(levels: Floats) -> Floats:
    """A broad running median, which takes the colour and the gain off the network's hands."""
    padded = np.pad(
        uniform_filter1d(levels, 5, axis=0), ((0, 0), (_BASE_BINS // 2,) * 2), "reflect"
    )
    medians = middle(sliding_window_view(padded, _BASE_BINS, axis=1)[:, ::_BASE_STRIDE])
    stairs = np.repeat(medians, _BASE_STRIDE, axis=1)[:, : levels.shape[1]]
    return np.asarray(uniform_filter1d(stairs, 4 * _BASE_STRIDE, axis=1))


def _ripple(levels: Floats) -> Floats:
    """What repeats across the whole band, as echoes do: the peaks of the cepstrum."""
    size = fft.next_fast_len(2 * levels.shape[1], real=True)
    cepstra = fft.rfft(levels.clip(-3, 3), size)
    lags_steps = FRAME_STEPS * fft.rfftfreq(size)
    inside = (lags_steps > _RIPPLE_LAGS_STEPS[0]) & (lags_steps < _RIPPLE_LAGS_STEPS[1])
    power = uniform_filter1d(np.square(np.abs(cepstra)), 5, axis=1) + np.float32(1e-9)
    kept = (1 - 4 * middle(power[:, inside])[:, None] / power).clip(0) * inside
    return fft.irfft(cepstra * kept, size)[:, : levels.shape[1]].astype(np.float32)


def forward(
    layer: Callable[[str, Any], Any],
    doubled: Callable[[Any], Any],
    features: Any,
    brief: Any,
    gain: Any,
) -> tuple[Any, Any]:
    """The floor's level over the base, and the logarithm of that level's standard error.

    The arrays are a batch of sights, in NumPy or torch. `layer` applies one of LAYERS, and
    `doubled` repeats rows and bins. Both results are [batch, folded row, FOLD or 1, bin].
    """
    skips = [layer("in", features)]
    for depth in (1, 2, 3):
        skips.append(layer(f"at{depth}", layer(f"down{depth}", skips[-1])))
    state = skips.pop()
    for depth in (3, 2, 1):
        skip = skips.pop()
        below = doubled(layer(f"up{depth}", state))[:, : skip.shape[1], : skip.shape[2]]
        state = layer(f"back{depth - 1}", skip + below)
    out, seen = layer("out", state).swapaxes(2, 3), features.swapaxes(2, 3)
    # Gates let averages of the data through, which are more exact than what so few layers can draw.
    averages = (seen[:, :, -2:-1], seen[:, :, -1:], brief, gain)
    gated = sum(out[:, :, FOLD + k : FOLD + k + 1] * each for k, each in enumerate(averages))
    return out[:, :, :FOLD] + gated, out[:, :, -1:] - 2


def relief(power: Floats, fine_power: Floats) -> tuple[Floats, Floats]:
    """The logarithm of the floor under `power`, and its standard error. See `sight`."""
    seen = sight(power, fine_power)
    levels, log_errors = forward(
        partial(_layer, _weights()),
        lambda values: values.repeat(2, axis=1).repeat(2, axis=2),
        seen.features[None],
        seen.brief[None],
        seen.gain[None],
    )
    errors = np.exp(np.minimum(log_errors[0, :, 0], 1)).repeat(FOLD, axis=0)
    return (levels[0] + seen.base).reshape(errors.shape)[: len(power)], errors[: len(power)]


@lru_cache(maxsize=1)
def _weights() -> dict[str, Floats]:
    """Each kernel as a matrix [row and column and channel in, channel out]."""
    return {
        name: (
            values.transpose(2, 3, 1, 0).reshape(-1, len(values)) if values.ndim > 1 else values
        ).astype(np.float32)
        for name, values in load_file(weights_path(NETWORK)).items()
    }


def _layer(weights: Mapping[str, Floats], name: str, values: Floats) -> Floats:
    _, _, size, stride = LAYERS[name]
    if size > 1:
        padded = np.pad(values, ((0, 0), (1, 1), (1, 1), (0, 0)))
        patches = sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]
        values = patches.transpose(0, 1, 2, 4, 5, 3).reshape(*patches.shape[:3], -1)
    out = values.reshape(-1, values.shape[3]) @ weights[f"{name}.weight"]
    out += weights[f"{name}.bias"]
    if size > 1:
        np.maximum(out, 0, out=out)
    return out.reshape(*values.shape[:3], -1)
