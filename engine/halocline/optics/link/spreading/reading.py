"""The spread code's modem: which way up its trace is, and how sure each bit is."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halocline.array_types import Float64s, Int64s
from halocline.errors import InputError
from halocline.optics.link.framing import MAX_MESSAGE_BITS, Framing
from halocline.optics.link.message import Message, Source
from halocline.optics.link.packets import SoftBits, packet
from halocline.optics.link.runs import HIDDEN_NATS, Modem, Run, chip_means, snr_db
from halocline.optics.link.spreading import clock
from halocline.optics.link.spreading.clock import Levels

_SLACK_SYMBOLS = 3  # how far either end of a run may be from the message's
_IDLE_SPREAD = 0.12  # Drift and exposure move the idle level by this share of the amplitude.


class CodeModem(Modem):
    holds_levels = False

    def __init__(self, framing: Framing, rate: float | None, message_bits: int | None) -> None:
        super().__init__(framing, rate, message_bits)
        self._code = framing.code_chips
        self._rates = np.array([rate]) if rate else clock.SEARCHED_RATES
        fewest = clock.fewest_symbols(self._code)
        self.fewest_chips, self.longest_chips = fewest * len(self._code), len(self._code)
        if (self.sent_bits or fewest) < fewest:
            raise InputError(
                f"With this code, fewer than {fewest} bits cannot be told from a blinking lamp. "
                "Send longer messages, or add a preamble or checksum."
            )
        # Twice its length holds a whole message wherever a beacon is joined.
        expected = self.sent_bits and self.sent_bits * (2 if framing.overhead_bits else 1)
        self._most = (expected or MAX_MESSAGE_BITS + framing.overhead_bits) + 2

    def modulate(self, bits: Sequence[int]) -> tuple[Int64s, Float64s]:
        return self.framing.spread(bits), len(self._code) * np.arange(len(bits) + 1.0)

    def acquire(self, trace: Float64s) -> Run | None:
        return clock.acquire(trace, self._code, self._rates)

    def retimed(self, trace: Float64s, run: Run) -> Run:
        return run if self.rate else replace(run, rate=clock.measured_rate(run))

    def follow(self, trace: Float64s, run: Run, start: int = 0) -> tuple[Run | None, bool]:
        levels, _ = self._levels(trace, run)
        found, over = clock.follow(
            trace[start:], self._code, run.rate, levels, self.sent_bits, self._most
        )
        return found and found.moved(start), over

    def read(self, trace: Float64s, run: Run, source: Source, settled: bool) -> tuple[Message, Run]:
        code, (levels, idle_lit_nats) = self._code, self._levels(trace, run)
        reach = _SLACK_SYMBOLS + max((self.sent_bits or 0) - len(run), 0)
        starts, first = _widened(run, reach * settled, len(trace))
        chips = chip_means(levels.normalised(trace), starts, run.rate)
        weights, offsets = levels.likelihood(code)
        each = chips @ weights.T + offsets.sum(axis=1)
        sent = np.where(each[:, 1:] > each[:, :1], code, 1 - code)
        # A symbol that fits worse than the others is trusted less.
        usual = levels.chip_variance + levels.symbol_variance
        each /= np.maximum(1, np.mean((chips - sent) ** 2, axis=1) / (2 * usual))[:, None]
        weights, offsets = levels.tempered_likelihood(code)
        against_idle = chips @ weights.T + offsets.sum(axis=1) - math.log(2)
        # Where the light was out of sight, the darker of the two symbols would seem the likelier.
        seen = 1 / (1 + np.exp(-HIDDEN_NATS - against_idle.max(axis=1).clip(-50)))
        log_odds = each @ [-1, 1]
        most_nats = np.where(seen > 0.999, np.inf, np.log((1 + seen) / (1 - seen + 1e-12)))
        against_idle[first : first + len(run)] -= clock.end_costs(run, _SLACK_SYMBOLS)[:, None]
        wide = Run(starts, sent ^ levels.idle, run.rate, idle=levels.idle)
        soft = SoftBits(
            log_odds=np.clip(log_odds, -most_nats, most_nats),
            against_idle=against_idle,
            edges=wide.edges,
            run=slice(first, first + len(run)),
            slack=_SLACK_SYMBOLS,
            open_ends=(first == 0, first + len(run) == len(wide)),
            swap_nats=-abs(idle_lit_nats),
        )
        message, ends = packet(soft, self, source, run.rate, settled)
        heard = wide[slice(*ends)]
        hidden = [at - ends[0] for at in soft.hidden if at in range(*ends)]
        return replace(
            message,
            inverted=message.inverted != bool(levels.idle),
            snr_db=snr_db(trace, heard, len(code) * code.var(), hidden),
        ), heard

    def bit_scores(self, trace: Float64s, rate: float) -> Float64s:
        return clock.code_correlation(trace, self._code, rate)

    def _levels(self, trace: Float64s, run: Run) -> tuple[Levels, float]:
        """The levels, counted from the idle one, and the log odds that this is the higher.

        A code and its complement look alike, so only the light's rest tells a 1 from a 0.
        """
        levels, nats = Levels.measured(trace, run), self.idle_lit_nats
        period, (start, stop) = len(self._code) * run.rate, run.span
        reach, guard = round(2.5 * period), math.ceil(run.rate)
        before = trace[max(start - reach, 0) : max(start - guard, 0)]
        for side in before, trace[stop + guard : stop + reach]:
            if len(side) >= 0.7 * period:
                spread = _IDLE_SPREAD**2 + levels.symbol_variance * period / len(side)
                off = levels.normalised(side).mean() - np.array([0, 0.5, 1])
                dark, sending, lit = -(off**2) / 2 / spread
                nats += np.logaddexp(lit, sending) - np.logaddexp(dark, sending)
        return levels.upside_down() if nats > 0 else levels, float(nats)


def _widened(run: Run, symbols: int, frames: int) -> tuple[Float64s, int]:
    """The chips' starts with the clock continued either way, and where the run is among them."""
    chips = run.chip_starts.shape[1]
    period, (begin, end) = chips * run.rate, run.edges[[0, -1]]
    before = min(symbols, max(0, math.floor((begin + run.rate) / period)))
    after = min(symbols, max(0, math.floor((frames + run.rate - end) / period)))
    starts = [
        begin + run.rate * np.arange(-before * chips, 0).reshape(-1, chips),
        run.chip_starts,
        end + run.rate * np.arange(after * chips).reshape(-1, chips),
    ]
    return np.concatenate(starts), before
