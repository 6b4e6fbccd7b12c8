"""Bayesian track-before-detect, in frequency and phase.

Loud lines are found first and notched out, so that they hide nothing. Then a bank of hypotheses
(how fast a line wanders, how many harmonics it has) is weighed against noise. The likeliest is
drawn, notched out in turn, and the bank is asked again.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, uniform_filter
from scipy.special import expit, i0e

from halocline.lofar.detection import hmm
from halocline.lofar.detection.combs import Comb, Hypothesis, Spectra, top_range
from halocline.lofar.detection.floor import flattened, noise_floor
from halocline.lofar.detection.frames import Floats, middle
from halocline.lofar.detection.paths import beside, near, without
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.detection.tile import Cloud, Finder, Findings, Line, Tile

# Frame lengths in steps. A frame of n steps suits a wander of n^-1.5 / 3 cells per root step.
_FRAMES = (0.375, 0.5, 0.625, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_FRAME_PRIORS = {0.5: 0.3, 0.75: 0.12, 1: 0.08, 2: 0.1, 4: 0.1, 8: 0.1, 16: 0.1, 32: 0.1}
_TEETH_PRIORS = {1: 0.5, 2: 0.2, 3: 0.12, 4: 0.09, 5: 0.09}
_SNR_STEP, _SNR_RANGE = 1.5, (0.05, 4.0)  # in one frame

_MOST_LINES = 96
_LOUD_SCORE = 30.0  # noise never comes near this
_SURE_SCORE = 25.0  # past this, a comb is taken without asking whether another is likelier still
_WEAKEST_SCORE = 0.0  # of further lines that are worth a place in the picture
_EVEN_SCORE = 0.0  # where a further line is as likely as not
_TOOTH_LOG_ODDS = 3.0  # that a comb's tooth really sounds
_SHORTEST_STEPS = 6.0  # anything shorter is a call or a clank, not a line
_HOTTEST_PATCH = 5.0  # mean power over 3 x 3 cells, in units of the floor
_SHOULDERS = (-4, -3, -2, 2, 3, 4)  # cells beside a line that a ridge of noise would also fill
_LOUD_CONTRAST = 5.0  # of a loud line over its shoulders
_VALLEYS = (-10, -9, -8, -7, 7, 8, 9, 10)
_RIDGE_SPREADS = 2.8
_RIDGE_FRAME_STEPS = 1.5  # longer frames ask for a steadiness that no ridge has
_RESTING_STEPS, _RESTING_CELLS = 20, 0.3  # a line this still (RMS) for this long may be steady


@dataclass(frozen=True)
class _Tooth:
    line: Line
    cloud: Cloud
    evidence: float  # that it sounds, given the comb


def prepare(_weights: str | None) -> tuple[Finder, NoiseLaw]:
    return find_lines, NoiseLaw((-0.87, -0.55, 0.05, 0.7, 1.4), 0.9)


def find_lines(tile: Tile) -> Findings:
    findings = Findings(score=-np.inf)
    spectra = Spectra(_take_loud_lines(tile, findings))
    priors, ridges = _bank(tile), _Ridges(tile)
    scores = {guess: _evidence(spectra, guess) + prior for guess, prior in priors.items()}
    fresh = set(scores)
    for _ in range(_MOST_LINES):
        if not scores:
            break
        # A notch only lowers the evidence, so stale scores need a second look only at the top.
        while (best := max(scores, key=scores.__getitem__)) not in fresh:
            scores[best] = _evidence(spectra, best) + priors[best]
            fresh.add(best)
            if scores[best] > _SURE_SCORE:
                break
        score = float(np.logaddexp.reduce([scores[guess] for guess in fresh]))
        if findings.clouds and score < _WEAKEST_SCORE:
            break
        comb = _refined(spectra, best)
        teeth = _teeth(comb, tile, min(score, comb.evidence + 2))
        lines = [tooth.line for tooth in teeth]
        if score > _WEAKEST_SCORE and ridges.carry(lines):
            crests = np.any([near(tile, line, max(_SHOULDERS)) for line in lines], axis=0)
            spectra, fresh = Spectra(flattened(spectra.tile, 1 + np.float32(0.7) * crests)), set()
            continue
        belief = float(expit(score - _EVEN_SCORE)) if findings.clouds else 1.0
        rest = spectra.tile
        for tooth in teeth:
            if _lasts(tooth.line, tile) or score < _SURE_SCORE:
                chance = belief * float(expit(tooth.evidence + _TOOTH_LOG_ODDS))
                findings.clouds.append(
                    replace(tooth.cloud, probability=tooth.cloud.probability * chance)
                )
            if tooth.evidence > 0:
                _keep(findings, tooth.line, tile)
                rest = without(rest, tooth.line)[0]
        if score < _WEAKEST_SCORE:
            findings.score = max(findings.score, score)
            break
        spectra, fresh = Spectra(rest), set()
    return findings


def _take_loud_lines(tile: Tile, findings: Findings) -> Tile:
    """Add the loud lines to `findings`, and return what is left, flattened."""
    power = tile.spectrogram(hmm.POINTS_PER_CELL)
    floor = noise_floor(tile, power[:, :: hmm.POINTS_PER_CELL])
    known, doubt = np.ones(floor.shape, bool), np.ones_like(floor)
    # The skirts of a loud line in the margin would reach into the searched band.
    wide = replace(tile, searched=slice(max(tile.heard.start, 2 - tile.origin), tile.heard.stop))
    for _ in range(_MOST_LINES):
        line = hmm.loudest_line(wide, hmm.over_floor(power, floor * doubt))
        if line.score < _LOUD_SCORE:
            break
        across = beside(power[:, :: hmm.POINTS_PER_CELL], line, (0, *_SHOULDERS))
        sides = np.maximum(*middle(across[:, 1:].reshape(len(across), 2, -1)).T)
        if np.median(across[:, 0] / (sides + 1e-30)) < _LOUD_CONTRAST:
            doubt[near(tile, line, 1.5)] *= 4  # a burst of noise, or a line for the bank to judge
            continue
        if _lasts(line, tile):
            findings.clouds.append(hmm.path_cloud(line, tile))
        _keep(findings, line, tile)
        wide, half_width = without(wide, line)
        known &= ~near(tile, line, half_width + 0.5)
        power = wide.spectrogram(hmm.POINTS_PER_CELL)
    tile, power = replace(tile, samples=wide.samples), power[:, :: hmm.POINTS_PER_CELL]
    if not known.all():
        floor = noise_floor(tile, power, known)
    heat = uniform_filter(np.minimum(power / floor, 1e4), 3) / _HOTTEST_PATCH
    return flattened(tile, floor * np.square(np.maximum(heat, 1)))


class _Ridges:
    """Tells lines from ridges of noise, such as a ship's striations, which are too narrow for the
    floor to follow but fill the cells beside their crest."""

    def __init__(self, tile: Tile) -> None:
        self._tile = tile

    @cached_property
    def _levels(self) -> Floats:
        power = self._tile.spectrogram()
        floor = noise_floor(self._tile, power, swells=False)
        return np.where(np.isfinite(floor), np.log(power / floor + 1e-3) + np.euler_gamma, 0)

    def carry(self, lines: list[Line]) -> bool:
        if lines[0].coherence_steps > _RIDGE_FRAME_STEPS:
            return False
        crest, shoulders, valleys = (
            np.mean([np.median(beside(self._levels, line, at).mean(axis=0)) for line in lines])
            for at in ((0,), _SHOULDERS, _VALLEYS)
        )
        chance = _RIDGE_SPREADS / np.sqrt(lines[0].span[1] - lines[0].span[0])
        return bool(shoulders - valleys > max(chance, 0.25 * (crest - shoulders)))


def _lasts(line: Line, tile: Tile) -> bool:
    return line.span[1] - line.span[0] >= min(_SHORTEST_STEPS, 0.6 * tile.present.sum())


def _keep(findings: Findings, line: Line, tile: Tile) -> None:
    searched = (line.cells > tile.searched.start - 1) & (line.cells < tile.searched.stop)
    if _lasts(line, tile) and searched.any():
        findings.lines.append(line)
        findings.score = max(findings.score, line.score)


def _bank(tile: Tile) -> dict[Hypothesis, float]:
    """Each hypothesis and its log prior. Its SNR is the one that it could only just detect."""
    priors = {}
    for frame_steps, frame_prior in _FRAME_PRIORS.items():
        frames = tile.present.sum() / frame_steps
        for teeth, teeth_prior in _TEETH_PRIORS.items():
            low, high = top_range(tile, teeth)
            if frames >= 2 and low < high:
                snr = min((0.24 + 2.5 / frames**0.5) / teeth**0.62 + 5 / frames / teeth, 4.0)
                priors[Hypothesis(frame_steps, teeth, snr)] = frame_prior * teeth_prior
    total = sum(priors.values())
    return {guess: float(np.log(prior / total)) for guess, prior in priors.items()}


def _evidence(spectra: Spectra, hypothesis: Hypothesis) -> float:
    return Comb(spectra, hypothesis, top_range(spectra.tile, hypothesis.teeth)).evidence


def _refined(spectra: Spectra, start: Hypothesis) -> Comb:
    """The comb with the SNR and wander that explain it best.

    Among several steady lines, a path that strays from one to the next gathers the most evidence.
    So a path that rests for long at one frequency is held to it.
    """
    comb = _climb(spectra, start, top_range(spectra.tile, start.teeth))
    frame_steps, posterior = comb.hypothesis.frame_steps, comb.posterior
    path = posterior.top_cells[posterior.path][posterior.alive > 0.5]
    frames = round(_RESTING_STEPS / frame_steps)
    if frame_steps < 2 and len(path) > frames and np.ptp(path) > 3:
        stretches = sliding_window_view(path, frames)
        rest = stretches[np.argmin(stretches.std(axis=1))]
        if rest.std() < _RESTING_CELLS:
            held = _climb(spectra, comb.hypothesis, (rest.mean() - 1.25, rest.mean() + 1.25))
            if held.hypothesis.frame_steps >= 2 * frame_steps and held.evidence > _SURE_SCORE / 2:
                return held
    return comb


def _climb(spectra: Spectra, start: Hypothesis, within: tuple[float, float]) -> Comb:
    best = Comb(spectra, start, within)
    if best.evidence < 2:  # too faint to say more about
        return best
    for change in (_louder, _steadier, _louder):
        for direction in (1, -1):
            before = best
            while trial := change(best.hypothesis, direction):
                comb = Comb(spectra, trial, within)
                if trial.frame_steps > spectra.tile.steps or comb.evidence < best.evidence + 0.2:
                    break
                best = comb
            if best is not before:
                break
    return best


def _louder(hypothesis: Hypothesis, direction: int) -> Hypothesis | None:
    snr = hypothesis.snr * _SNR_STEP**direction
    return replace(hypothesis, snr=snr) if _SNR_RANGE[0] < snr < _SNR_RANGE[1] else None


def _steadier(hypothesis: Hypothesis, direction: int) -> Hypothesis | None:
    index = _FRAMES.index(hypothesis.frame_steps) + direction
    if not 0 <= index < len(_FRAMES):
        return None
    snr = min(hypothesis.snr * _FRAMES[index] / hypothesis.frame_steps, _SNR_RANGE[1])
    return Hypothesis(_FRAMES[index], hypothesis.teeth, snr)


def _teeth(comb: Comb, tile: Tile, score: float) -> list[_Tooth]:
    hypothesis, posterior, frame_steps = (
        comb.hypothesis,
        comb.posterior,
        comb.hypothesis.frame_steps,
    )
    alive = np.flatnonzero(posterior.alive >= 0.5 * posterior.alive.max())
    frames = np.arange(alive[0], alive[-1] + 1)
    span = float(frames[0] * frame_steps), float(min((frames[-1] + 1) * frame_steps, tile.steps))
    top_cells = gaussian_filter1d(posterior.top_cells[posterior.path[frames]], 0.7, mode="nearest")
    likely = np.flatnonzero(posterior.probability.max(axis=0) > 1e-3)
    states = slice(likely[0], likely[-1] + 1)
    probability = posterior.probability[:, states] * posterior.alive[:, None].astype(np.float32)
    teeth = []
    for tooth, evidence in enumerate(
        _tooth_evidence(posterior.tooth_power[:, frames], hypothesis.snr), 1
    ):
        share = tooth / hypothesis.teeth
        line = Line(
            steps=(frames + 0.5) * frame_steps,
            cells=share * top_cells - tile.origin,
            span=span,
            score=score,
            coherence_steps=frame_steps,
        )
        cells = share * posterior.top_cells[states] - tile.origin
        cloud = Cloud(probability=probability, frame_steps=frame_steps, cells=cells)
        teeth.append(_Tooth(line, cloud, float(evidence)))
    return teeth


def _tooth_evidence(power: Floats, snr: float) -> Floats:
    """From power [tooth, frame], the log odds that each is as strong as the rest, and not empty."""
    snr = max(snr, float(power.mean()) - 1)
    argument = 2 * np.sqrt(snr * power)
    evidence = (np.log(i0e(argument)) + argument - snr).sum(axis=1)
    evidence[np.argmax(evidence)] = np.inf
    return evidence
