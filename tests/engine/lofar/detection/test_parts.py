from itertools import product

import numpy as np
import pytest
from scipy.special import i0

from halocline.lofar.detection.evaluation.metrics import line_location_accuracy, mean_iou
from halocline.lofar.detection.evaluation.sweeps import SweepSettings, sweep
from halocline.lofar.detection.joining.families import with_families
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.detection.tile import Tile
from halocline.lofar.detection.tracker.combs import Comb, Hypothesis, Spectra
from halocline.lofar.detection.tracker.loops import viterbi
from halocline.lofar.detection.tracks import Track
from halocline.roc import roc_curve


def noise_tile(seed, steps):
    parts = np.random.default_rng(seed).normal(0, 0.5**0.5, 2 * 32 * steps).astype(np.float32)
    cells = slice(4, 28)
    return Tile(
        samples=parts.view(np.complex64),
        width=32,
        origin=0,
        heard=cells,
        searched=cells,
        present=np.ones(steps),
    )


def test_one_frames_evidence_is_the_rician_likelihood_ratio():
    tile, snr = noise_tile(0, 1), 0.8
    magnitudes = abs(np.fft.fft(tile.samples, 128))[40:80] / 32**0.5
    expected = np.log(np.mean(i0(2 * snr**0.5 * magnitudes)) / (1 + 1.2 + 0.18)) - snr
    comb = Comb(Spectra(tile), Hypothesis(1, 1, snr), (10, 20))
    assert comb.evidence == pytest.approx(expected, abs=1e-3)  # 2.38 is the prior's total


def test_a_likelihood_ratio_averages_one_over_noise():
    def ratio(seed, snr):
        return np.exp(
            Comb(Spectra(noise_tile(seed, 16)), Hypothesis(0.5, 2, snr), (8, 28)).evidence
        )

    staying_in_band = ratio(0, 0.0)
    assert np.mean([ratio(s, 0.1) for s in range(300)]) == pytest.approx(staying_in_band, rel=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_matches_a_search_of_every_path(seed):
    evidence = np.random.default_rng(seed).normal(-0.5, 1, (5, 3)).astype(np.float32)
    costs, end_cost = np.array([0, 0.3, 0.9], np.float32), 0.4

    def total(first, path):
        ends = (first > 0) + (first + len(path) < 5)
        gains = evidence[first + np.arange(len(path)), path].sum()
        return gains - costs[abs(np.diff(path))].sum() - end_cost * ends

    best = max(
        total(first, np.array(path))
        for first in range(5)
        for length in range(1, 6 - first)
        for path in product(range(3), repeat=length)
    )
    score, first, path = viterbi(evidence, costs, end_cost)
    assert (score, total(first, path)) == pytest.approx((best, best), abs=1e-5)


def test_the_law_of_exponential_scores_gives_their_rates():
    law = NoiseLaw.fit(3 + 2 * np.random.default_rng(0).exponential(size=20_000))
    for rate in (0.3, 0.01, 1e-4):
        assert law.rarity(3 - 2 * np.log(rate)) == pytest.approx(-np.log(rate), rel=0.08)
    assert NoiseLaw.from_values(law.values()) == law


def test_unrelated_tracks_seldom_form_a_family_by_chance():
    rng, times_s = np.random.default_rng(0), np.arange(60.0)

    def stranger():
        path_hz = rng.normal(rng.uniform(5, 200), rng.uniform(0, 0.3), len(times_s))
        extent = {"times_s": times_s, "frequencies_hz": path_hz, "start_s": 0, "end_s": 60}
        return Track(**extent, snr_db=rng.normal(), level_db=0)

    crowds = [with_families([stranger() for _ in range(30)], 1) for _ in range(8)]
    assert np.mean([track.family is not None for crowd in crowds for track in crowd]) < 0.2


def test_overlap_and_location_of_a_line_that_is_half_displaced():
    truth, found = np.zeros((2, 4, 5), bool)
    truth[:, 1] = found[:2, 1] = found[2:, 2] = True
    assert mean_iou(found, truth) == pytest.approx((2 / 6 + 14 / 18) / 2)
    assert line_location_accuracy(found, truth) == pytest.approx((2 + 2 / 2) / 4)


def test_the_roc_steps_through_every_score():
    false_alarm, detection = roc_curve([2, 4], [1, 3])
    assert list(zip(false_alarm, detection, strict=True)) == [
        (0, 0), (0, 0.5), (0.5, 0.5), (0.5, 1), (1, 1)
    ]  # fmt: skip


def test_the_sweep_shows_that_impulsive_noise_needs_suppression():
    settings = SweepSettings(
        trials=2, msnr_range_db=(-19, -18), msnr_points=2, alpha_range=(1, 1), alpha_points=1
    )
    suppressed, unsuppressed = sweep(settings)[0].curves
    assert (suppressed.y, unsuppressed.y) == ([1, 1], [0, 0])
