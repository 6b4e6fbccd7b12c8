"""Bayesian track-before-detect, in frequency and phase.

Loud lines are found first and notched out, so that they hide nothing. Then a bank of hypotheses
(how fast a line wanders, how many harmonics it has) is weighed against noise. The likeliest is
drawn, notched out in turn, and the bank is asked again.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter
from scipy.special import expit, i0e

from halocline.lofar.detection import hmm
from halocline.lofar.detection.combs import Comb, Hypothesis, Posterior, Spectra, top_range
from halocline.lofar.detection.floor import flattened, noise_floor
from halocline.lofar.detection.frames import Floats
from halocline.lofar.detection.paths import near, without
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
_WEAKEST_SCORE = 0.5  # of further lines that are worth a place in the picture
_EVEN_SCORE = 0.5  # where a further line is as likely as not
_TOOTH_LOG_ODDS = 3.0  # that a comb's tooth really sounds
_SHORTEST_STEPS = 6.0  # anything shorter is a call or a clank, not a line
_HOTTEST_PATCH = 5.0  # mean power over 3 x 3 cells, in units of the floor


def prepare(_weights: str | None) -> tuple[Finder, NoiseLaw]:
    return find_lines, NoiseLaw((-1.5, -0.7, 0.6, 1.6, 2.5), 1.0)


def find_lines(tile: Tile) -> Findings:
    findings = Findings(score=-np.inf)
    spectra = Spectra(_take_loud_lines(tile, findings))
    priors = _bank(tile)
    scores = {guess: _comb(spectra, guess).evidence() + prior for guess, prior in priors.items()}
    fresh = set(scores)
    for _ in range(_MOST_LINES):
        if not scores:
            break
        # A notch only lowers the evidence, so stale scores need a second look only at the top.
        while (best := max(scores, key=scores.__getitem__)) not in fresh:
            scores[best] = _comb(spectra, best).evidence() + priors[best]
            fresh.add(best)
            if scores[best] > _SURE_SCORE:
                break
        score = float(np.logaddexp.reduce([scores[guess] for guess in fresh]))
        if findings.clouds and score < _WEAKEST_SCORE:
            break
        belief = float(expit(score - _EVEN_SCORE)) if findings.clouds else 1.0
        hypothesis = _refined(spectra, best)
        rest = spectra.tile
        for line, cloud, sounding in _teeth(spectra, hypothesis, score):
            if _lasts(line, tile) or score < _SURE_SCORE:
                findings.clouds.append(
                    replace(cloud, probability=cloud.probability * (belief * sounding))
                )
            if sounding >= 0.5:
                _keep(findings, line, tile)
                rest = without(rest, line)[0]
        if score < _WEAKEST_SCORE:
            findings.score = max(findings.score, score)
            break
        spectra, fresh = Spectra(rest), set()
    return findings


def _take_loud_lines(tile: Tile, findings: Findings) -> Tile:
    """Add the loud lines to `findings`, and return what is left, flattened."""
    power = tile.spectrogram(hmm.POINTS_PER_CELL)
    floor = noise_floor(tile, power[:, :: hmm.POINTS_PER_CELL])
    known = np.ones(floor.shape, bool)
    # The skirts of a loud line in the margin would reach into the searched band.
    wide = replace(tile, searched=tile.heard)
    for _ in range(_MOST_LINES):
        line = hmm.loudest_line(wide, hmm.over_floor(power, floor))
        if line.score < _LOUD_SCORE:
            break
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


def _comb(spectra: Spectra, hypothesis: Hypothesis) -> Comb:
    return Comb(spectra, hypothesis, top_range(spectra.tile, hypothesis.teeth))


def _refined(spectra: Spectra, start: Hypothesis) -> Hypothesis:
    """Climb to the SNR and the wander that explain the comb best."""
    best, evidence = start, _comb(spectra, start).evidence()
    if evidence < 2:  # too faint to say more about
        return best
    for change in (_louder, _steadier, _louder):
        for direction in (1, -1):
            before = best
            while (trial := change(best, direction)) and trial.frame_steps < spectra.tile.steps:
                if (found := _comb(spectra, trial).evidence()) < evidence + 0.2:
                    break
                best, evidence = trial, found
            if best != before:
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


def _teeth(
    spectra: Spectra, hypothesis: Hypothesis, score: float
) -> list[tuple[Line, Cloud, float]]:
    """Each tooth of the comb, with the chance that it sounds and is not just a gap in the comb."""
    tile, frame_steps = spectra.tile, hypothesis.frame_steps
    posterior = _comb(spectra, hypothesis).posterior()
    alive = np.flatnonzero(posterior.alive >= 0.5 * posterior.alive.max())
    frames = np.arange(alive[0], alive[-1] + 1)
    span = frames[0] * frame_steps, min((frames[-1] + 1) * frame_steps, tile.steps)
    top_cells = gaussian_filter1d(posterior.top_cells[posterior.path[frames]], 0.7, mode="nearest")
    likely = np.flatnonzero(posterior.probability.max(axis=0) > 1e-3)
    states = slice(likely[0], likely[-1] + 1)
    probability = posterior.probability[:, states] * posterior.alive[:, None].astype(np.float32)
    teeth = []
    for tooth, sounding in enumerate(_sounding(posterior, frames, hypothesis.snr), 1):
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
        teeth.append((line, cloud, float(sounding)))
    return teeth


def _sounding(posterior: Posterior, frames: np.typing.NDArray[np.intp], snr: float) -> Floats:
    """For each tooth, the chance that it holds a line as strong as the others, and not nothing."""
    power = posterior.tooth_power[:, frames]
    snr = max(snr, float(power.mean()) - 1)
    argument = 2 * np.sqrt(snr * power)
    chances = expit((np.log(i0e(argument)) + argument - snr).sum(axis=1) + _TOOTH_LOG_ODDS)
    chances[np.argmax(power.sum(axis=1))] = 1
    return chances
