"""A raw ping through `halocline image`: where its targets land on the map, and how sharp."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from figures import Figure, Run
from scenes import ping_scene


def figures(run: Run) -> Iterator[Figure]:
    misses: dict[str, list[float]] = {"cbf": [], "deconvolved": []}
    areas: dict[str, list[float]] = {"cbf": [], "deconvolved": []}
    options = [f"--method={name}" for name in run.method.values()]
    for seed in run.seeds(0, 3):
        with tempfile.TemporaryDirectory() as folder:
            source, result = Path(folder, "ping.h5"), Path(folder, "image.h5")
            targets = ping_scene.write(source, seed)
            program = Path(sys.executable).with_name("halocline")
            command = [program, "image", source, "-o", result, "--pixel-m", "8", *options]
            subprocess.run(command, check=True)
            with h5py.File(result) as file:
                east, north = np.meshgrid(file["map/east_m"][:], file["map/north_m"][:])
                for name, found in misses.items():
                    level = np.nan_to_num(file["map"][name][:], nan=-np.inf)
                    for x, y in targets:
                        near = np.where(np.hypot(east - x, north - y) < 500, level, -np.inf)
                        top = near >= near.max() - 6
                        found.append(np.hypot(east[top].mean() - x, north[top].mean() - y))
                        areas[name].append(top.sum())
    for name, found in misses.items():
        yield Figure(f"worst target position error m, {name}", max(found), at_most=50)
    ratio = np.median(np.divide(areas["deconvolved"], areas["cbf"]))
    yield Figure("target area within 6 dB, deconvolved over CBF", ratio, at_most=0.5)
