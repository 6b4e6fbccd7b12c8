"""What the keyed modulations share: a clock, the likeliest chips, and how sure those are."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np
from scipy.special import expit

from halocline.array_types import Float64s, Int64s
from halocline.optics.link.framing import MAX_MESSAGE_BITS, Framing
from halocline.optics.link.keying import lattice
from halocline.optics.link.keying.lattice import STEPS
from halocline.optics.link.keying.slicing import FEWEST_SWITCHES, shortest_holds, two_levels
from halocline.optics.link.message import Message, Source
from halocline.optics.link.packets import SoftBits, packet
from halocline.optics.link.runs import HIDDEN_NATS, SYMBOL_NATS, Modem, Run, chip_means, snr_db

REST, OFF = "rest", "off"  # the idle level, and the other one, as before a lamp is switched on
FASTEST_RATE = 1.3  # frames per chip, unless the clock is given
_OFF_CHANCE = 1e-6
_CONTRADICTED = 0.1  # what is left of the confidence for each chip that plainly breaks the grammar


@dataclass(frozen=True, kw_only=True, eq=False)
class KeyedRun(Run):
    """One symbol for each chip."""

    states: Int64s  # [chip]


@dataclass(frozen=True)
class Bit:
    log_odds: float  # of a 1; 0 if it was hidden
    chip: float  # where it begins


class KeyedModem(Modem):
    holds_levels = True
    fewest_chips = 2 * FEWEST_SWITCHES
    # For each state: its level, 1 for a departure from idle, and the chance of each that follows.
    # States whose names differ only after a colon mean the same.
    grammar: ClassVar[dict[str, tuple[int, dict[str, float]]]]
    pause_chips: ClassVar[int]  # So long a rest ends a message.
    bit_chips: ClassVar[int]
    slip_nats: ClassVar[float] = 2.5  # for a chip that is one timing step too long or short
    swappable: ClassVar[bool] = False  # whether its chips, inverted, send the opposite bits

    def __init__(self, framing: Framing, rate: float | None, message_bits: int | None) -> None:
        super().__init__(framing, rate, message_bits)
        grammar = self.grammar | {OFF: (1, {OFF: 1.0, REST: _OFF_CHANCE})}
        grammar[REST] = 0, grammar[REST][1] | {OFF: _OFF_CHANCE}
        names = list(grammar)
        self._kinds = np.array([name.partition(":")[0] for name in names])
        self._levels = np.array([level for level, _ in grammar.values()])
        moves = [(a, b, chance) for a, (_, nexts) in grammar.items() for b, chance in nexts.items()]
        self._moves = np.array([(names.index(a), names.index(b)) for a, b, _ in moves])
        self._costs = -np.log([chance for *_, chance in moves])
        self._cost_of = np.zeros((len(names),) * 2)
        self._cost_of[*self._moves.T] = self._costs

    @abstractmethod
    def bits_of(self, kinds: list[str], log_odds: Float64s) -> list[Bit]:
        """Read chips, given each one's kind and its log odds of departing from idle."""

    def unbroken_chance(self, kinds: list[str]) -> float:
        """The chance, by their rhythm, that no part of some chips was hidden."""
        return 1.0

    def acquire(self, trace: Float64s) -> Run | None:
        scaled = two_levels(trace)
        hold = None if scaled is None else shortest_holds(scaled)
        if scaled is None or hold is None or (hold < FASTEST_RATE and not self.rate):
            return None
        rates = [self.rate] if self.rate else (hold * np.geomspace(0.8, 1.4, 14)).tolist()
        run = max(self._runs(self._best(scaled, rates)[0]), key=len, default=None)
        return run and self.retimed(trace, run)

    def retimed(self, trace: Float64s, run: Run) -> Run:
        assert isinstance(run, KeyedRun)
        sending = ~np.isin(self._kinds[run.states[:-1]], (REST, OFF))
        if self.rate or not sending.any():
            return run
        chips = np.diff(run.chip_starts[:, 0])[sending]
        scaled = two_levels(trace)
        if scaled is None or len(chips) > 400:
            return replace(run, rate=float(chips.mean()))
        # Rests between bytes hide the clock's error from that mean, so its neighbours are tried.
        start, stop = max(run.span[0] - 8, 0), run.span[1] + 8
        rates = (chips.mean() * np.geomspace(0.96, 1.04, 9)).tolist()
        runs = self._runs(self._best(scaled[start:stop], rates)[0])
        return max(runs, key=len).moved(start) if runs else run

    def follow(self, trace: Float64s, run: Run, start: int = 0) -> tuple[Run | None, bool]:
        scaled = two_levels(trace)
        runs = [] if scaled is None else self._runs(self._best(scaled[start:], [run.rate])[0])
        if not runs:
            return None, False
        first = runs[0].moved(start)
        rested = len(trace) - first.span[1] >= self.pause_chips * run.rate
        most = 2 * self.sent_bits if self.sent_bits else MAX_MESSAGE_BITS
        return first, rested or len(runs) > 1 or len(first) > 1.25 * self.bit_chips * most

    def read(self, trace: Float64s, run: Run, source: Source, settled: bool) -> tuple[Message, Run]:
        assert isinstance(run, KeyedRun)
        scaled = two_levels(trace)
        scaled = trace if scaled is None else scaled
        away = 1 - scaled if run.idle else scaled
        chips = chip_means(away, run.chip_starts[:, 0], run.rate)
        sent = self._levels[run.states]
        # Even a clean chip is not all at one level, since the frames at its ends are shared.
        low, high = (chips[sent == level].mean() for level in (0, 1))
        chips = (chips - low) / max(high - low, 1e-3)
        chip_nats = 0.5 / max(np.mean((chips - sent) ** 2) * (1 + 8 / len(run)), 1e-3)
        bits = self.bits_of(self._kinds[run.states].tolist(), chip_nats * (2 * chips - 1))
        log_odds = np.array([bit.log_odds for bit in bits])
        places = [*(bit.chip for bit in bits), len(run)]
        edges = np.interp(places, np.arange(len(run) + 1), run.edges)
        clear = -np.logaddexp(0, np.outer(log_odds, [1, -1])) + SYMBOL_NATS
        quiet = self.longest_chips * run.rate
        start, stop = max(round(run.span[0] - quiet), 0), round(run.span[1] + quiet)
        swap_nats = -math.inf
        if settled:
            scores = self._best(scaled[start:stop], [run.rate])[1]
            swap_nats = scores[1 - run.idle] - scores[run.idle]
        soft = SoftBits(
            log_odds=log_odds,
            against_idle=np.where(log_odds[:, None] == 0, -2 * HIDDEN_NATS, clear),
            edges=edges,
            run=slice(0, len(bits)),
            slack=0,
            open_ends=(run.span[0] < quiet, stop > len(trace)),
            swap_nats=swap_nats if self.swappable else -math.inf,
        )
        message, ends = packet(soft, self, source, run.rate, settled and bool(bits))
        if message.alignment_confidence is not None and not message.checksum_ok:
            likelihood = self._chance(away[start:stop], run.moved(-start), chip_nats)
            # That chance covers the bits too, and they carry their own.
            known = np.delete(message.confidence, message.hidden_bits).prod()
            broken = int(np.sum(abs(chips - sent) > 0.75))
            right = min(likelihood / max(known, 1e-12), 1.0) * _CONTRADICTED**broken
            right *= self.unbroken_chance(self._kinds[run.states].tolist())
            message = replace(message, alignment_confidence=message.alignment_confidence * right)
            if not self.swappable:
                message = replace(message, polarity_confidence=float(expit(-swap_nats)))
        first, last = np.searchsorted(run.edges, edges[[*ends]] - 1e-6)
        heard = run[first * (ends[0] > 0) : max(last, first + 1)]
        return replace(
            message,
            settled=settled,
            inverted=message.inverted != (run.idle != self.usual_idle),
            snr_db=snr_db(scaled, heard, self.bit_chips / 4),
        ), heard

    def bit_scores(self, trace: Float64s, rate: float) -> Float64s:
        return (2 * chip_means(trace, np.arange(len(trace), dtype=np.float64), rate) - 1).clip(
            -1, 1
        )

    def _evidence(self, away: Float64s, rate: float, chip_nats: float) -> Float64s:
        times = np.arange(0, len(away) + 1e-9, rate / STEPS)
        summed = np.append(0, np.cumsum(2 * away - 1)) * chip_nats / rate
        return np.interp(times, np.arange(len(summed)), summed)

    def _best(self, scaled: Float64s, rates: list[float]) -> tuple[KeyedRun, list[float]]:
        """The likeliest chips over a whole trace, and the best score with each idle level."""
        found, scores = [], [-math.inf, -math.inf]
        for idle in 0, 1:
            prior = -float(np.logaddexp(0, self.idle_lit_nats * (1 - 2 * idle)))
            for rate in rates:
                chip_nats = SYMBOL_NATS * rate / rates[len(rates) // 2]  # the same for each frame
                evidence = self._evidence(1 - scaled if idle else scaled, rate, chip_nats)
                steps, states, score = lattice.best_path(
                    evidence, self._levels, self._moves, self._costs, self.slip_nats
                )
                scores[idle] = max(scores[idle], score + prior)
                starts, lit = steps[:, None] * rate / STEPS, self._levels[states, None] ^ idle
                found.append((score + prior, KeyedRun(starts, lit, rate, idle=idle, states=states)))
        return max(found, key=lambda each: each[0])[1], scores

    def _runs(self, path: KeyedRun) -> list[KeyedRun]:
        """Split a path at its pauses, and keep the parts that switch often enough."""
        kinds = self._kinds[path.states]
        sending = np.flatnonzero((kinds != REST) & (kinds != OFF))
        cuts = [0, *np.flatnonzero(np.diff(sending) > self.pause_chips) + 1, len(sending)]
        runs = []
        for first, last in pairwise(cuts) if len(sending) else ():
            part = slice(sending[first], sending[last - 1] + 1)
            states = path.states[part]
            if np.count_nonzero(np.diff(self._levels[states])) >= FEWEST_SWITCHES - 1:
                nats = float(self._cost_of[states[:-1], states[1:]].mean())
                runs.append(replace(path[part], states=states, symbol_nats=nats))
        return runs

    def _chance(self, away: Float64s, run: KeyedRun, chip_nats: float) -> float:
        """The share of all the readings of a trace, at any timing, that say what the run does."""
        evidence = self._evidence(away, run.rate, min(chip_nats, 2 * SYMBOL_NATS))
        kinds = np.r_[[REST], self._kinds[run.states], [REST]]
        chip = np.searchsorted(run.edges, np.arange(len(evidence)) * run.rate / STEPS, "right")
        allowed = kinds[chip, None] == self._kinds
        allowed[(chip == 0) | (chip > len(run))] = (self._levels == 0) | (self._kinds == OFF)
        grammar = evidence, self._levels, self._moves, self._costs, self.slip_nats
        these, every = (lattice.summed_paths(*grammar, m) for m in (allowed, np.ones_like(allowed)))
        return math.exp(these - every)
