"""Symbols laid over a brightness trace, and what every modulation does with them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from halocline.array_types import Float64s, Int64s
from halocline.optics.link.framing import Framing
from halocline.optics.link.message import Message, Source
from halocline.optics.link.modulations import MODULATIONS

# However clean the trace, one symbol counts for no more, so a glitch cannot pass for a message.
SYMBOL_NATS = 12.0
HIDDEN_NATS = 5.5  # against a light being out of sight for one symbol
_INVERTED_NATS = 2.5  # One driver in thirteen is taken to invert.
_SLIP_NATS = 2.0


@dataclass(frozen=True, eq=False)
class Run:
    """Symbols in a row."""

    chip_starts: Float64s  # [symbol, chip], in frames
    lit: Int64s  # [symbol, chip]: 1 where the trace is high
    rate: float  # frames per chip
    symbol_nats: float = math.log(2)  # what it costs to say which symbol was sent
    idle: int = 0  # 1 if the trace is high between messages

    def __len__(self) -> int:
        return len(self.lit)

    def __getitem__(self, symbols: slice) -> Self:
        return replace(self, chip_starts=self.chip_starts[symbols], lit=self.lit[symbols])

    @property
    def edges(self) -> Float64s:
        """Where each symbol begins, and the last one ends."""
        return np.append(self.chip_starts[:, 0], self.chip_starts[-1, -1] + self.rate)

    @property
    def span(self) -> tuple[int, int]:
        return round(self.chip_starts[0, 0]), round(self.chip_starts[-1, -1] + self.rate)

    @property
    def cost_nats(self) -> float:
        """What it costs to say its symbols and their timing."""
        return len(self) * self.symbol_nats + _SLIP_NATS * np.sum(abs(self.slips()) > 1e-6)

    def moved(self, frames: float) -> Self:
        return replace(self, chip_starts=self.chip_starts + frames)

    def upside_down(self) -> Self:
        return replace(self, lit=1 - self.lit, idle=1 - self.idle)

    def without_hidden(self, trace: Float64s) -> tuple[Self, int]:
        """At rest during the symbols of which a trace shows nothing, and how many those are."""
        shape = self.lit - self.lit.mean(axis=1, keepdims=True)
        contrast = np.sum(chip_means(trace, self.chip_starts, self.rate) * shape, axis=1)
        hidden = contrast < np.median(contrast) / 4
        return replace(self, lit=np.where(hidden[:, None], self.idle, self.lit)), int(hidden.sum())

    def waveform(self, start: int, stop: int) -> Float64s:
        """The share of each frame's exposure during which the light is on."""
        edges = np.maximum.accumulate(np.append(self.chip_starts, self.edges[-1]))
        away = np.append(0, np.cumsum(np.diff(edges) * (self.lit.ravel() - self.idle)))
        return self.idle + np.diff(np.interp(np.arange(start, stop + 1), edges, away))

    def slips(self) -> Float64s:
        """How much longer than the rate says each symbol but the last is, in frames."""
        return np.diff(self.chip_starts[:, 0]) - self.chip_starts.shape[1] * self.rate


class Modem(ABC):
    """One modulation, both ways. Frames are those of the trace that it is given."""

    fewest_chips: int  # A shorter message cannot be told from a lamp that blinks at random.
    longest_chips: int  # Any stretch of a message this long holds both levels.
    # Whether it holds one level so long that taking slow changes out of its trace would harm it.
    holds_levels: ClassVar[bool]
    sends_bytes: ClassVar[bool] = False  # whether it can send only whole ones

    def __init__(self, framing: Framing, rate: float | None, message_bits: int | None) -> None:
        self.framing, self.rate, self.message_bits = framing, rate, message_bits
        self.usual_idle = int(MODULATIONS[framing.modulation].lit_when_idle)
        chosen = {"auto": -_INVERTED_NATS, "normal": -math.inf, "inverted": math.inf}
        # The log odds, before any trace is seen, that the light is on between messages.
        self.idle_lit_nats = chosen[framing.polarity] * (1 - 2 * self.usual_idle)

    @property
    def sent_bits(self) -> int | None:
        """The length of a message with its framing, if that is known."""
        return self.message_bits and self.message_bits + self.framing.overhead_bits

    @abstractmethod
    def modulate(self, bits: Sequence[int]) -> tuple[Int64s, Float64s]:
        """The chips, 1 where they depart from the idle level, and each bit's edge among them."""

    @abstractmethod
    def acquire(self, trace: Float64s) -> Run | None:
        """The likeliest run in a trace of unknown scale and clock."""

    @abstractmethod
    def retimed(self, trace: Float64s, run: Run) -> Run:
        """The same run with its clock measured again."""

    @abstractmethod
    def follow(self, trace: Float64s, run: Run, start: int = 0) -> tuple[Run | None, bool]:
        """The first message from `start` on, from the light of `run`, and whether it is over."""

    @abstractmethod
    def read(self, trace: Float64s, run: Run, source: Source, settled: bool) -> tuple[Message, Run]:
        """The first message that a run holds, and the part of the run that sent it."""

    @abstractmethod
    def bit_scores(self, trace: Float64s, rate: float) -> Float64s:
        """For each frame, from -1 to 1, how well a 0 or a 1 fits that begins there."""


def chip_means(trace: Float64s, starts: Float64s, rate: float) -> Float64s:
    """The mean over chips that begin at `starts`. Outside the trace it is 0."""
    frames, integral = np.arange(len(trace) + 1), np.append(0, np.cumsum(trace))
    return (np.interp(starts + rate, frames, integral) - np.interp(starts, frames, integral)) / rate


def snr_db(
    trace: Float64s, run: Run, contrast_energy: float, hidden: Sequence[int] = ()
) -> float | None:
    """The signal-to-noise ratio of a decision whose chips have that energy about their threshold.

    It is measured on frames that lie wholly within one level. In the others, an error of timing
    would pass for noise, and so would the `hidden` symbols.
    """
    start, stop = max(run.span[0], 0), min(run.span[1], len(trace))
    guard = 0 if run.rate == 1 else min(0.5, (run.rate - 1) / 2)
    shares = np.array([run.moved(by).waveform(start, stop) for by in (-guard, guard)])
    for symbol in hidden:
        begin, end = (run.edges[symbol : symbol + 2] - start + (-1, 1)).clip(0).astype(int)
        shares[:, begin:end] = np.nan
    dark, lit = (trace[start:stop][(abs(shares - level) < 1e-3).all(axis=0)] for level in (0, 1))
    if min(len(dark), len(lit)) < 3:
        return None
    noise = (len(dark) * dark.var() + len(lit) * lit.var()) / (len(dark) + len(lit) - 2)
    signal = (lit.mean() - dark.mean()) ** 2 * contrast_energy * run.rate
    return 10 * math.log10(signal / max(noise, 1e-12 * signal)) if signal else None
