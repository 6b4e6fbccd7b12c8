"""From the bank's coarse hypothesis to the comb that explains a tile best.

One path gathers the most evidence by straying from each line to the next. So a path is held to one
line wherever separate lines explain the sound better.
"""

from dataclasses import replace

from halocline.lofar.detection.tracker.combs import SNR_RANGE, Comb, Hypothesis, Spectra, top_range
from halocline.lofar.detection.tracker.lattice import sides_of_leap

_SNR_STEP = 1.5
# Frame lengths in steps. A frame of n steps suits a wander of n^-1.5 / 3 cells per root step.
_FRAMES = (0.375, 0.5, 0.625, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_CLEAR_EVIDENCE = 12.5


def refined(spectra: Spectra, start: Hypothesis) -> Comb:
    """The comb with the SNR and wander that explain it best."""
    comb = _climb(spectra, start, top_range(spectra.tile, start.teeth))
    return _beside_leap(spectra, comb) or comb


def _beside_leap(spectra: Spectra, comb: Comb) -> Comb | None:
    """The stronger of two combs that the path joined by a leap across the noise, if it did."""
    if comb.evidence < _CLEAR_EVIDENCE:
        return None
    within = top_range(spectra.tile, comb.hypothesis.teeth)
    path = comb.posterior.top_cells[comb.posterior.path][comb.posterior.alive > 0.5]
    if not (sides := sides_of_leap(path, comb.hypothesis.frame_steps, within)):
        return None
    apart = [_climb(spectra, comb.hypothesis, side) for side in sides]
    if sum(each.evidence for each in apart) < comb.evidence:
        return None
    return max(apart, key=lambda each: each.evidence)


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
    return replace(hypothesis, snr=snr) if SNR_RANGE[0] < snr < SNR_RANGE[1] else None


def _steadier(hypothesis: Hypothesis, direction: int) -> Hypothesis | None:
    index = _FRAMES.index(hypothesis.frame_steps) + direction
    if not 0 <= index < len(_FRAMES):
        return None
    snr = min(hypothesis.snr * _FRAMES[index] / hypothesis.frame_steps, SNR_RANGE[1])
    return Hypothesis(_FRAMES[index], hypothesis.teeth, snr)
