"""Put the cameras in step on the lamp: they start at different times, and may drop frames."""

from collections import deque

import numpy as np
from scipy import ndimage

from halocline.array_types import Float32s, Float64s, Int64s
from halocline.optics.decoders.matched.channels import Channels, History
from halocline.optics.decoders.matched.search import energies, slow_basis, strongest
from halocline.optics.decoders.matched.sightings import blinking_paths

MOST_DELAY_FRAMES = 90
_SEEN_NATS, _BETTER_NATS = 20.0, 8.0
_LEAST_OVERLAP = 0.6
_LIVELIEST = 20  # cells of each kind in each view
_MOST_LEAD_FRAMES, _FEWEST_FRAMES, _LEAD_NATS = 3, 16, 18.0


class Delays:
    """Holds back the views that run ahead. Views are the grid's, row by row."""

    def __init__(self, channels: Channels) -> None:
        self.frames = np.zeros(len(channels.steps), np.int64)
        self._channels = channels
        self._recent: deque[Float32s] = deque(maxlen=MOST_DELAY_FRAMES + 1)

    def applied(self, views: Float32s) -> Float32s:
        self._recent.append(views)
        return self._in_step(0) if self.frames.any() else views

    def add(self, more: Int64s, history: History, since: int = 0) -> bool:
        """Change the delays, and the history from a frame on. False if that is too much."""
        if (self.frames + more).max() > MOST_DELAY_FRAMES:
            return False
        self.frames += more
        channels, rows = self._channels, history.rows(max(since, history.start), history.stop)
        for views in channels.sharp_views(rows), channels.coarse_views(rows):
            for at, delay in zip(np.ndindex(channels.grid), more, strict=True):
                if delay:
                    views[:, *at] = views[
                        (np.arange(len(rows)) - delay).clip(0, len(rows) - 1), *at
                    ]
        for back, vector in enumerate(rows[::-1]):
            if back < -more.min():  # A view that waits less now shows frames that were held.
                channels.fill(self._in_step(back), vector)
            else:
                channels.refocus(vector)
        return True

    def _in_step(self, back: int) -> Float32s:
        """The views, each with its delay, as they were so many frames ago."""
        views, newest = np.empty_like(self._recent[-1]), len(self._recent) - 1
        for at, delay in zip(np.ndindex(self._channels.grid), self.frames.tolist(), strict=True):
            views[at] = self._recent[max(newest - back - delay, 0)][at]
        return views


def view_leads(
    rows: Float32s, span: slice, waveform: Float64s, rate: float, channels: Channels
) -> Float64s:
    """By how many frames each view sees a waveform early. NaN for a view that does not see it.

    Each view is searched alone, so that this needs neither alignment nor the lamp's depth.
    """
    sent, inside = np.zeros((2, len(rows) + 2 * MOST_DELAY_FRAMES))
    placed = slice(span.start + MOST_DELAY_FRAMES, span.stop + MOST_DELAY_FRAMES)
    sent[placed], inside[placed] = _fast(waveform, rate), 1
    early, overlap = (
        np.lib.stride_tricks.sliding_window_view(x, len(rows)) for x in (sent, inside)
    )
    tried = np.arange(-MOST_DELAY_FRAMES, MOST_DELAY_FRAMES + 1)
    shared = overlap.sum(axis=1)
    shared *= shared >= _LEAST_OVERLAP * len(waveform)  # Any few symbols match somewhere.
    energy = energies(rows, slow_basis(len(rows)))[1]
    numbers, leads = np.arange(channels.count), np.full(len(channels.steps), np.nan)
    likest = np.zeros(len(leads))
    for view, (_, spot) in enumerate(blinking_paths(rows, 0, channels)):
        at = np.unravel_index(view, channels.grid)
        kinds = (
            channels.sharp_views(numbers)[at].ravel(),
            channels.coarse_views(numbers)[at].ravel(),
        )
        cells = np.concatenate([kind[strongest(energy[kind], _LIVELIEST)] for kind in kinds])
        seen = _fast(np.c_[rows[:, cells], spot.level(rows, 0, channels)], rate)
        scale = np.sqrt((overlap @ seen**2) * (early**2).sum(axis=1, keepdims=True)) + 1e-30
        likeness = (early @ seen / scale).max(axis=1).clip(0, 0.99)
        nats = -shared / max(rate, 1) / 2 * np.log1p(-(likeness**2))
        # A code repeats itself, so a lead must be plainly better than a smaller one.
        best = int(np.argmax(nats - 0.05 * abs(tried) + _BETTER_NATS * (tried == 0)))
        if nats[best] > _SEEN_NATS and 0 < best < len(tried) - 1:
            before, peak, after = likeness[best - 1 : best + 2]
            fraction = (after - before) / (2 * max(peak - min(before, after), 1e-9))
            leads[view] = tried[best] + np.clip(fraction, -0.49, 0.49)
            likest[view] = peak
    if np.count_nonzero(likest) < 2:  # It takes two to be out of step.
        return leads * np.nan
    # A view that sees only a part of the message, or another lamp, may match it a little anywhere.
    return np.where((abs(leads) < 1) | (likest > 0.6 * likest.max()), leads, np.nan)


def view_ahead(traces: Float64s) -> tuple[int, int, int] | None:
    """Find a view of traces [time, view] that has come to run ahead, having dropped frames.

    Returns the view, by how many frames it leads, and from which of these frames on.
    """
    steps = np.diff(traces, axis=0)  # Differences leave out slow clutter.
    frames = len(steps) - _MOST_LEAD_FRAMES
    if frames < _FEWEST_FRAMES:
        return None
    best, found = _LEAD_NATS, None
    for view in range(traces.shape[1]):
        seen, others = steps[:frames, view], steps.sum(axis=1) - steps[:, view]
        products = seen * np.lib.stride_tricks.sliding_window_view(others, frames)  # [lead, time]
        gains = np.cumsum((products - products[0])[:, ::-1], axis=1)[:, ::-1]
        lead, since = divmod(int(gains.argmax()), frames)
        count = frames - since
        if count < _FEWEST_FRAMES:
            continue
        scale = np.linalg.norm(seen[since:]) * np.linalg.norm(others[since:]) + 1e-30
        correlations = products[[0, lead], since:].sum(axis=1) / scale
        correlations = correlations.clip(0, 0.95)
        steady, moved = -count / 2 * np.log1p(-(correlations**2))
        # It must have been in step before: one that is half a frame early never was.
        in_step, ahead = products[[0, lead], :since].sum(axis=1)
        dropped = since >= _FEWEST_FRAMES and in_step > 2 * max(ahead, 0)
        if moved - steady > best and correlations[0] < correlations[1] / 3 and dropped:
            best, found = moved - steady, (view, lead, since)
    return found


def _fast(series: Float64s, rate: float) -> Float64s:
    return np.asarray(series - ndimage.uniform_filter1d(series, round(7 * rate), axis=0))
