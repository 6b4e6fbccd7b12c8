"""Lofargrams with their masks, for training DRNet: simulated ones, and the user's own.

All pass through the front end that serves real files. A mask is 1 on a line, 0 off it, and -1
where nobody has said.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from halocline.array_types import Floats
from halocline.io.recordings import SoundRecording
from halocline.lofar.detection.drnet.inputs import first_cell, lofargram
from halocline.lofar.detection.drnet.labels import LabelledRecording
from halocline.lofar.detection.frontend.tiling import FrontEnd
from halocline.lofar.detection.settings import DetectionSettings
from halocline.lofar.detection.tile import TILE_STEPS, Tile
from halocline.lofar.simulation.signals import (
    add_line,
    random_walk,
    slow_drift,
    stable_noise,
    through_recorder,
)

Example = tuple[NDArray[np.float16], NDArray[np.int8]]

_RATE_HZ = 320  # enough for 128 cells of 1 Hz, and a third of the work of the paper's 1000
_MSNR_SHIFT_DB = 10 * np.log10(1000 / _RATE_HZ)  # keeps the paper's line power per hertz of noise
_KNOTS_PER_SECOND = 8
_KNOT_TIMES_S = np.arange(TILE_STEPS * _KNOTS_PER_SECOND + 1) / _KNOTS_PER_SECOND
_LINES_SHARE, _PAPER_SHARE, _COMB_SHARE = 0.62, 0.42, 0.16
_MOST_OWN_STRETCHES = 400  # of each recording
_VOUCHED_CELLS = 4  # an accepted track says that the cells this near it hold no other line


def simulated_example(seed: int, kind: str = "varied") -> Example:
    """`paper`: its fluctuating harmonics. `noise`: its noise alone. `varied`: the training mix."""
    rng, varied = np.random.default_rng(seed), kind == "varied"
    samples = stable_noise(rng, rng.uniform(1.3, 2), TILE_STEPS * _RATE_HZ)
    lines: list[tuple[Floats, Floats]] = []
    if kind == "paper" or (varied and rng.random() < _LINES_SHARE):
        draw = rng.random() if varied else 0
        maker = _paper if draw < _PAPER_SHARE else _comb if draw > 1 - _COMB_SHARE else _unrelated
        lines = maker(rng)
    for path_hz, variance in lines:
        add_line(rng, samples, _RATE_HZ, _KNOT_TIMES_S, path_hz, variance)
    band_hz = 0.0, TILE_STEPS - 1.0
    if varied and rng.random() < 0.25:
        samples += _restless_noise(rng, len(samples))
    if rng.random() < 0.3:
        samples = through_recorder(rng, samples)
    if varied and rng.random() < 0.08:
        samples = samples[: round(_RATE_HZ * 4 * 32 ** rng.random())]
    if varied and rng.random() < 0.06:
        start = rng.integers(len(samples) // 4, len(samples))
        samples[start : start + rng.integers(100, len(samples) // 2)] = np.nan
    if varied and rng.random() < 0.08:
        low_hz = int(rng.integers(2) * rng.integers(90))
        band_hz = low_hz, float(rng.integers(low_hz + 20, TILE_STEPS))
    front = FrontEnd(
        SoundRecording.from_samples(samples, _RATE_HZ),
        DetectionSettings(method="drnet", band_hz=band_hz),
    )
    (tile,), _, _ = front.tiles(front.stretches()[0])
    paths = []
    for path_hz, variance in lines:
        seconds = np.where(variance > 0, path_hz, np.nan)[1:].reshape(TILE_STEPS, -1).mean(axis=1)
        paths.append(seconds[: tile.steps] - tile.origin)
    return lofargram(tile).astype(np.float16), _mask(tile, paths, 0)


def own_examples(labelled: LabelledRecording) -> Iterator[Example]:
    """The tiles that hold an accepted track, and those of the marked noise."""
    front = FrontEnd(labelled.recording, replace(labelled.settings, method="drnet"))
    marked = [part for span_s in labelled.noise_s for part in front.stretches(*span_s)]
    for stretch in marked[:: 1 + len(marked) // _MOST_OWN_STRETCHES]:
        for tile in front.tiles(stretch)[0]:
            yield lofargram(tile).astype(np.float16), _mask(tile, [], 0)
    spans = [
        (times_s[0] / front.step_s, times_s[-1] / front.step_s) for times_s, _ in labelled.tracks
    ]
    tracked = [s for s in front.stretches() if any(a < s.stop and b > s.start for a, b in spans)]
    for stretch in tracked[:: 1 + len(tracked) // _MOST_OWN_STRETCHES]:
        times_s = (np.arange(stretch.start, stretch.stop) + 0.5) * front.step_s
        paths_hz = [np.interp(times_s, *track, np.nan, np.nan) for track in labelled.tracks]
        for tile in front.tiles(stretch)[0]:
            mask = _mask(tile, [path / front.cell_hz - tile.origin for path in paths_hz], -1)
            if (mask > 0).any():
                yield lofargram(tile).astype(np.float16), mask


def _mask(tile: Tile, paths: list[Floats], elsewhere: int) -> NDArray[np.int8]:
    """`paths` holds each line's cell in each step, or NaN."""
    mask = np.full((TILE_STEPS, TILE_STEPS), elsewhere, np.int8)
    cells = np.rint(np.reshape(paths, (-1, tile.steps)))
    shown = (cells >= tile.searched.start) & (cells < tile.searched.stop) & (tile.present > 0.5)
    rows, columns = np.nonzero(shown)[1], cells[shown].astype(np.intp) - first_cell(tile)
    around = columns[:, None] + np.arange(-_VOUCHED_CELLS, _VOUCHED_CELLS + 1)
    mask[rows[:, None], around.clip(0, TILE_STEPS - 1)] = 0
    mask[rows, columns] = 1
    return mask


def _walk(
    rng: np.random.Generator, wanders: tuple[float, float], limits: tuple[float, float]
) -> Floats:
    step_hz = np.exp(rng.uniform(*np.log(wanders))) / np.sqrt(_KNOTS_PER_SECOND)
    return random_walk(rng, len(_KNOT_TIMES_S), step_hz, limits)


def _variance(msnr_db: Floats | float) -> Floats:
    return 10 ** ((msnr_db + _MSNR_SHIFT_DB) / 10) * np.ones(len(_KNOT_TIMES_S))


def _paper(rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
    top_hz, count = _walk(rng, (0.5, 1.6), (15, 100)), rng.integers(1, 6)
    variance = _variance(rng.uniform(-26.5, -19))
    return [(top_hz * number / count, variance) for number in range(1, count + 1)]


def _comb(rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
    """Machinery: steady harmonics, sometimes many and of very uneven strength."""
    rich = rng.random() < 0.5
    count = rng.integers(6, 21) if rich else rng.integers(1, 6)
    top_hz, msnr_db = _walk(rng, (0.002, 0.5), (3.0 * count + 10, 126)), rng.uniform(-29, -20)
    return [
        (
            top_hz * number / count,
            _variance(msnr_db + rich * (25 * rng.random() ** 3 + _fading(rng))),
        )
        for number in range(1, count + 1)
        if not rich or rng.random() < 0.7
    ]


def _unrelated(rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
    lines, loudest_db = [], rng.choice([6, 6, 20, 55])
    for _ in range(rng.integers(1, 6 if rng.random() < 0.8 else 13)):
        sweep_hz = 20 * rng.uniform(-1, 1) ** 7 * np.linspace(-1, 1, len(_KNOT_TIMES_S))
        path_hz = (_walk(rng, (0.003, 1.3), (2, 126)) + sweep_hz).clip(0.5)
        birth_s, death_s = rng.uniform(-120, 70), rng.uniform(60, 250)
        alive = np.clip(_KNOT_TIMES_S, birth_s, max(death_s, birth_s + 15)) == _KNOT_TIMES_S
        msnr_db = -27.5 + loudest_db * rng.random() ** 1.5 + _fading(rng)
        lines.append((path_hz, alive * _variance(msnr_db)))
    return lines


def _fading(rng: np.random.Generator) -> Floats:
    return 4 * rng.random() ** 3 * slow_drift(rng, len(_KNOT_TIMES_S), rng.uniform(40, 300))


def _restless_noise(rng: np.random.Generator, count: int) -> Floats:
    """Bands of noise that swell and fall, like flow noise, rain and a ship's striations."""
    total, frequencies_hz = np.zeros(count), fft.rfftfreq(count, 1 / _RATE_HZ)
    for _ in range(rng.integers(1, 4)):
        offsets = (frequencies_hz - max(0, rng.uniform(-40, 140))) / rng.uniform(5, 40)
        band = fft.irfft(fft.rfft(rng.normal(size=count)) / (1 + offsets**4), count)
        swell = slow_drift(rng, count, _RATE_HZ * 0.5 * 80 ** rng.random())
        total += band * np.exp(rng.uniform(-1, 1) + rng.uniform(0, 1.2) * swell)
    return total
