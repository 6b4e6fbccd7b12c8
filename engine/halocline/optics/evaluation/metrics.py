"""Decoded bits against known ones: errors, the ROC curve and the area under it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Int64s, Mask
from halocline.errors import InputError
from halocline.optics.link.framing import parse_bits, text_to_bits
from halocline.optics.link.message import Message
from halocline.roc import area_under_roc
from halocline.settings import Settings, setting

_SLIP_ERRORS = 3.5  # A slip is believed where it spares more wrong bits than this.
_MOST_LOST_BITS = 16


@dataclass(frozen=True, kw_only=True)
class KnownMessage(Settings, key="known_message"):
    """What every message is known to hold, for scoring.

    Examples
    --------
    >>> optics.KnownMessage(known_bits="10 01").payload
    [1, 0, 0, 1]
    """

    known_bits: str = setting("", help="The bits of each message, to score the decoded ones.")
    known_text: str = setting("", help="The text of each message, in place of its bits.")
    known_repeats: bool = setting(
        False,
        help="It is a pattern that is sent over and over, and may be joined anywhere.",
        label="Repeated pattern",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if parse_bits(self.known_bits, "The known bits") and self.known_text:
            raise InputError("Give the known bits or the known text, not both.")

    @property
    def payload(self) -> list[int]:
        """The known bits, whichever way they were given."""
        return parse_bits(self.known_bits) or text_to_bits(self.known_text)

    def score(self, messages: Sequence[Message], *, sent: int = 1) -> "BitScore":
        """Compare messages with it, so that a lost or gained bit spoils none after it."""
        known, parts = np.array(self.payload, bool), []
        for message in messages:
            places = _places(np.array(message.bits, bool), known, self.known_repeats)
            kept = (places >= 0) & ((places < len(known)) | self.known_repeats)
            first, last = 0, len(known) - 1
            if self.known_repeats and kept.any():
                first, last = places[kept][[0, -1]]
            scores, received = np.zeros(last + 1 - first), np.zeros(last + 1 - first, bool)
            scores[places[kept] - first], received[places[kept] - first] = (
                message.scores[kept],
                True,
            )
            parts.append((known[np.arange(first, last + 1) % len(known)], scores, received, ~kept))
        lost = known, np.zeros(len(known)), np.zeros(len(known), bool), np.zeros(0, bool)
        parts += [lost] * (sent - len(messages))
        bits, scores, received, extra = map(np.concatenate, zip(*parts, strict=True))
        return BitScore(sent=bits, scores=scores, received=received, extra=int(extra.sum()))


@dataclass(frozen=True, kw_only=True, eq=False)
class BitScore:
    """One item for each bit that was sent. A bit that was not received scores 0."""

    sent: NDArray[np.bool_]
    scores: NDArray[np.float64]
    received: NDArray[np.bool_]
    extra: int  # Bits received that were never sent.

    @property
    def errors(self) -> int:
        """Received bits that are wrong."""
        return int((self.received & ((self.scores > 0) != self.sent)).sum())

    @property
    def missing(self) -> int:
        return int((~self.received).sum())

    @property
    def error_rate(self) -> float:
        """The share of the bits sent that are wrong, where a missing one counts as a guess."""
        return (self.errors + self.missing / 2) / len(self.sent)

    @property
    def by_bit(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The scores of the 1s that were sent, and of the 0s."""
        return self.scores[self.sent], self.scores[~self.sent]

    @property
    def auc(self) -> float:
        return area_under_roc(*self.by_bit)

    def __str__(self) -> str:
        counts = (("missing", self.missing), ("extra", self.extra))
        others = "".join(f", {count} {name}" for name, count in counts if count)
        area = f"; AUC {self.auc:.3f}" if np.isfinite(self.auc) else ""
        return f"{self.errors} of {len(self.sent)} bits wrong{others}{area}"


def score_bits(messages: Sequence[Message], known: Sequence[int], *, sent: int = 1) -> BitScore:
    """Compare each message with `known` from its first bit; at least `sent` are expected."""
    scores = np.zeros((max(len(messages), sent), len(known)))
    received = np.zeros(scores.shape, bool)
    for index, message in enumerate(messages):
        scores[index, : len(message.bits)] = message.scores[: len(known)]
        received[index, : len(message.bits)] = True
    return BitScore(
        sent=np.tile(np.array(known, bool), len(scores)),
        scores=scores.ravel(),
        received=received.ravel(),
        extra=sum(max(len(message.bits) - len(known), 0) for message in messages),
    )


def _places(bits: Mask, known: Mask, repeats: bool) -> Int64s:
    """The place of each received bit among those sent, or -1 for a gained one."""
    size = len(known) + (0 if repeats else len(bits) + _MOST_LOST_BITS + 1)
    wrong = np.zeros((2, size))
    wrong[:, : len(known)] = known, ~known
    wrong[:, len(known) :] = 0.5  # Bits past the end are no better than guesses.
    steps = np.arange(_MOST_LOST_BITS + 2)  # 0 is a gained bit, and 1 the next one
    step_costs = np.where(steps == 1, 0, _SLIP_ERRORS + 0.1 * steps)[:, None]
    before = (np.arange(size) - steps[:, None]) % size
    costs = np.where(repeats | (np.arange(size) == size - 1), 0, np.inf)
    taken = np.empty((len(bits), size), np.int8)
    for at, bit in enumerate(bits):
        tried = costs[before] + step_costs + (steps > 0)[:, None] * wrong[int(bit)]
        costs, taken[at] = tried.min(axis=0), tried.argmin(axis=0)
    moves, place = np.empty(len(bits), np.int64), int(costs.argmin())
    for at in reversed(range(len(bits))):
        moves[at] = taken[at, place]
        place = (place - int(moves[at])) % size
    return np.where(moves > 0, (place if repeats else -1) + np.cumsum(moves), -1)
