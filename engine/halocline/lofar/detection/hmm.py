"""The classical hidden Markov line tracker: Viterbi's best path through the lofargram."""

from dataclasses import replace

import numpy as np

from halocline.lofar.detection.floor.flattening import noise_floor
from halocline.lofar.detection.thresholds import NoiseLaw, fitted_law
from halocline.lofar.detection.tile import TILE_STEPS, Finder, Tile, TileFindings
from halocline.lofar.detection.tracker.lattice import POINTS_PER_BIN, Gait, Lattice, path_cloud

_GAIT = Gait(1, 1.6, (0, 0.5, 1.25, 2.5, 4.25, 6.5, 9.25))
_MOST_LINES = 48


def prepare(_weights: str | None) -> tuple[Finder, NoiseLaw]:
    return find_lines, fitted_law("hmm")


def find_lines(tile: Tile) -> TileFindings:
    """Take the best path, blank it, and search again."""
    floor = noise_floor(tile).per_cell().repeat(POINTS_PER_BIN, axis=1)
    lattice = Lattice(tile, tile.spectrogram(POINTS_PER_BIN) / floor, _GAIT)
    area = tile.steps * (tile.searched.stop - tile.searched.start) / TILE_STEPS**2
    findings = TileFindings(score=-np.inf)
    for _ in range(_MOST_LINES):
        route = lattice.best()
        line = replace(route.line, score=route.line.score - float(np.log(area)))
        if findings.lines and fitted_law("hmm").rarity(line.score) < 1:
            break
        findings.lines.append(line)
        findings.clouds.append(path_cloud(line, tile))
        findings.score = max(findings.score, line.score)
        lattice.blank(route)
    return findings
