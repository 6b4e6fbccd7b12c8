"""The evidence for one hypothesis about a comb of wandering lines, and where the comb then lies."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp

from halocline.array_types import Complexes, Floats, Indices
from halocline.lofar.detection.tile import Line, Tile
from halocline.lofar.detection.tracker.loops import REACH, follow_phase, join_filters, viterbi

SNR_RANGE = (0.05, 4.0)  # in one frame
_POINTS_PER_BIN = 4  # states in one over a frame's length
_WALK_STATES = 1.4  # RMS move of the top tooth in a frame; the frame's length so sets the wander
_PHASE_NOISE = 0.16  # rad^2 a frame, for the top tooth, beyond what its moves explain
_LOWEST_CELL = 2.5  # of a fundamental: closer teeth would share their noise
_LOUDEST_AMPLITUDE = 4.0  # of a frame's spectrum, in units of the noise
_END_ODDS = {True: 0.6, False: 0.15}  # of a birth, or a death, within the tile: alone, in a comb
_NO_HISTORY = np.zeros((0, 0, 0), np.float32)


@dataclass(frozen=True)
class Hypothesis:
    frame_steps: float
    teeth: int  # harmonics 1 to this
    snr: float  # of each tooth, in one frame


@dataclass(frozen=True, eq=False)
class Posterior:
    top_cells: Floats  # [state]: the top tooth's frequency, counted from 0 Hz
    probability: Floats  # [frame, state], given that the comb is alive
    alive: Floats  # [frame]
    path: Indices  # [frame]: the likeliest states
    tooth_power: Floats  # [tooth, frame] along that path, in units of the noise

    @property
    def living(self) -> Indices:
        """The frames from its birth to its death."""
        alive = np.flatnonzero(self.alive >= 0.5 * self.alive.max())
        return np.arange(alive[0], alive[-1] + 1)


class Spectra:
    """Unwindowed spectra of a flattened tile, made once for each frame length that is asked."""

    def __init__(self, tile: Tile) -> None:
        self.tile = tile
        self._made: dict[float, tuple[Complexes, Floats]] = {}

    def frames(self, frame_steps: float) -> tuple[Complexes, Floats]:
        """Spectra [frame, point] with phases at the frame's centre, and each frame's presence."""
        if frame_steps not in self._made:
            tile, size = self.tile, round(frame_steps * self.tile.width)
            rows = np.pad(tile.samples, (0, -len(tile.samples) % size)).reshape(-1, size)
            spectra = fft.fft(rows, _POINTS_PER_BIN * size)
            spectra *= _centring(size)
            power = np.square(spectra.real) + np.square(spectra.imag)
            spectra *= np.minimum(1, _LOUDEST_AMPLITUDE / np.sqrt(power + np.float32(1e-9)))
            starts = frame_steps * np.arange(len(rows))
            presence = tile.presence(starts, starts + frame_steps) / frame_steps
            self._made[frame_steps] = spectra, presence
        return self._made[frame_steps]


def faintest_snr(frames: float, teeth: int) -> float:
    """The SNR in one frame at which a comb can only just be detected."""
    return float(min((0.24 + 2.5 / frames**0.5) / teeth**0.62 + 5 / frames / teeth, SNR_RANGE[1]))


def top_range(tile: Tile, teeth: int) -> tuple[float, float]:
    """Where the top tooth may lie, in cells from 0 Hz, with every tooth in the searched band."""
    low = tile.origin + tile.searched.start - 0.5
    if teeth > 1:
        low = teeth * max(low, _LOWEST_CELL)
    return low, tile.origin + tile.searched.stop - 0.5


class Comb:
    """One hypothesis, with the top tooth kept `within` a range of cells from 0 Hz."""

    def __init__(self, spectra: Spectra, hypothesis: Hypothesis, within: tuple[float, float]):
        self.hypothesis, self._tile = hypothesis, spectra.tile
        self._spectra, self._presence = spectra.frames(hypothesis.frame_steps)
        self._amplitude = float(np.sqrt(hypothesis.snr))
        self._top_cells, self._points, self._turns = _states(
            hypothesis.frame_steps, hypothesis.teeth, within, spectra.tile.origin
        )
        shares = np.arange(1, hypothesis.teeth + 1) / hypothesis.teeth
        self._keeps = np.minimum(np.exp(-_PHASE_NOISE / 2 * shares**2), 0.94).astype(np.float32)
        taps = np.exp(-0.5 * (np.arange(REACH + 1) / _WALK_STATES) ** 2)
        self._taps = (taps / (2 * taps.sum() - taps[0])).astype(np.float32)
        odds = _END_ODDS[hypothesis.teeth == 1]
        self._birth = odds / len(self._spectra)
        self._log_prior_total = np.log1p(2 * odds + odds**2 / 2)

    @cached_property
    def evidence(self) -> float:
        """The log likelihood ratio of the comb against noise alone."""
        return float(np.logaddexp.reduce(self._endings(self._spectra)) - self._log_prior_total)

    @cached_property
    def posterior(self) -> Posterior:
        """Join a filter that runs forwards with one that runs backwards."""
        teeth, states = self._points.shape
        ahead, behind = np.empty((2, len(self._spectra), 1 + 2 * teeth, states), np.float32)
        deaths = self._endings(self._spectra, ahead)
        births = self._endings(self._spectra[::-1].conj(), behind, backwards=True)[::-1]
        probability = join_filters(
            self._spectra.view(np.uint64), self._points, self._amplitude, ahead, behind
        )
        born = np.cumsum(np.exp(births - logsumexp(births)))
        not_dead = np.cumsum(np.exp(deaths - logsumexp(deaths))[::-1])[::-1]
        alive = (born + not_dead - 1).clip(0, 1)
        costs = np.log(self._taps[0] / self._taps) / 2
        log_chance = np.log(probability + 1e-12) * (alive[:, None] + 1e-3).astype(np.float32)
        path = viterbi(log_chance, costs, 1e9)[2]
        along = self._spectra[np.arange(len(path)), self._points[:, path]]
        return Posterior(self._top_cells, probability, alive, path, np.square(np.abs(along)))

    def top_line(self) -> Line:
        """The likeliest life of the top tooth."""
        posterior, frame_steps = self.posterior, self.hypothesis.frame_steps
        frames = posterior.living
        cells = gaussian_filter1d(posterior.top_cells[posterior.path[frames]], 0.7, mode="nearest")
        stop = min((frames[-1] + 1) * frame_steps, self._tile.steps)
        return Line(
            steps=(frames + 0.5) * frame_steps,
            cells=cells - self._tile.origin,
            span=(float(frames[0] * frame_steps), float(stop)),
            score=self.evidence,
            coherence_steps=frame_steps,
        )

    def _endings(
        self, spectra: Complexes, history: Floats = _NO_HISTORY, *, backwards: bool = False
    ) -> Floats:
        """The log weight of all lives that end in each frame."""
        presence = self._presence[::-1].copy() if backwards else self._presence
        log_mass = follow_phase(
            spectra.view(np.uint64),
            self._points,
            self._turns,
            self._keeps,
            self._taps,
            self._amplitude,
            presence,
            self._birth,
            history,
        )
        log_mass[:-1] += np.log(self._birth)
        return log_mass


@lru_cache(maxsize=128)
def _states(
    frame_steps: float, teeth: int, within: tuple[float, float], origin: int
) -> tuple[Floats, NDArray[np.uint32], Floats]:
    """The top tooth's frequency in each state, and the `points` and `turns` of `follow_phase`."""
    per_cell = _POINTS_PER_BIN * frame_steps
    first = np.ceil(within[0] * per_cell)
    top_cells = np.arange(first, max(within[1] * per_cell, first + 1)) / per_cell
    cells = np.outer(np.arange(1, teeth + 1) / teeth, top_cells) - origin
    half_turns = cells * frame_steps / 2
    angles = (2 * np.pi * (half_turns - np.rint(half_turns))).astype(np.float32)
    points = np.rint(cells * per_cell).astype(np.uint32)
    return top_cells, points, np.stack([np.cos(angles), np.sin(angles)])


@lru_cache(maxsize=64)
def _centring(size: int) -> Complexes:
    """Refers a frame's phases to its centre, and scales its noise to unit power."""
    angles = np.pi * (size - 1) * np.arange(_POINTS_PER_BIN * size) / (_POINTS_PER_BIN * size)
    return (np.exp(1j * angles) / np.sqrt(size)).astype(np.complex64)
