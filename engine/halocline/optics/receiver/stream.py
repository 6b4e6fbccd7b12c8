"""The matched receiver: frames go in, and provisional bits and settled messages come out."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Float64s
from halocline.errors import InputError
from halocline.io.recordings import LazyArray
from halocline.optics.cameras.rig import Rig
from halocline.optics.decoders.dispatch import cameras_to_decode
from halocline.optics.decoders.matched import clock
from halocline.optics.decoders.matched.channels import Channels, History
from halocline.optics.decoders.matched.detection import detections
from halocline.optics.decoders.matched.location import energy_map
from halocline.optics.decoders.matched.reading import read_message, sent_bits
from halocline.optics.decoders.matched.search import candidates
from halocline.optics.decoders.settings import DecodeSettings
from halocline.optics.decoding import Decoding
from halocline.optics.link.message import Message, Source
from halocline.optics.receiver.follower import Link
from halocline.optics.receiver.intake import Intake, view_ahead
from halocline.optics.receiver.spot import Combiner
from halocline.parallel import SINGLE_THREADED_BLAS
from halocline.progress import Progress

KEPT_MESSAGES = 1000
KEPT_SERIES = 1 << 16
_READ_EVERY, _LEARN_EVERY = 4, 32  # frames
# Searches take turns: a faint or slow code needs a long look, and a drifting source a short one.
_SEARCH_FRAMES = History.KEPT, 144, 272, 144
_BLOCK_BYTES = 16 << 20


class Receiver:
    """Decodes a stream of any length in bounded memory. How it is cut into pushes does not matter.

    It searches until a channel passes the false-alarm gate, follows that source to the end of its
    message, and searches again. Use it from one thread at a time. With `keep_all`, older messages
    lose only their energy maps, and each then takes a few kilobytes.
    """

    def __init__(
        self,
        frame_shape: tuple[int, ...],
        rig: Rig | None = None,
        settings: DecodeSettings | None = None,
        cameras: NDArray[np.bool_] | None = None,
        *,
        keep_all: bool = False,
    ) -> None:
        self._shape, self._rig = tuple(frame_shape), rig or Rig()
        self._settings = settings = settings or DecodeSettings()
        self._groups = *self._rig.groups, settings
        fewest = clock.fewest_symbols(settings.code_chips)
        if (sent_bits(settings) or fewest) < fewest:
            raise InputError(
                f"With this code, fewer than {fewest} bits cannot be told from a blinking lamp. "
                "Send longer messages, or add a preamble or checksum."
            )
        self._intake = Intake(self._shape, cameras_to_decode(self._shape, settings, cameras))
        self._channels = self._lay_out_channels()
        self._history = History(self._channels.count)
        # Slow chips are averaged down to two or three steps each. Inside, a "frame" is one step.
        rate = settings.frames_per_chip
        self._stride = max(1, int((rate or 0) / 2))
        self._rates = np.array([rate / self._stride]) if rate else clock.SEARCHED_RATES
        self._waiting: list[Float32s] = []
        self._link: Link | None = None
        self._source: Source | None = None
        self._read_until = 0  # where the last message ended
        self._provisional: Message | None = None
        self._messages: deque[Message] = deque(maxlen=None if keep_all else KEPT_MESSAGES)
        self._fresh: list[Message] = []
        self._watched: Combiner | None = None  # what the trace shows between messages
        self._rate = float(self._rates[0])
        self._series, self._series_start = np.zeros((2, 0), np.float32), 0

    @property
    def frames_seen(self) -> int:
        return self._intake.frames_seen

    def push(self, frames: NDArray[Any]) -> list[Message]:
        """Take the next frames [time, row, col, y, x(, RGB)]; return the messages they settle."""
        if frames.shape[1:] != self._shape:
            raise InputError(f"Each frame must be shaped {self._shape}, not {frames.shape[1:]}.")
        with SINGLE_THREADED_BLAS:  # Between our small products, its threads would only spin.
            for frame in frames:
                self._take(frame)
        fresh, self._fresh = self._fresh, []
        return fresh

    def snapshot(self) -> Decoding:
        """What is known from the frames so far."""
        arriving = [self._provisional] if self._provisional else []
        return Decoding(
            messages=(*self._messages, *arriving),
            frames_seen=self.frames_seen,
            trace=self._series[0],
            score=self._series[1],
            series_start=self._series_start * self._stride,
            series_step=self._stride,
            faults=tuple(self._intake.faults),
            camera_numbers=self._intake.numbers,
            settings=self._groups,
        )

    def finish(self) -> Decoding:
        """Settle whatever is still arriving, since no more frames will."""
        with SINGLE_THREADED_BLAS:
            self._advance(learn=True, last=True)
        return self.snapshot()

    def _take(self, frame: NDArray[Any]) -> None:
        self._waiting.append(self._intake.clean(self._intake.bin(frame)))
        if len(self._waiting) == self._stride:
            views = self._waiting[0] if self._stride == 1 else np.mean(self._waiting, axis=0)
            self._channels.fill(views, self._history.append())
            self._waiting.clear()
            if self._history.stop % _READ_EVERY == 0:
                self._advance(self._history.stop % _LEARN_EVERY == 0, last=False)

    def _advance(self, learn: bool, last: bool) -> None:
        if self._link:
            self._link.extend()
            if learn or self._link.over:
                self._learn(self._link)
        elif learn:
            self._search(last)
        while self._link and (self._link.over or last):
            self._learn(self._link)
            if self._link.over or last:  # Fresh weights may show that it goes on.
                self._settle(self._link)
                self._search(last)
        if self._link:
            self._provisional = self._read(self._link, settled=False)[0]
        elif self._watched:
            start = max(self._series_start + self._series.shape[1], self._history.start)
            self._record(start, self._watched.trace(self._history.rows(start, self._history.stop)))

    def _search(self, last: bool) -> None:
        history, code, scenery = self._history, self._settings.code_chips, self._intake.scenery
        origin = max(self._read_until, history.start)
        turn = 0 if last else history.stop // _LEARN_EVERY % len(_SEARCH_FRAMES)
        start = max(origin, history.stop - _SEARCH_FRAMES[turn])
        if history.stop - start < clock.fewest_symbols(code) * len(code):
            return
        rows = history.rows(start, history.stop)
        lively = list(candidates(rows, self._channels))
        if lively and self._source is None:
            self._watch(lively[0].channel)
        for found in detections(lively, rows, self._channels, code, self._rates):
            run = found.moved(start - origin)
            link = Link(history, self._channels, scenery, self._settings, self._rates, origin, run)
            if link.margin_nats(link.run) > 0:
                self._link = link
                self._learn(link)
                return

    def _watch(self, channel: int) -> None:
        """Until a source is found, the trace is that of whatever changes most."""
        rows = self._history.rows(self._history.start, self._history.stop)
        low, high = np.percentile(rows[:, channel], (5, 95))
        gain = 1 / (high - low) if high > low else 1.0
        self._watched = Combiner(np.array([channel]), np.array([gain], np.float32), -low * gain)
        self._record(self._history.start, self._watched.trace(rows))

    def _learn(self, link: Link) -> None:
        link.learn()
        if self._realign(link):
            link.learn()
        self._source = self._describe(link)
        self._watched, self._rate = link.fit.onward, link.run.rate

    def _realign(self, link: Link) -> bool:
        """Delay a view that dropped a frame, from now on and in the history."""
        ahead = view_ahead(link.fit.views)
        if ahead is None:
            return False
        (row, col), lead, since = ahead
        history, channels, stride = self._history, self._channels, self._stride
        if not self._intake.delay((row, col), lead * stride, (link.fitted_from + since) * stride):
            return False
        rows = history.rows(max(link.fitted_from + since - lead, history.start), history.stop)
        for views in channels.sharp_views(rows), channels.coarse_views(rows):
            views[lead:, row, col] = views[:-lead, row, col].copy()
        for vector in rows:
            channels.refocus(vector)
        return True

    def _settle(self, link: Link) -> None:
        message, sent = self._read(link, settled=True)
        if message.bits and link.margin_nats(sent) > 0:
            self._messages.append(message)
            self._fresh.append(message)
            if len(self._messages) > KEPT_MESSAGES:
                old = self._messages[-KEPT_MESSAGES - 1]
                bare = replace(old, source=replace(old.source, energy_map=None))
                self._messages[-KEPT_MESSAGES - 1] = bare
        self._read_until = min(link.origin + max(sent.span[1], 1), self._history.stop)
        self._link = self._provisional = None

    def _read(self, link: Link, settled: bool) -> tuple[Message, clock.Run]:
        assert self._source is not None
        self._record(link.origin, link.trace)
        message, sent = read_message(
            link.trace, link.run, link.levels, self._settings, self._source, settled
        )
        edges, rate = (link.origin + message.edges) * self._stride, sent.rate * self._stride
        return replace(message, edges=edges, frames_per_chip=rate), sent

    def _record(self, start: int, trace: Float64s) -> None:
        """Replace both series from a frame on. Snapshots keep the arrays that they were given."""
        code = self._settings.code_chips
        kept = self._series[:, : max(start - self._series_start, 0)]
        if kept.shape[1] < start - self._series_start or start < self._series_start:
            kept, self._series_start = kept[:, :0], start
        lead = min(kept.shape[1], math.ceil(len(code) * self._rate))
        trace = np.append(kept[0, kept.shape[1] - lead :], trace)
        fresh = [trace, clock.code_correlation(trace, code, self._rate)]
        series = np.hstack([kept[:, : kept.shape[1] - lead], fresh], dtype=np.float32)
        self._series = series[:, -KEPT_SERIES:]
        self._series_start += series.shape[1] - self._series.shape[1]

    def _describe(self, link: Link) -> Source:
        intake, blob = self._intake, link.fit.location.sharpest
        weights = np.zeros(self._shape[:2])
        weights[intake.block] = link.fit.view_weights
        disparity_px = None if link.disparity is None else link.disparity * intake.factor
        depth_mm = self._settings.depth_mm
        if disparity_px is not None and self._rig.has_geometry:
            depth_mm = self._rig.depth_mm(disparity_px)
        return Source(
            x_px=(blob.x + 0.5) * intake.factor - 0.5,
            y_px=(blob.y + 0.5) * intake.factor - 0.5,
            disparity_px=disparity_px,
            depth_mm=depth_mm,
            blur_px=blob.sigma * intake.factor,
            view_weights=weights,
            energy_map=energy_map(link.fit.signature, link.fit.location, self._channels),
        )

    def _lay_out_channels(self) -> Channels:
        intake, depth_mm = self._intake, self._settings.depth_mm
        if depth_mm is not None:
            low = high = self._rig.disparity_px(depth_mm)
        elif intake.in_use.sum() == 1:
            low = high = 0.0
        else:
            low, high = self._rig.disparity_range_px(*self._shape[2:4])
        reach = max(self._shape[2:4])  # No two views overlap past this.
        low, high = np.clip([low, high], -reach, reach) / intake.factor
        rows, cols = (
            np.linspace((1 - count) / 2, (count - 1) / 2, count, dtype=np.float64)[side]
            for count, side in zip(self._shape[:2], intake.block, strict=True)
        )
        return Channels(rows, cols, intake.size, (float(low), float(high)))


def decode_recording(
    frames: LazyArray,
    rig: Rig,
    settings: DecodeSettings,
    cameras: NDArray[np.bool_],
    progress: Progress,
) -> Decoding:
    """Run a whole recording through a `Receiver`, keeping every message."""
    receiver = Receiver(frames.shape[1:], rig, settings, cameras, keep_all=True)
    for block in _blocks(frames, progress):
        receiver.push(block)
    return receiver.finish()


def _blocks(frames: LazyArray, progress: Progress) -> Iterator[NDArray[Any]]:
    frame_bytes = math.prod(frames.shape[1:]) * frames.dtype.itemsize
    count, step = frames.shape[0], min(max(_BLOCK_BYTES // frame_bytes, 1), _LEARN_EVERY)
    for start in range(0, count, step):
        progress(start / count)
        yield np.asarray(frames[start : min(start + step, count)])
