"""Fit the law of a method's scores on noise: python calibrate_lines.py tracker|hmm [--check]

Run it after any change to the method, the floor or the front end. It writes the law into the
shipped file. With --check it writes nothing, and counts the false alarms in other noise.
"""

import argparse
import json

import numpy as np

from halocline.lofar.detection import METHODS, DetectionSettings
from halocline.lofar.detection.frontend.tiling import FrontEnd
from halocline.lofar.detection.thresholds import LAWS_PATH, NoiseLaw, fitted_law
from halocline.lofar.simulation.simulator import SceneSettings, simulate


def noise_scores(method, seeds):
    """Alpha runs from 1.3 to 2, and every second tile has passed through a recorder."""
    find, _ = METHODS[method].prepare(None)
    settings = DetectionSettings(method=method, band_hz=(0, 127))
    for seed in seeds:
        alpha = np.random.default_rng(seed).uniform(1.3, 2)
        scene = SceneSettings(
            scene="noise", alpha=alpha, duration_s=128, recorder=seed % 2 == 1, seed=seed
        )
        front = FrontEnd(simulate(scene), settings)
        (tile,), _, _ = front.tiles(front.stretches()[0])
        yield find(tile).score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=("tracker", "hmm"))
    parser.add_argument("--tiles", type=int, default=2000)
    parser.add_argument("--check", action="store_true")
    asked = parser.parse_args()
    first = 10**9 * asked.check
    scores = list(noise_scores(asked.method, range(first, first + asked.tiles)))
    law = fitted_law(asked.method) if asked.check else NoiseLaw.fit(scores)
    if not asked.check:
        laws = json.loads(LAWS_PATH.read_text(encoding="utf-8"))
        laws[asked.method] = {name: round(value, 3) for name, value in law.values().items()}
        LAWS_PATH.write_text(json.dumps(laws, indent=2) + "\n", encoding="utf-8")
    print(law, "\nhighest scores:", np.sort(scores)[-8:].round(1))
    rarities = np.array([law.rarity(score) for score in scores])
    for rate in (0.1, 0.01, 0.001):
        alarms = np.count_nonzero(rarities > -np.log(rate))
        print(f"At {rate:g}: {alarms} false alarms, where {rate * len(scores):g} are expected")


if __name__ == "__main__":
    main()
