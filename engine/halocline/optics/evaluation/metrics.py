"""Decoded bits against known ones: errors, the ROC curve and the area under it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.optics.link.framing import parse_bits, text_to_bits
from halocline.optics.link.message import Message
from halocline.roc import area_under_roc
from halocline.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class KnownMessage(Settings, key="known_message"):
    """What every message is known to hold, for scoring."""

    known_bits: str = setting("", help="The bits of each message, to score the decoded ones.")
    known_text: str = setting("", help="The text of each message, in place of its bits.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if parse_bits(self.known_bits, "The known bits") and self.known_text:
            raise InputError("Give the known bits or the known text, not both.")

    @property
    def payload(self) -> list[int]:
        return parse_bits(self.known_bits) or text_to_bits(self.known_text)


@dataclass(frozen=True, kw_only=True, eq=False)
class BitScore:
    """One item for each bit that was sent. A bit that was not received scores 0."""

    sent: NDArray[np.bool_]
    scores: NDArray[np.float64]
    received: NDArray[np.bool_]
    extra: int  # Bits received beyond the end of their message.

    @property
    def errors(self) -> int:
        """Received bits that are wrong."""
        return int((self.received & ((self.scores > 0) != self.sent)).sum())

    @property
    def missing(self) -> int:
        return int((~self.received).sum())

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
