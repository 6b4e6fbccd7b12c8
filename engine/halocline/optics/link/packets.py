"""From the evidence for each bit to a message: its ends, its polarity and its checks."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from halocline.array_types import Float64s
from halocline.optics.link.framing import Framing
from halocline.optics.link.message import Message, Source
from halocline.optics.link.runs import HIDDEN_NATS, SYMBOL_NATS, Modem

WHOLE_BYTES_ODDS = 9  # if half of all messages are bytes, and the rest of any length
_MISSING_NATS = 5.5 * HIDDEN_NATS  # Past this much darkness, a message is shorter than expected.
_NEIGHBOUR_NATS = SYMBOL_NATS / 2  # against light beside a message being that of another
_UNCUT = 0.2  # the chance that a message is whole when it touches an end of the recording

Ends = tuple[int, int]


@dataclass(frozen=True, kw_only=True, eq=False)
class SoftBits:
    """Bits in a row, of which those in `run` were found to hold light."""

    log_odds: Float64s  # [bit]: of a 1
    against_idle: Float64s  # [bit, 2]: the log odds of a 0 and of a 1 against no signal
    edges: Float64s  # [bit + 1], in frames
    run: slice
    slack: int  # how far either end of the run may be from the message's
    open_ends: tuple[bool, bool]  # whether the trace stops too near to show where the light does
    swap_nats: float  # the log odds that every bit is the opposite of this

    @property
    def hidden(self) -> list[int]:
        return np.flatnonzero(self.against_idle.max(axis=1) < -HIDDEN_NATS).tolist()


def packet(
    soft: SoftBits, modem: Modem, source: Source, rate: float, settled: bool
) -> tuple[Message, Ends]:
    """The first message among some bits, and where it lies among them with its framing.

    Its `inverted` says whether the bits were swapped.
    """
    framing, expected = modem.framing, modem.sent_bits
    start, stop = soft.run.start, min(soft.run.stop, soft.run.start + (expected or soft.run.stop))
    swapped, alignment, polarity = False, None, 1.0
    if settled:
        rivals = [_choices(soft, framing, expected, swap) for swap in (False, True)]
        plain, opposite = (logsumexp(list(choices.values())) for choices in rivals)
        swap_nats = opposite - plain + soft.swap_nats
        swapped, polarity = bool(swap_nats > 0), float(expit(abs(swap_nats)))
        (start, stop), best = max(rivals[swapped].items(), key=lambda choice: choice[1])
        alignment = math.exp(best - (opposite if swapped else plain))
    scores = soft.log_odds[start:stop] * (-1 if swapped else 1)
    bits, preamble = (scores > 0).astype(int).tolist(), framing.preamble_bits
    whole = settled and len(bits) == (expected or len(bits))
    sent_bits = len(bits) if whole else expected or len(bits) + framing.overhead_bits
    payload = slice(*framing.payload_slice(sent_bits).indices(len(bits)))
    checksum_ok = framing.checksum_ok(bits) if whole else None
    preamble_ok = bits[: len(preamble)] == preamble if preamble and settled else None

    # Where no check vouches for an end, only the light's stopping shows that nothing was cut off.
    unseen_start = soft.open_ends[0] and start <= soft.run.start and not preamble_ok
    unseen_stop = soft.open_ends[1] and stop >= soft.run.stop
    cut = not (expected or checksum_ok) and (unseen_start or unseen_stop)
    adrift = whole and unseen_start and stop < soft.run.stop and not checksum_ok
    if alignment is not None:
        short = payload.stop - payload.start < (modem.message_bits or 0)
        alignment *= 0.0 if short else _UNCUT if cut or adrift else 1.0
    first, last = start + payload.start, start + payload.stop
    message = Message(
        bits=bits[payload],
        scores=scores[payload],
        confidence=expit(abs(scores[payload])),
        edges=soft.edges[first : last + 1],
        frames_per_chip=rate,
        source=source,
        settled=settled,
        complete=not settled or (whole and not cut),
        preamble_ok=preamble_ok,
        checksum_ok=checksum_ok,
        alignment_confidence=alignment,
        inverted=swapped,
        polarity_confidence=polarity,
        hidden_bits=tuple(place - first for place in soft.hidden if first <= place < last),
    )
    return message, (start, stop)


def _choices(
    soft: SoftBits, framing: Framing, expected: int | None, swap: bool
) -> dict[Ends, float]:
    """Weigh each choice of first and last bit by light, length, preamble and checksum."""
    either = np.logaddexp(soft.against_idle[:, :: -1 if swap else 1], -HIDDEN_NATS - math.log(2))
    present = np.logaddexp(*either.T)
    totals = np.append(0, np.cumsum(present))
    bits, preamble = ((soft.log_odds > 0) != swap).astype(int).tolist(), framing.preamble_bits
    (first, end, _), slack = soft.run.indices(len(bits)), soft.slack
    overhead = framing.overhead_bits

    def weigh(start: int, stop: int) -> float:
        opening = np.arange(start, min(start + len(preamble), stop))
        agreement = either[opening, preamble[: len(opening)]] - present[opening] + math.log(2)
        nats = np.maximum(agreement, -SYMBOL_NATS / 2).sum() + totals[stop] - totals[start]
        if framing.checksum_ok(bits[start:stop]):
            nats += (overhead - len(preamble)) * math.log(2)
        return float(nats + math.log(WHOLE_BYTES_ODDS) * ((stop - start - overhead) % 8 == 0))

    latest = min(first + slack, len(bits) - 1)
    choices = {
        (start, stop): weigh(start, stop)
        for start in range(max(first - slack, 0), latest + 1)
        for stop in range(end - slack, end + slack + 1)
        if start < stop <= len(bits)
    }
    if expected is None:
        checked = any(framing.checksum_ok(bits[start:stop]) for start, stop in choices)
        inner = None if checked else _first_checked(bits[:end], framing)
        if inner is None:
            return choices
        return {inner: weigh(*inner) + totals[end] - totals[first] - np.diff(totals[[*inner]])[0]}
    if expected > len(bits):
        return choices
    # A link with checks may have been joined in the middle of the message before.
    starts = range(
        min(max(latest, first + expected * (overhead > 0) - 1), len(bits) - expected) + 1
    )
    if end - first < expected:  # Spare the checksums of starts that leave out much of the run.
        starts = starts[max(0, min(end - expected - slack, starts[-1])) : first + slack + 1]
    # One stray symbol before the dark is no other message, and must not favour an early start.
    goes_on = overhead > 0 or soft.open_ends[1] or end - first > expected + 1
    later = (np.maximum.accumulate(totals[::-1])[::-1] - totals - _NEIGHBOUR_NATS) * goes_on
    earlier = (totals - np.minimum.accumulate(totals) - _NEIGHBOUR_NATS) * (overhead > 0)
    fixed = {
        (at, at + expected): weigh(at, at + expected)
        + max(later[at + expected], 0)
        + max(earlier[at], 0)
        for at in starts
    }
    fits = end - first >= expected or max(fixed.values()) > max(choices.values()) - _MISSING_NATS
    return fixed if fits else choices


def _first_checked(bits: list[int], framing: Framing) -> Ends | None:
    """Among messages sent back to back, the first that passes its checksum by the next preamble."""
    preamble = framing.preamble_bits
    if not preamble or framing.checksum == "none":
        return None
    marks = [at for at in range(len(bits)) if bits[at : at + len(preamble)] == preamble]
    for place, start in enumerate(marks):
        for stop in [*marks[place + 1 :], len(bits)][:8]:  # The payload may hold preambles too.
            if stop - start > framing.overhead_bits and framing.checksum_ok(bits[start:stop]):
                return start, stop
    return None
