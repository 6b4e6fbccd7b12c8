"""Bayesian track-before-detect, in frequency and phase.

Plain lines are found first and notched out, so that they hide nothing. Then a bank of hypotheses
(how fast a line wanders, how many harmonics it has) is weighed against noise. The likeliest is
drawn, notched out in turn, and the bank is asked again.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, i0e

from halocline.array_types import Floats
from halocline.lofar.detection.thresholds import NoiseLaw, fitted_law
from halocline.lofar.detection.tile import Cloud, Finder, Line, Tile, TileFindings
from halocline.lofar.detection.tracker.combs import (
    Comb,
    Hypothesis,
    Spectra,
    faintest_snr,
    top_range,
)
from halocline.lofar.detection.tracker.guided import missing_harmonics, sequel
from halocline.lofar.detection.tracker.lattice import path_cloud
from halocline.lofar.detection.tracker.paths import Residue
from halocline.lofar.detection.tracker.plain import take_plain_lines
from halocline.lofar.detection.tracker.refinement import refined

# By the length of a frame in steps, which sets the wander.
_FRAME_PRIORS = {0.5: 0.3, 0.75: 0.12, 1: 0.08, 2: 0.1, 4: 0.1, 8: 0.1, 16: 0.1, 32: 0.1}
_TEETH_PRIORS = {1: 0.5, 2: 0.2, 3: 0.12, 4: 0.09, 5: 0.09}

_MOST_COMBS = 96
_SURE_SCORE = 25.0  # past this, a comb is taken without asking whether another is likelier still
_TOOTH_LOG_ODDS = 3.0  # that a comb's tooth really sounds
_LONE_TOOTH_EVIDENCE = 12.0
_SURE_MEMBER_SCORE = 4.0  # of a line whose family is searched for more
_SHORTEST_STEPS = 10.0  # anything shorter is a call or a clank, not a line


@dataclass(frozen=True)
class _Tooth:
    line: Line
    cloud: Cloud
    evidence: float  # that it sounds, given the comb


class _Bank:
    """Every hypothesis, with its prior and its evidence in what is left of a tile."""

    def __init__(self, tile: Tile) -> None:
        self._priors = _priors(tile)
        self.move_to(tile)
        self._scores = {guess: self._score(guess) for guess in self._priors}
        self._fresh = set(self._priors)

    def move_to(self, rest: Tile) -> None:
        self.spectra, self._fresh = Spectra(rest), set()

    def likeliest(self) -> tuple[Hypothesis, float]:
        """The best hypothesis, and the log likelihood ratio of the bank as a whole.

        A notch only lowers the evidence, so stale scores need a second look only at the top.
        """
        while (best := max(self._scores, key=self._scores.__getitem__)) not in self._fresh:
            self._scores[best] = self._score(best)
            self._fresh.add(best)
            if self._scores[best] > _SURE_SCORE:
                break
        return best, float(np.logaddexp.reduce(sorted(map(self._scores.__getitem__, self._fresh))))

    def _score(self, guess: Hypothesis) -> float:
        within = top_range(self.spectra.tile, guess.teeth)
        return Comb(self.spectra, guess, within).evidence + self._priors[guess]


def prepare(_weights: str | None) -> tuple[Finder, NoiseLaw]:
    return find_lines, fitted_law("tracker")


def find_lines(tile: Tile) -> TileFindings:
    """Scores are log likelihood ratios against noise."""
    plain, rest = take_plain_lines(tile)
    findings, residue = TileFindings(score=-np.inf), Residue(rest)
    for line in plain:
        if _keep(findings, line, tile):
            findings.clouds.append(path_cloud(line, tile))
    _take_faint_lines(findings, residue, rest)
    findings.sequel = partial(sequel, residue)
    sure = [line for line in findings.lines if line.score > _SURE_MEMBER_SCORE]
    for line in missing_harmonics(residue, tile, sure):
        if _lasts(line, tile):
            findings.harmonics.append(line)
            findings.clouds.append(path_cloud(line, tile))
            residue.remove(line, residue.reach(line))
    return findings


def _take_faint_lines(findings: TileFindings, residue: Residue, tile: Tile) -> None:
    bank = _Bank(tile)
    for _ in range(_MOST_COMBS):
        best, score = bank.likeliest()
        findings.score = max(findings.score, min(score, 0))
        if findings.clouds and score < 0:
            break
        comb = refined(bank.spectra, best)
        teeth = _teeth(comb, tile, min(score, comb.evidence + 2))
        # The first comb says where lines are if there are any; later ones must earn their place.
        belief = float(expit(score)) if findings.clouds else 1.0
        # A comb with gaps is a poor model, so it vouches for none of its teeth.
        whole = min(tooth.evidence for tooth in teeth) > -2 * _TOOTH_LOG_ODDS
        needed = 0 if whole else _LONE_TOOTH_EVIDENCE
        for tooth in teeth:
            chance = belief * float(expit(tooth.evidence - needed + _TOOTH_LOG_ODDS))
            cloud = replace(tooth.cloud, probability=tooth.cloud.probability * chance)
            if _lasts(tooth.line, tile) or score < _SURE_SCORE:
                findings.clouds.append(cloud)
            if tooth.evidence > needed and score > 0:
                _keep(findings, tooth.line, tile)
                residue.remove(tooth.line, residue.reach(tooth.line))
        if score <= 0:
            break
        bank.move_to(residue.tile())


def _lasts(line: Line, tile: Tile) -> bool:
    return line.span[1] - line.span[0] >= min(_SHORTEST_STEPS, 0.6 * tile.present.sum())


def _keep(findings: TileFindings, line: Line, tile: Tile) -> bool:
    if kept := _lasts(line, tile) and bool(tile.searches(line.cells).any()):
        findings.lines.append(line)
        findings.score = max(findings.score, line.score)
    return kept


def _priors(tile: Tile) -> dict[Hypothesis, float]:
    """Each hypothesis and its log prior. Its SNR is the one that it could only just detect."""
    priors: dict[Hypothesis, float] = {}
    for frame_steps, frame_prior in _FRAME_PRIORS.items():
        frames = tile.present.sum() / frame_steps
        for teeth, teeth_prior in _TEETH_PRIORS.items():
            low, high = top_range(tile, teeth)
            if (frames >= 2 or not priors) and low < high:
                guess = Hypothesis(frame_steps, teeth, faintest_snr(frames, teeth))
                priors[guess] = frame_prior * teeth_prior
    total = sum(priors.values())
    return {guess: float(np.log(prior / total)) for guess, prior in priors.items()}


def _teeth(comb: Comb, tile: Tile, score: float) -> list[_Tooth]:
    hypothesis, posterior = comb.hypothesis, comb.posterior
    top, frames = comb.top_line(), posterior.living
    likely = np.flatnonzero(posterior.probability.max(axis=0) > 1e-3)
    states = slice(likely[0], likely[-1] + 1)
    probability = posterior.probability[:, states] * posterior.alive[:, None].astype(np.float32)
    teeth, evidences = [], _tooth_evidence(posterior.tooth_power[:, frames], hypothesis.snr)
    parts = evidences.clip(1e-3) / evidences.clip(1e-3).sum()
    evidences[np.argmax(evidences)] = np.inf  # some tooth sounds, if the comb does
    for tooth, evidence in enumerate(evidences, 1):
        share = tooth / hypothesis.teeth
        path = share * (top.cells + tile.origin) - tile.origin
        line = replace(top, cells=path, score=score, share=float(parts[tooth - 1]))
        cells = share * posterior.top_cells[states] - tile.origin
        cloud = Cloud(probability=probability, frame_steps=top.coherence_steps, cells=cells)
        teeth.append(_Tooth(line, cloud, float(evidence)))
    return teeth


def _tooth_evidence(power: Floats, snr: float) -> Floats:
    """From power [tooth, frame], the log odds that each is as strong as the rest, and not empty."""
    snr = max(snr, float(power.mean()) - 1)
    argument = 2 * np.sqrt(snr * power)
    return np.asarray((np.log(i0e(argument)) + argument - snr).sum(axis=1))
