"""A straight, steady passage, fitted to the Doppler shift that a contact's voices share.

A source that passes at time t0, range R and speed v is heard at the frequency

    f0 (1 - M (t - t0) / sqrt((t - t0)² + T²)),   with M = v / c and T = R / v.

The three unknowns are held as t0, ln T and ln M.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from halocline.array_types import Float64s
from halocline.lofar.contacts.series import log_mean_exp
from halocline.lofar.contacts.voices import Voice

# What vessels do, as the middle and the spread of a logarithm: T of 80 s, and 6 m/s in water.
_USUAL = np.log([80.0, 0.004])
_SPREAD = np.array([1.3, 0.6])
_SAMPLES, _MOST_STEPS, _NUDGE = 64, 30, 1e-4
_FADE_SLOPES = (0.7, 1.0)  # of the level against range, as shares of spherical spreading


@dataclass(frozen=True, eq=False)
class Approach:
    mean: Float64s  # of t0, ln T and ln M
    covariance: Float64s
    log_odds: float  # that the pitch follows some passage, against none

    @property
    def closest_s(self) -> float:
        return float(self.mean[0])

    @property
    def passing_s(self) -> float:
        """T: the time in which the vessel covers its closest range."""
        return float(np.exp(self.mean[1]))

    def shift(self, times_s: Float64s) -> Float64s:
        """The logarithm of the heard frequency over the sent one."""
        return _shifts(self.mean[None], times_s)[0]

    def pitch_log_odds(self, voice: Voice) -> float:
        """That a voice shares this Doppler curve. Its own echoes bend the curve a little."""
        if voice.pitch is None:
            return 0.0
        slack = np.diag(np.square([0.04 * self.passing_s, 0.08, 0.03]))
        near = self.mean + _normals() @ np.linalg.cholesky(self.covariance + slack).T
        return float(log_mean_exp(voice.pitch.log_odds(_shifts(near, voice.pitch.times_s))))

    def level_log_odds(self, voice: Voice) -> float:
        """That a voice rises and falls as this passage would make it."""
        if voice.level is None:
            return 0.0
        loss_db = 10 * np.log10(
            1 + np.square((voice.level.times_s - self.closest_s) / self.passing_s)
        )
        return float(log_mean_exp(voice.level.log_odds(-np.outer(_FADE_SLOPES, loss_db))))


def likeliest_start(voice: Voice) -> Approach | None:
    """The best of a coarse grid of passages, with the grid's spacing as its doubt."""
    if (pitch := voice.pitch) is None:
        return None
    first_s, last_s = pitch.times_s[[0, -1]]
    length_s = last_s - first_s
    axes = (
        np.linspace(first_s, last_s, 17),
        np.log(length_s * np.geomspace(1 / 30, 1 / 2, 4)),
        _USUAL[1] + np.linspace(-1.2, 0.9, 7),
    )
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    scores = pitch.log_odds(_shifts(grid, pitch.times_s)) + _log_prior(grid)
    spacings = np.array([axis[1] - axis[0] for axis in axes])
    return Approach(grid[scores.argmax()], np.diag(spacings**2) / 2, float(scores.max()))


def fitted(voices: Sequence[Voice], start: Approach) -> Approach:
    """The likeliest passage, by Gauss-Newton steps, with the voices weighed afresh at each."""
    pitches = [voice.pitch for voice in voices if voice.pitch is not None]
    length_s = max(voice.end_s for voice in voices) - min(voice.start_s for voice in voices)
    prior, mean = np.diag([length_s, *_SPREAD]) ** 2, start.mean
    for _ in range(_MOST_STEPS):
        curvature = np.linalg.inv(prior)
        pull = curvature @ np.append(0, _USUAL - mean[1:])
        for pitch in pitches:
            shifts = _shifts(mean + _NUDGE * np.eye(4, 3, -1), pitch.times_s)
            slopes = (shifts[1:] - shifts[0]) / _NUDGE
            weighed = slopes @ pitch.precision(shifts[0])
            left_over = pitch.values - shifts[0]
            curvature += weighed @ slopes.T
            pull += weighed @ (left_over - left_over.mean())
        step = np.linalg.solve(curvature, pull)
        mean = mean + step / max(1, *np.abs(step) / (np.exp(mean[1]) / 2, 0.5, 0.5))
        if step @ pull < 0.01:
            break
    log_odds = sum(pitch.log_odds(_shifts(mean[None], pitch.times_s))[0] for pitch in pitches)
    narrowing = np.linalg.slogdet(prior @ curvature)[1] / 2
    log_odds += _log_prior(mean[None])[0] - narrowing
    return Approach(mean, np.linalg.inv(curvature), float(log_odds))


def _shifts(passages: Float64s, times_s: Float64s) -> Float64s:
    """[passage, time]."""
    after_s = times_s - passages[:, :1]
    passing_s, mach = np.exp(np.minimum(passages[:, 1:], (20, -1))).T[:, :, None]
    return np.log1p(-mach * after_s / np.hypot(after_s, passing_s))


def _log_prior(passages: Float64s) -> Float64s:
    return -np.square((passages[:, 1:] - _USUAL) / _SPREAD).sum(axis=1) / 2


@cache
def _normals() -> Float64s:
    """The same draws every time, so that a result can be repeated. They come in mirrored pairs."""
    half = np.random.default_rng(0).normal(size=(_SAMPLES // 2, 3))
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.stack([half, -half], axis=1).reshape(-1, 3)
