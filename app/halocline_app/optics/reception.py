"""Decoding on a worker, with a log of what was known at each frame.

One streaming pass runs ahead of playback. Its log lets the window show, at any frame, the bits that
the receiver had from that frame and the ones before, however the user scrubs.
"""

import time
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Self

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.recordings import LazyArray
from halocline.optics import AlignedArray, DecodeSettings, Decoding, Message, decode
from halocline_app.shell.jobs import Job, Reporter
from halocline_app.shell.value import Value

LIVE_METHOD = "matched"
UPDATE_EVERY_S = 0.2
POLL_EVERY_S = 0.1
REREAD_TRIES = 20
LOGGED_BITS = 4_000_000  # Older entries are dropped, and their settled bits shown instead.
ENTRY_BITS = 50  # An empty entry takes as much room as this many bits.


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Heard:
    """The latest message, as it stood after some frames."""

    frames_seen: int
    bits: bytes
    confidence: NDArray[np.float32]
    settled: bool

    @classmethod
    def of(cls, message: Message, frames_seen: int, count: int | None = None) -> Self:
        return cls(
            frames_seen=frames_seen,
            bits=bytes(message.bits[:count]),
            confidence=message.confidence[:count].astype(np.float32),
            settled=message.settled and count in (None, len(message.bits)),
        )


@dataclass(frozen=True, eq=False)
class Update:
    decoding: Decoding
    heard: list[Heard]
    array: AlignedArray  # Longer than at the start, if the file is being followed.


class Reception:
    def __init__(self, job: Job, grown: Callable[[AlignedArray], None]) -> None:
        self.job = job
        self.decoding: Value[Decoding | None] = Value(None)
        self.finished = Value(False)
        self._grown = grown
        self._log: list[Heard] = []
        self._logged_from = 0.0
        self._following = Event()

    def clear(self) -> None:
        self.job.reset()
        self._log = []
        self.finished.set(False)
        self.decoding.set(None)

    def start(
        self, array: AlignedArray, settings: DecodeSettings, reread: Callable[[], LazyArray] | None
    ) -> None:
        """With `reread`, carry on into frames that are recorded later, until `stop_following`."""
        self.clear()
        live = settings.method == LIVE_METHOD
        self._logged_from = 0 if live else np.inf
        self._following = following = Event()
        if reread is not None:
            following.set()

        def whole(reporter: Reporter) -> Update:
            return Update(decode(array, settings=settings, progress=reporter), [], array)

        work = partial(_listen, array, settings, reread, following) if live else whole
        self.job.submit(work, self._finish, self._take)

    def show(self, stored: Decoding) -> None:
        self.clear()
        self._logged_from = np.inf
        self.decoding.set(stored)
        self.finished.set(True)

    def stop_following(self) -> None:
        self._following.clear()

    def heard_at(self, index: int) -> Heard | None:
        """The latest message as it stood at a frame."""
        if index >= self._logged_from:
            place = bisect_right(self._log, index + 1, key=lambda heard: heard.frames_seen)
            return self._log[place - 1] if place and self._log[place - 1].bits else None
        messages = self.decoding.value.messages if self.decoding.value else ()
        begun = bisect_right(messages, index + 1, key=lambda message: message.edges[1])
        if not begun:
            return None
        message = messages[begun - 1]
        return Heard.of(message, index + 1, int(np.sum(message.edges[1:] <= index + 1)))

    def _take(self, update: Update) -> None:
        self._log += update.heard
        longest = max((len(heard.bits) for heard in update.heard), default=0)
        if len(self._log) * (longest + ENTRY_BITS) > LOGGED_BITS:
            self._log = self._log[len(self._log) // 2 :]
            self._logged_from = self._log[0].frames_seen
        self._grown(update.array)
        self.decoding.set(update.decoding)

    def _finish(self, update: Update) -> None:
        self._take(update)
        self.finished.set(True)


def _listen(
    array: AlignedArray,
    settings: DecodeSettings,
    reread: Callable[[], LazyArray] | None,
    following: Event,
    reporter: Reporter,
) -> Update:
    from halocline.optics.receiver.stream import Receiver

    receiver = Receiver(array.shape[1:], array.rig, settings, array.cameras, keep_all=True)
    heard: list[Heard] = []
    latest: Message | None = None
    updated_at_s = time.monotonic()

    def note(decoding: Decoding) -> None:
        nonlocal latest
        last = decoding.messages[-1] if decoding.messages else None
        if last is not latest:
            seen = decoding.frames_seen
            nothing = Heard(frames_seen=seen, bits=b"", confidence=np.zeros(0, "f"), settled=True)
            heard.append(Heard.of(last, seen) if last else nothing)
            latest = last

    def update(decoding: Decoding) -> Update:
        nonlocal heard, updated_at_s
        made = Update(decoding.of_array(array), heard, array)
        heard, updated_at_s = [], time.monotonic()
        return made

    while True:
        more_to_come = following.is_set()
        if reread is not None:
            array = array.extended(_patiently(reread, reporter))
        # A recorder makes room for a frame before it writes it, so the last may be half written.
        frames, count = array.mono, array.shape[0] - more_to_come
        fresh = range(receiver.frames_seen, count)
        for index in fresh:
            reporter(index / count)
            receiver.push(frames[index : index + 1])
            note(receiver.snapshot())
            if time.monotonic() - updated_at_s > UPDATE_EVERY_S:
                reporter.publish(update(receiver.snapshot()))
        if not more_to_come:
            break
        if fresh:
            reporter.publish(update(receiver.snapshot()))
        time.sleep(POLL_EVERY_S)
        reporter.check()
    note(whole := receiver.finish())
    return update(whole)


def _patiently(reread: Callable[[], LazyArray], reporter: Reporter) -> LazyArray:
    """A file can be unreadable for a moment while its recorder updates it."""
    for _ in range(REREAD_TRIES):
        with suppress(InputError):
            return reread()
        time.sleep(POLL_EVERY_S)
        reporter.check()
    return reread()
