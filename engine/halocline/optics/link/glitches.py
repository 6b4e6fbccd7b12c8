"""Take the sting out of a flash, a glint or a hot pixel, which could pass for a whole symbol."""

import math

import numpy as np

from halocline.array_types import Float64s

_GLITCH_FRAMES = 2
_REACH_SYMBOLS = 3  # Whatever the code, so many hold more lit frames than a glitch does.
_HEADROOM = 0.25


def without_glitches(trace: Float64s, symbol_frames: float) -> Float64s:
    """Limit each frame to a little more than the range of those round it, bar their extremes."""
    hop = math.ceil(symbol_frames)
    size = (2 * _REACH_SYMBOLS + 1) * hop
    if len(trace) < size:
        return trace
    starts = np.clip(np.arange(0, len(trace), hop) - _REACH_SYMBOLS * hop, 0, len(trace) - size)
    windows = np.sort(np.lib.stride_tricks.sliding_window_view(trace, size)[starts])
    low, high = windows[:, [_GLITCH_FRAMES, -1 - _GLITCH_FRAMES]].repeat(hop, 0)[: len(trace)].T
    return np.clip(trace, low - _HEADROOM * (high - low), high + _HEADROOM * (high - low))
