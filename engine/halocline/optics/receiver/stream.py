"""The matched receiver: frames go in, and provisional bits and settled messages come out."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Mask
from halocline.errors import InputError
from halocline.io.recordings import LazyArray
from halocline.optics.cameras.rig import Rig
from halocline.optics.cameras.rig_fit import RigFit
from halocline.optics.decoders.dispatch import cameras_to_decode
from halocline.optics.decoders.matched.channels import Channels
from halocline.optics.decoders.settings import DecodeSettings
from halocline.optics.decoding import Decoding
from halocline.optics.link.message import Message
from halocline.optics.link.modulations import MODULATIONS
from halocline.optics.receiver.intake import Intake
from halocline.optics.receiver.ledger import Ledger
from halocline.optics.receiver.listener import Listener
from halocline.optics.receiver.series import Series
from halocline.parallel import SINGLE_THREADED_BLAS, map_blocks
from halocline.progress import Progress

_BLOCK_BYTES, _BLOCK_FRAMES = 16 << 20, 32
_THREADED_SAMPLES = 2_000_000  # A smaller frame is binned sooner than it is handed to a thread.


class Receiver:
    """Decodes a stream of any length in bounded memory. How it is cut into pushes does not matter.

    Use it from one thread at a time.

    Parameters
    ----------
    frame_shape
        [row, col, y, x], with RGB last if in colour.
    cameras
        [row, col]: which are on. By default, all.
    keep_all
        Keep every message, and the shake of every frame. Each message takes some kilobytes.

    Examples
    --------
    >>> frames = optics.simulate(optics.LinkScene(message="A", width_px=80)).frames
    >>> receiver = optics.Receiver(frames.shape[1:])
    >>> [message.text for frame in frames[:] for message in receiver.push(frame[None])]
    ['A']
    """

    def __init__(
        self,
        frame_shape: tuple[int, ...],
        rig: Rig | None = None,
        settings: DecodeSettings | None = None,
        cameras: Mask | None = None,
        *,
        keep_all: bool = False,
    ) -> None:
        self._shape, self._rig = tuple(frame_shape), rig or Rig()
        self._settings = settings = settings or DecodeSettings()
        self._groups = *self._rig.groups, settings
        modem, rate = MODULATIONS[settings.modulation].load(), settings.frames_per_chip
        # Slow chips are averaged down to a few steps each.
        self._stride = max(1, int((rate or 0) / (3 if modem.holds_levels else 2)))
        self._modem = modem(settings, rate and rate / self._stride, settings.message_bits)
        in_use = cameras_to_decode(self._shape, settings, cameras)
        self._intake = Intake(self._shape, in_use, self._rig, keep_motion=keep_all)
        known = settings.message_bits is not None
        self._ledger = Ledger(self._intake.factor, keep_all=keep_all, length_known=known)
        self._given_px = settings.depth_mm and self._rig.disparity_px(settings.depth_mm)
        self._listener: Listener | None = None  # It waits until the rig has been measured.
        self._waiting: list[Float32s] = []

    @property
    def frames_seen(self) -> int:
        """How many frames it has been given."""
        return self._intake.frames_seen

    def push(self, frames: NDArray[Any]) -> list[Message]:
        """Take the next frames [time, row, col, y, x(, RGB)]; return the messages they settle."""
        if frames.shape[1:] != self._shape:
            raise InputError(f"Each frame must be shaped {self._shape}, not {frames.shape[1:]}.")
        return self._take(frames, threads=len(frames) > 1)

    def snapshot(self) -> Decoding:
        """What is known from the frames so far. Its last messages may still be arriving."""
        return self._decoding(self._measured(with_motion=False))

    def finish(self) -> Decoding:
        """Settle whatever is still arriving, since no more frames will."""
        with SINGLE_THREADED_BLAS:
            self._pass_on(self._intake.flush())
            if self._listener:
                self._listener.advance(learn=True, last=True)
        return self._decoding(self._measured(with_motion=True))

    def _take(self, frames: Iterable[NDArray[Any]], *, threads: bool = True) -> list[Message]:
        workers = None if threads and math.prod(self._shape) > _THREADED_SAMPLES else 1
        settled: list[Message] = []
        with SINGLE_THREADED_BLAS:  # Between our small products, its threads would only spin.
            for binned in map_blocks(self._intake.bin, frames, workers=workers):
                self._pass_on(self._intake.take(binned))
        if self._listener:
            settled, self._listener.fresh = self._listener.fresh, []
        return list(map(self._at_given_depth, settled))

    def _pass_on(self, ready: list[Float32s]) -> None:
        for views in ready:
            if self._listener is None:
                parts = self._intake, self._lay_out_channels(), self._modem, self._rig
                self._listener = Listener(*parts, self._stride, self._ledger)
            self._waiting.append(views)
            if len(self._waiting) == self._stride:
                self._listener.take(views if self._stride == 1 else np.mean(self._waiting, axis=0))
                self._waiting.clear()

    def _decoding(self, rig_fit: RigFit) -> Decoding:
        listener = self._listener
        series = listener.series if listener else Series(self._modem)
        messages = (*self._ledger.messages, *(listener.arriving.values() if listener else ()))
        return Decoding(
            messages=tuple(map(self._at_given_depth, messages)) if self._given_px else messages,
            frames_seen=self.frames_seen,
            trace=series.values[0],
            score=series.values[1],
            series_start=series.start * self._stride,
            series_step=self._stride,
            faults=tuple(self._intake.faults),
            camera_numbers=self._intake.numbers,
            rig_fit=rig_fit,
            settings=self._groups,
        )

    def _at_given_depth(self, message: Message) -> Message:
        """Where no depth could be measured, the one that the search was confined to stands."""
        if not self._given_px or message.source.depth_mm is not None:
            return message
        source = replace(message.source, depth_mm=self._settings.depth_mm, depth_doubt="")
        return replace(message, source=source)

    def _measured(self, *, with_motion: bool) -> RigFit:
        fit, block = self._intake.measured(with_motion=with_motion), self._intake.block
        if self._listener is None:
            return fit
        starts, gains = np.full(self._shape[:2], np.nan), fit.gains.copy()
        starts[block] = self._stride * self._listener.start_frames.reshape(starts[block].shape)
        heard = self._listener.gains.reshape(gains[block].shape)
        gains[block] = np.where(np.isnan(heard), gains[block], heard)
        return replace(fit, start_frames=starts - np.fmin.reduce(starts.flat), gains=gains)

    def _lay_out_channels(self) -> Channels:
        intake, fit = self._intake, self._intake.fit
        low, high = self._rig.disparity_range_px(*self._shape[2:4])
        if self._given_px is not None:
            low = high = self._given_px
        elif intake.in_use.sum() == 1:
            low = high = 0.0
        if fit.corrected:  # A loose rig leaves every disparity off by one unknown amount.
            doubt_px = 3 * (fit.disparity_uncertainty_px or 0)
            low, high = low - doubt_px, high + doubt_px
        reach = max(self._shape[2:4])  # No two views overlap past this.
        low, high = np.clip([low, high], -reach, reach) / intake.factor
        rows, cols = (
            np.linspace((1 - count) / 2, (count - 1) / 2, count, dtype=np.float64)[side]
            for count, side in zip(self._shape[:2], intake.block, strict=True)
        )
        return Channels(rows, cols, intake.size, (float(low), float(high)))


def decode_recording(
    frames: LazyArray, rig: Rig, settings: DecodeSettings, cameras: Mask, progress: Progress
) -> Decoding:
    """Run a whole recording through a `Receiver`, keeping every message."""
    receiver = Receiver(frames.shape[1:], rig, settings, cameras, keep_all=True)
    receiver._take(_each_frame(frames, progress))
    return receiver.finish()


def _each_frame(frames: LazyArray, progress: Progress) -> Iterator[NDArray[Any]]:
    frame_bytes = math.prod(frames.shape[1:]) * frames.dtype.itemsize
    count, step = frames.shape[0], min(max(_BLOCK_BYTES // frame_bytes, 1), _BLOCK_FRAMES)
    for start in range(0, count, step):
        progress(start / count)
        yield from np.asarray(frames[start : min(start + step, count)])
