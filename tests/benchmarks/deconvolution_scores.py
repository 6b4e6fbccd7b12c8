"""The tables of docs/methods/deconvolution.md: python tests/benchmarks/deconvolution_scores.py"""

import math

import numpy as np
import torch

from halocline.oawrs import deconvolution as dc
from halocline.oawrs.deconvolution.networks.random_scenes import SceneMaker, speckled
from halocline.oawrs.deconvolution.pattern import blur, lag_window

CELLS, SCENES, PRESET_SCENES = 640, 300, 100
SINES, WINDOW = dc.even_sines(CELLS), lag_window(np.ones(32))
PUBLISHED = dict(zip(dc.PRESETS, (129, 7.0, 19.5, 9.3, 33, 5.9), strict=True))
RIVALS = ("richardson-lucy", "am-dcv", "unet", "unrolled")
rng = np.random.default_rng(1)


def record(fields, looks, elements=32, spacing=0.5):
    """Snapshots through channel errors of 0.5 dB and 3 degrees, new for each row."""
    waves = rng.normal(size=(len(fields), looks, CELLS, 2)) @ [1, 1j]
    steering = np.exp(2j * np.pi * spacing * np.outer(SINES, range(elements)))
    error = rng.normal(size=(len(fields), 1, elements, 2)) @ [0.5 / 8.686, 1j * np.radians(3)]
    return (waves * np.sqrt(fields[:, None] * spacing / CELLS)) @ steering * np.exp(error)


def show(*cells):
    print(
        "|", " | ".join(c if isinstance(c, str) else f"{float(f'{c:.3g}'):g}" for c in cells), "|"
    )


def compare(name, truth, image=None, snapshots=None, published="", spacing=0.5):
    looks, elements = (math.inf, 32) if snapshots is None else snapshots.shape[1:]
    array, gains = {"spacing_wavelengths": spacing}, []
    if image is None:
        image = dc.deconvolve_snapshots(snapshots, cells=CELLS, method="cbf", **array)
    for method in RIVALS:
        if dc.refusal(method, elements=elements, **array):
            gains.append("refused")
            continue
        found = dc.deconvolve(image, elements=elements, looks=looks, method=method, **array)
        gains.append(dc.gain_over_cbf(found, image, truth))
    if snapshots is not None:
        found = dc.deconvolve_snapshots(snapshots, cells=CELLS, **array)
        gains.append(dc.gain_over_cbf(found, image, truth))
    show(name, published, *gains)


def all_methods():
    show("Scenes", "Published", *RIVALS, "unrolled, from elements")
    for name, published in PUBLISHED.items():
        offsets_deg = rng.uniform(-2, 2, PRESET_SCENES)
        truth = np.array([dc.preset_field(name, SINES, offset_deg=d) for d in offsets_deg])
        compare(name, truth, blur(truth, WINDOW), published=published)
    fields = SceneMaker(SCENES, CELLS, torch.device("cpu")).paper_fields().roll(CELLS // 2, 1)
    truth = fields.numpy()
    compare("random, exact", truth, blur(speckled(fields).numpy(), WINDOW))
    for elements, looks in ((32, 1), (32, 10), (32, 50), (16, 10), (96, 10)):
        snapshots = record(truth, looks, elements)
        compare(f"{elements} elements, {looks} looks", truth, snapshots=snapshots)
    snapshots = record(truth, 10, spacing=0.3)
    compare("spacing 0.3, 10 looks", truth, snapshots=snapshots, spacing=0.3)


def db(intensity):
    return 10 * np.log10(intensity)


def weak_features():
    """A band that lasts 100 ranges, at ten looks: its level over the floor, as imaged."""
    show("Width", "True dB", "cbf", "row by row", "with neighbours")
    for width_deg, level_db in ((2, 3), (2, 6), (8, 1.5), (8, 3)):
        inside = np.abs(np.degrees(np.arcsin(SINES)) - 20) < width_deg / 2
        snapshots = record(np.tile(10 ** (inside * level_db / 10), (100, 1)), 10)
        images = [
            dc.deconvolve_snapshots(snapshots, cells=CELLS, **how)
            for how in ({"method": "cbf"}, {}, {"neighbour_gap": 1})
        ]
        levels = (db(i[:, inside]).mean() - db(i[:, np.abs(SINES) > 0.6]).mean() for i in images)
        show(width_deg, level_db, *(round(level, 1) for level in levels))


def strong_targets():
    """Medians over 100 rows at ten looks, in dB."""
    show("Point over floor", "Its energy error", "Floor error", "Highest ghost over floor")
    for snr_db in (20, 30, 40, 50, 60):
        truth, near = np.ones((100, CELLS)), np.abs(np.arange(CELLS) - 400) < 20
        truth[:, 400] += 10 ** (snr_db / 10) * CELLS / 32
        found = dc.deconvolve_snapshots(record(truth, 10), cells=CELLS)
        energy = found[:, near].sum(1) / truth[:, near].sum(1)
        figures = (energy, found[:, ~near], found[:, ~near].max(1))
        show(snr_db, *(round(np.median(db(figure)), 1) for figure in figures))


if __name__ == "__main__":
    torch.manual_seed(1)
    for table in (all_methods, weak_features, strong_targets):
        table()
        print()
