"""The paper's LR-DRNet as a detection method."""

from functools import partial

import numpy as np
import torch
from scipy.special import expit, logit

from halocline.learning.networks import best_device, infer_blocks, load_network
from halocline.lofar.detection.frames import Floats
from halocline.lofar.detection.lofargrams import first_cell, lofargram
from halocline.lofar.detection.loops import viterbi
from halocline.lofar.detection.network import LINE_SHARE, DRNet
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.detection.tile import Cloud, Finder, Findings, Line, Tile

_TRACED_CHANCE = 0.12  # a path gains where a line is likelier than this
_MOVE_COSTS = np.array([0, 0.3, 1, 2, 4], np.float32)
_END_COST, _LEAST_GAIN = 1.0, 10.0
_MOST_LINES = 48


def prepare(weights: str | None) -> tuple[Finder, NoiseLaw]:
    model, card = load_network(DRNet, "drnet", weights)
    try:
        return partial(_find_lines, model), NoiseLaw.from_values(card.validation)
    except KeyError as error:
        raise ValueError(
            f"The model card of {weights} holds no thresholds. Make the weights with "
            "`halocline train drnet`."
        ) from error


def line_log_odds(logits: Floats) -> Floats:
    """Undo the balancing of the classes, which makes the network overstate every line."""
    return logits + float(logit(LINE_SHARE))


def _find_lines(model: DRNet, tile: Tile) -> Findings:
    def run(picture: Floats) -> tuple[float, Floats]:
        presence, logits = model(torch.from_numpy(picture)[None].to(best_device()))
        return float(presence), logits[0].cpu().numpy()

    ((score, logits),) = infer_blocks(run, [lofargram(tile)])
    cells = np.arange(tile.searched.start, tile.searched.stop)
    log_odds = line_log_odds(logits[: tile.steps].take(cells - first_cell(tile), axis=1))
    cloud = Cloud(probability=expit(log_odds), frame_steps=1.0, cells=1.0 * cells, exclusive=False)
    return Findings(score=score, lines=_trace(log_odds, cells[0], score), clouds=[cloud])


def _trace(log_odds: Floats, lowest_cell: int, score: float) -> list[Line]:
    """The ridges of the reconstruction. Each is as sure as the tile's detection is."""
    evidence = (log_odds - float(logit(_TRACED_CHANCE))).clip(-1.5, 4)
    chances, beside = np.pad(expit(log_odds), ((0, 0), (1, 1))), np.arange(-1, 2)
    lines: list[Line] = []
    for _ in range(_MOST_LINES):
        gain, first, columns = viterbi(evidence, _MOVE_COSTS, _END_COST)
        if lines and gain < min(_LEAST_GAIN, len(evidence)):
            break
        rows, around = first + np.arange(len(columns)), columns[:, None] + beside
        weights = chances[rows[:, None], around + 1] + 1e-12
        cells = lowest_cell + (around * weights).sum(axis=1) / weights.sum(axis=1)
        lines.append(Line(steps=rows + 0.5, cells=cells, span=(first, rows[-1] + 1), score=score))
        evidence[rows[:, None], around.clip(0, evidence.shape[1] - 1)] = -1.5
    return lines
