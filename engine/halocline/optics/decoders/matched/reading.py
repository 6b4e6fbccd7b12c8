"""From a run of symbols to a message: where it begins and ends, and how sure each bit is."""

import math
from dataclasses import replace

import numpy as np

from halocline.array_types import Float64s
from halocline.optics.decoders.matched.clock import SYMBOL_NATS, Levels, Run, chip_means
from halocline.optics.decoders.settings import DecodeSettings
from halocline.optics.link.framing import CHECKSUM_BITS
from halocline.optics.link.message import Message, Source

_SLACK_SYMBOLS = 3  # how far either end of a run may be from the message's
_WHOLE_BYTES_NATS = math.log(9)  # if half of all messages are bytes, and the rest of any length
_MISSING_NATS = 4 * SYMBOL_NATS  # Past this much darkness, a message is shorter than expected.


def sent_bits(settings: DecodeSettings) -> int | None:
    """The length of a message with its framing, if that is known."""
    return settings.message_bits and settings.message_bits + settings.overhead_bits


def read_message(
    trace: Float64s,
    run: Run,
    levels: Levels,
    settings: DecodeSettings,
    source: Source,
    settled: bool,
) -> tuple[Message, Run]:
    """Return the message that a run holds, and its symbols as sent. Frames are the trace's."""
    code, expected = settings.code_chips, sent_bits(settings)
    reach = _SLACK_SYMBOLS + max((expected or 0) - len(run), 0)
    wide, first = _widened(run, reach * settled, len(trace))
    chips = chip_means(levels.normalised(trace), wide.chip_starts, run.rate)
    weights, offsets = levels.likelihood(code)
    log_odds = (chips @ weights.T + offsets.sum(axis=1)) @ [-1, 1]
    wide = replace(wide, bits=log_odds > 0)
    # A symbol that fits worse than the others is trusted less.
    misfit = np.mean((chips - wide.lit(code)) ** 2, axis=1)
    usual = levels.chip_variance + levels.symbol_variance
    log_odds /= np.maximum(1, misfit / (2 * usual))

    start, stop, alignment = 0, min(len(wide), expected or len(wide)), None
    if settled:
        weights, offsets = levels.tempered_likelihood(code)
        against_dark = chips @ weights.T + offsets.sum(axis=1) - math.log(2)
        start, stop, alignment = _ends(against_dark, wide, first, len(run), settings)
    sent, bits = wide[start:stop], wide.bits[start:stop].astype(int).tolist()
    whole = settled and stop - start == (expected or stop - start)
    payload = settings.payload_slice(
        len(bits) if whole else expected or len(bits) + settings.overhead_bits
    )
    payload = slice(min(payload.start, len(bits)), min(payload.stop, len(bits)))
    scores, preamble = log_odds[start:stop][payload], settings.preamble_bits
    checksum_ok = settings.checksum_ok(bits) if whole else None
    # With no length to go by, only darkness on both sides shows that nothing was cut off.
    cut = not expected and not checksum_ok and (start == 0 or stop == len(wide))
    message = Message(
        bits=bits[payload],
        scores=scores,
        confidence=1 / (1 + np.exp(-abs(scores))),
        edges=sent.edges[payload.start : payload.stop + 1],
        frames_per_chip=run.rate,
        source=source,
        settled=settled,
        complete=not settled or (whole and not cut),
        preamble_ok=bits[: len(preamble)] == preamble if preamble and settled else None,
        checksum_ok=checksum_ok,
        alignment_confidence=alignment,
        snr_db=10 * math.log10(len(code) * code.var() / levels.chip_variance),
    )
    return message, sent


def _widened(run: Run, symbols: int, frames: int) -> tuple[Run, int]:
    """Continue the clock either way, within the trace. Also say where the run now begins."""
    chips = run.chip_starts.shape[1]
    period, (begin, end) = chips * run.rate, run.edges[[0, -1]]
    before = min(symbols, max(0, math.floor((begin + run.rate) / period)))
    after = min(symbols, max(0, math.floor((frames + run.rate - end) / period)))
    starts = np.concatenate(
        [
            begin + run.rate * np.arange(-before * chips, 0).reshape(-1, chips),
            run.chip_starts,
            end + run.rate * np.arange(after * chips).reshape(-1, chips),
        ]
    )
    return Run(starts, np.zeros(len(starts), bool), run.rate), before


def _ends(
    against_dark: Float64s, wide: Run, first: int, count: int, settings: DecodeSettings
) -> tuple[int, int, float]:
    """Weigh each choice of first and last symbol by light, length, preamble and checksum."""
    present = np.logaddexp(*against_dark.T)
    totals, bits = np.append(0, np.cumsum(present)), wide.bits.astype(int).tolist()
    preamble, expected = settings.preamble_bits, sent_bits(settings)

    def weigh(start: int, stop: int) -> float:
        opening = np.arange(start, min(start + len(preamble), stop))
        agreement = against_dark[opening, preamble[: len(opening)]] - present[opening] + math.log(2)
        checked = bool(settings.checksum_ok(bits[start:stop])) * CHECKSUM_BITS[settings.checksum]
        framing = np.maximum(agreement, -SYMBOL_NATS / 2).sum() + checked * math.log(2)
        framing += _WHOLE_BYTES_NATS * ((stop - start - settings.overhead_bits) % 8 == 0)
        return float(totals[stop] - totals[start] + framing)

    latest = min(first + _SLACK_SYMBOLS, len(wide) - 1)
    choices = {
        (start, stop): weigh(start, stop)
        for start in range(max(first - _SLACK_SYMBOLS, 0), latest + 1)
        for stop in range(first + count - _SLACK_SYMBOLS, first + count + _SLACK_SYMBOLS + 1)
        if start < stop <= len(wide)
    }
    if expected and expected <= len(wide):
        starts = range(min(latest, len(wide) - expected) + 1)
        if count < expected:  # Spare the checksums of starts that leave out much of the run.
            starts = starts[max(0, min(first + count - expected - _SLACK_SYMBOLS, starts[-1])) :]
        # Light after the end may be the next message, but light before the start has no excuse.
        later = np.maximum.accumulate(totals[::-1])[::-1] - totals - SYMBOL_NATS / 2
        fixed = {
            (start, start + expected): weigh(start, start + expected)
            + max(later[start + expected], 0)
            for start in starts
        }
        if count >= expected or max(fixed.values()) > max(choices.values()) - _MISSING_NATS:
            choices = fixed
    (start, stop), best = max(choices.items(), key=lambda choice: choice[1])
    return start, stop, 1 / sum(math.exp(weight - best) for weight in choices.values())
