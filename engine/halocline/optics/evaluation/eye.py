"""The eye diagram: a light's level folded on its chip clock. An open eye is an easy decision."""

from collections.abc import Iterable

import numpy as np

from halocline.array_types import Float32s, Float64s
from halocline.optics.link.message import Message

EYE_CHIPS, EYE_LEVELS = 2, (-0.5, 1.5)
_CLOCK_CHIPS = 12  # The clock's phase is the mean over about so many chips either way.
_PICTURE_SHAPE = 64, 96


def eye_diagram(message: Message) -> tuple[Float64s, Float64s]:
    """Fold a message's trace on its clock.

    Returns
    -------
    For each frame, its time in chips from 0 to 2, where chips change at 0.5 and 1.5; and the
    light's level then, from about 0 (dark) to 1 (lit).

    Examples
    --------
    >>> made = optics.simulate(optics.LinkScene(message="A", width_px=80))
    >>> chips, levels = optics.eye_diagram(optics.decode(made).messages[0])
    >>> bool(abs(levels - 0.5).min() > 0.3)
    True
    """
    from scipy.ndimage import gaussian_filter1d

    if message.trace is None or message.trace_frames is None or len(message.trace) < 2:
        return np.zeros(0), np.zeros(0)
    levels = message.trace.astype(np.float64)
    chips = (message.trace_frames - message.edges[0]) / message.frames_per_chip
    middles, step = (chips[1:] + chips[:-1]) / 2, float(chips[1] - chips[0])
    switches = np.diff(levels) ** 2 * np.exp(2j * np.pi * middles)
    phase = np.unwrap(np.angle(gaussian_filter1d(switches, _CLOCK_CHIPS / step))) / (2 * np.pi)
    return (chips - np.interp(chips, middles, phase) + 0.5) % EYE_CHIPS, levels


def eye_picture(messages: Iterable[Message]) -> Float32s:
    """How many frames fall in each cell [level, time] of the diagram."""
    chips, levels = map(np.concatenate, zip(*map(eye_diagram, messages), strict=True))
    counts = np.histogram2d(levels, chips, _PICTURE_SHAPE, (EYE_LEVELS, (0, EYE_CHIPS)))[0]
    return np.asarray(counts, np.float32)
