"""The settled messages: which light sent each, and what one says about the one before."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from halocline.optics.link.message import DOUBTFUL_BELOW, Message, Source

KEPT_MESSAGES = 1000
_NEAR_CELLS = 4
_ECHO_LIKENESS = 0.7
_BROKEN_CHIPS = 170  # A light that was hidden for up to this long may have been sending meanwhile.
_UNBROKEN = 0.1  # the chance that two odd pieces so close together are each a whole message


class Ledger:
    def __init__(self, cell_px: int, *, keep_all: bool, length_known: bool) -> None:
        self.messages: deque[Message] = deque(maxlen=None if keep_all else KEPT_MESSAGES)
        self._cell_px, self._length_known = cell_px, length_known
        self._latest: dict[int, tuple[Message, int]] = {}  # by transmitter, with where it ended

    def near(self, one: Source, other: Source, frame: float) -> bool:
        """Whether two sources are at one place."""
        reach_px = _NEAR_CELLS * self._cell_px + ((one.blur_px or 0) + (other.blur_px or 0)) / 2
        return math.dist(one.place_at(frame), other.place_at(frame)) < reach_px

    def transmitter(self, source: Source, frame: float) -> int | None:
        """The known transmitter that a source is at a frame."""
        for number, (message, _) in self._latest.items():
            earlier = message.source
            if earlier.track is not None:  # It may have gone on moving.
                (start, *there), (stop, *here) = earlier.track[[0, -1]]
                speed = math.dist(there, here) / max(stop - start, 1)
                earlier = replace(
                    earlier, blur_px=(earlier.blur_px or 0) + 3 * speed * min(frame - stop, 300)
                )
            if self.near(source, earlier, frame):
                return number
        return None

    def read_until(self, transmitter: int | None) -> int:
        """Where its last message ended, in the history's frames."""
        return self._latest[transmitter][1] if transmitter in self._latest else 0

    @property
    def next_transmitter(self) -> int:
        return max(self._latest, default=0) + 1

    def repeats(self, message: Message) -> bool:
        """Whether it has been read already: at another place, or as part of its light's last."""
        last = self._latest.get(message.transmitter)
        if last and np.median(message.edges) < last[0].edges[-1]:
            return True
        return any(_echoes(message, other) for other, _ in self._latest.values())

    def add(self, message: Message, until: int) -> Message:
        if message.transmitter in self._latest:
            message = self._after(self._latest[message.transmitter][0], message)
        self.messages.append(message)
        self._latest[message.transmitter] = message, until
        if len(self._latest) > KEPT_MESSAGES:
            del self._latest[min(self._latest)]
        if len(self.messages) > KEPT_MESSAGES:
            old = self.messages[-KEPT_MESSAGES - 1]
            bare = replace(old, source=replace(old.source, energy_map=None))
            self.messages[-KEPT_MESSAGES - 1] = bare
        return message

    def _after(self, before: Message, message: Message) -> Message:
        gap_chips = (message.edges[0] - before.edges[-1]) / message.frames_per_chip
        if gap_chips < 2 and self._length_known and not _checked(message):
            # Its start is only as sure as that one's.
            return _no_surer(message, before.alignment_confidence or 0.0)
        odd = (len(before.bits) % 8 or len(message.bits) % 8) and before.bits != message.bits
        if self._length_known or gap_chips > (_BROKEN_CHIPS if odd else 2):
            return message
        self.doubt(before, 1.0)
        return message if _checked(message) else _no_surer(message, _UNBROKEN)

    def doubt(self, message: Message, broken_chance: float) -> Message:
        """Allow for a recent message being a piece of a longer one, unless a check rules it out."""
        if self._length_known or message.checksum_ok or broken_chance < 1e-3:
            return message
        doubted = _no_surer(message, 1 - broken_chance * (1 - _UNBROKEN))
        for place in range(1, min(len(self.messages), 20) + 1):
            if self.messages[-place] is message:
                self.messages[-place] = doubted
        if (latest := self._latest.get(message.transmitter)) and latest[0] is message:
            self._latest[message.transmitter] = doubted, latest[1]
        return doubted


def _echoes(message: Message, other: Message) -> bool:
    """Whether it is the other's light, reflected: read alike, or badly and in step with it."""
    if other.bits == message.bits:
        return bool(abs(other.edges[0] - message.edges[0]) < 7 * other.frames_per_chip)
    frames, theirs = message.trace_frames, other.trace_frames
    if frames is None or theirs is None or message.trace is None or other.trace is None:
        return False
    switches = abs(np.diff([message.trace, np.interp(frames, theirs, other.trace)]))
    alike = switches.std(axis=1).all() and np.corrcoef(switches)[0, 1] > _ECHO_LIKENESS
    return bool(alike and message.overall_confidence < DOUBTFUL_BELOW)


def _checked(message: Message) -> bool:
    return bool(message.checksum_ok or message.preamble_ok)


def _no_surer(message: Message, chance: float) -> Message:
    return replace(message, alignment_confidence=min(message.alignment_confidence or 0.0, chance))
