"""The paper's LR-DRNet as a detection method."""

from functools import partial

import numpy as np
import torch
from scipy.special import expit, logit

from halocline.array_types import Floats
from halocline.errors import InputError
from halocline.learning.networks import best_device, infer_blocks, load_network
from halocline.lofar.detection.drnet.inputs import first_cell, lofargram
from halocline.lofar.detection.drnet.network import LINE_SHARE, DRNet
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.detection.tile import Cloud, Finder, Line, Tile, TileFindings
from halocline.lofar.detection.tracker.lattice import without_hops
from halocline.lofar.detection.tracker.loops import viterbi

_TRACED_CHANCE = 0.3  # a path gains where a line is likelier than this
_MOVE_COSTS = np.array([0, 0.5, 2, 5, 10], np.float32)
_END_COST, _LEAST_GAIN = 1.0, 20.0
_EVIDENCE_RANGE = (-6.0, 3.0)
_MOST_LINES = 48


def prepare(weights: str | None) -> tuple[Finder, NoiseLaw]:
    model, card = load_network(DRNet, "drnet", weights)
    try:
        return partial(_find_lines, model), NoiseLaw.from_values(card.validation)
    except KeyError as error:
        raise InputError(
            f"The model card of {weights} holds no thresholds. Make the weights with "
            "`halocline train drnet`."
        ) from error


def line_log_odds(logits: Floats) -> Floats:
    """Undo the balancing of the classes, which makes the network overstate every line."""
    return logits + float(logit(LINE_SHARE))


def _find_lines(model: DRNet, tile: Tile) -> TileFindings:
    def run(picture: Floats) -> tuple[float, Floats]:
        presence, logits = model(torch.from_numpy(picture)[None].to(best_device()))
        return float(presence), logits[0].cpu().numpy()

    picture = lofargram(tile)
    ((score, logits),) = infer_blocks(run, [picture])
    left = tile.searched.start - first_cell(tile)
    shown = np.s_[: tile.steps, left : left + tile.searched.stop - tile.searched.start]
    log_odds = line_log_odds(logits[shown])
    cells = np.arange(tile.searched.start, tile.searched.stop, dtype=float)
    cloud = Cloud(probability=expit(log_odds), frame_steps=1.0, cells=cells, exclusive=False)
    lines = _trace(log_odds, picture[shown], tile.searched.start, score)
    return TileFindings(score=score, lines=lines, clouds=[cloud])


def _trace(log_odds: Floats, power: Floats, lowest_cell: int, score: float) -> list[Line]:
    """The ridges of the reconstruction. Each is as sure as the tile's detection is."""
    evidence = (log_odds - float(logit(_TRACED_CHANCE))).clip(*_EVIDENCE_RANGE)
    # Between cells, a strong line is placed by its power and a weak one by the network.
    pull = np.pad(expit(log_odds) + 0.1 * (power - 2).clip(0), ((0, 0), (1, 1))) + 1e-12
    lines: list[Line] = []
    for _ in range(_MOST_LINES):
        _, first, columns = viterbi(evidence, _MOVE_COSTS, _END_COST)
        rows = first + np.arange(len(columns))
        part = without_hops(1.0 * columns, evidence[rows, columns])
        rows, columns = rows[part], columns[part]
        if lines and evidence[rows, columns].sum() < min(_LEAST_GAIN, len(evidence)):
            break
        around = columns[:, None] + np.arange(-1, 2)
        cells = lowest_cell + np.average(around, axis=1, weights=pull[rows[:, None], around + 1])
        span = float(rows[0]), float(rows[-1] + 1)
        lines.append(Line(steps=rows + 0.5, cells=cells, span=span, score=score))
        evidence[rows[:, None], around.clip(0, evidence.shape[1] - 1)] = _EVIDENCE_RANGE[0]
    return lines
