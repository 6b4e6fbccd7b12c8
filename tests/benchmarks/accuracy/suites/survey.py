"""Nine pings through two turns in a waveguide: the map, the shoals and their fish."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from figures import Figure, Run
from scenes import sea_scenes
from scenes.sea_scenes import Floats, Places
from suites.imaging_runs import findings, mapped, places_of


def figures(run: Run) -> Iterator[Figure]:
    tally, options = defaultdict(list), ("--pings-averaged", 9)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "survey.h5")
        for seed in run.seeds(0, 6):
            truth = sea_scenes.survey(source, seed)
            fish = ("--target-strength-db", sea_scenes.FISH_STRENGTH_DB)
            found, said = (
                mapped(run, source, "scattering_strength", *options),
                findings(run, source, *options, *fish),
            )
            if found is None or said is None:
                break
            _judge_survey(truth, *found, said, tally)

    def typical(name: str, missing: float, average=np.mean) -> float:
        return average(tally[name] or [missing])

    yield Figure("seabed's scattering strength, error dB", typical("seabed", np.inf), at_most=0.7)
    yield Figure(
        "brightest empty 500 m, dB over the seabed", typical("ghost", np.inf, np.median), at_most=4
    )
    yield Figure("shoals listed", typical("shoal", 0), 0.9)
    yield Figure(
        "median error of their number of fish", typical("fish", np.inf, np.median), at_most=0.15
    )
    yield Figure("point targets listed within 150 m", typical("target", 0), 0.85)
    yield Figure("false shoals and contacts in a survey", typical("false", np.inf), at_most=0.5)


def _judge_survey(
    truth: sea_scenes.Truth, places: Places, level: Floats, said: dict[str, Any], tally
) -> None:
    features = [(centre, radius_m) for centre, radius_m, _ in truth.shoals] + [
        (t, 0) for t in truth.targets
    ]
    empty = (abs(places) > 2000) & (abs(places) < 5000)
    for centre, radius_m in features:
        empty &= abs(places - centre) > radius_m + 400
    _, block = np.unique(
        np.floor(places.real / 500)[empty] + 1e3 * np.floor(places.imag / 500)[empty],
        return_inverse=True,
    )
    pixels, sums = np.bincount(block), np.bincount(block, 10 ** (level[empty] / 10))
    blocks_db = 10 * np.log10((sums / pixels)[pixels > pixels.max() / 2] + 1e-30) - truth.seabed_db
    tally["seabed"].append(abs(np.median(blocks_db)))
    tally["ghost"].append(blocks_db.max())

    shoals, contacts = places_of(said["shoals"]), places_of(said["contacts"])
    for centre, radius_m, fish in truth.shoals:
        counted = [
            s["fish"]
            for s, at in zip(said["shoals"], shoals, strict=True)
            if abs(at - centre) < radius_m
        ]
        tally["shoal"].append(bool(counted))
        tally["fish"].append(abs(sum(counted) / fish - 1))
    tally["target"].extend((abs(contacts[:, None] - truth.targets) < 150).any(axis=0))
    listed = [at for at in [*shoals, *contacts] if 2000 < abs(at) < 6000]
    tally["false"].append(sum(all(abs(at - c) > r + 300 for c, r in features) for at in listed))
