"""From a method's scores to false-alarm rates, by the law of its scores on noise alone."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from halocline_resources import ROOT

LAWS_PATH = ROOT / "weights" / "noise-laws.json"  # tests/benchmarks/calibrate_lines.py writes it
RATES = (0.9, 0.5, 0.1, 0.03, 0.01)
_TRUSTED_TILES = 50  # a shorter stretch of noise may raise the threshold, but not lower it


@dataclass(frozen=True)
class NoiseLaw:
    scores: tuple[float, ...]  # those that a tile of noise passes at each of RATES
    slope: float  # beyond them, the rise in score that makes a false alarm e times rarer

    @classmethod
    def fit(cls, noise_scores: Sequence[float]) -> Self:
        """The paper's rule, which reads thresholds off the sorted scores of noise-only lofargrams.

        Rates that so few scores cannot show follow from an exponential tail.
        """
        scores = np.sort(noise_scores)[::-1]
        top = min(max(20, len(scores) // 50), len(scores) - 1)
        slope = max(float(scores[:top].mean() - scores[top]), 1e-3)
        rates, shown = np.array(RATES), (top + 0.5) / len(scores)
        tail = scores[top] + slope * np.log(shown / rates)
        levels = np.where(rates > shown, np.quantile(scores, 1 - rates), tail)
        rising = np.maximum.accumulate(levels) + 1e-6 * np.arange(len(RATES))
        return cls(tuple(rising.tolist()), slope)

    @classmethod
    def from_values(cls, values: Mapping[str, float]) -> Self:
        return cls(
            tuple(values[f"threshold_at_{rate}"] for rate in RATES), values["threshold_slope"]
        )

    def values(self) -> dict[str, float]:
        """The law as it is kept in a model card."""
        named = {f"threshold_at_{rate}": at for rate, at in zip(RATES, self.scores, strict=True)}
        return named | {"threshold_slope": self.slope}

    def rarity(self, score: float) -> float:
        """Minus the logarithm of the chance that a tile of noise scores higher."""
        if score > self.scores[-1]:
            return float((score - self.scores[-1]) / self.slope - np.log(RATES[-1]))
        if score < self.scores[0]:
            return float(-np.log(RATES[0]) * np.exp(score - self.scores[0]))
        return float(np.interp(score, self.scores, -np.log(RATES)))

    def recalibrated(self, noise_scores: Sequence[float]) -> Self:
        """The law moved to agree with the scores of a few tiles of the user's own noise.

        The upper scores set the move, so that whatever this noise does to the method is covered.
        """
        scores = np.sort(noise_scores)[::-1]
        upper = scores[: max(1, len(scores) // 10)]
        rates = (np.arange(len(upper)) + 0.5) / len(scores)
        expected = np.interp(-np.log(rates), -np.log(RATES), self.scores)
        expected += self.slope * np.log(RATES[-1] / rates).clip(0)
        move = float(np.mean(upper - expected))
        if len(scores) < _TRUSTED_TILES:
            move = max(move, 0.0)
        return type(self)(tuple(score + move for score in self.scores), self.slope)


@cache
def fitted_law(method: str) -> NoiseLaw:
    """The shipped law of a method that has no model card to hold it."""
    return NoiseLaw.from_values(json.loads(LAWS_PATH.read_text(encoding="utf-8"))[method])
