"""Fit the law of a method's scores on noise: python calibrate_lines.py tracker|hmm [TILES]

Put what it prints in that method's `_NOISE_LAW` after any change to the method or the front end.
"""

import sys

import numpy as np

from halocline.lofar.detection import METHODS, DetectionSettings
from halocline.lofar.detection.frontend.tiling import FrontEnd
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.simulation.simulator import SceneSettings, simulate


def noise_scores(method, tiles):
    """Alpha runs from 1.3 to 2, and every second tile has passed through a recorder."""
    find, _ = METHODS[method].prepare(None)
    settings = DetectionSettings(method=method, band_hz=(0, 127))
    for seed, alpha in enumerate(np.random.default_rng(0).uniform(1.3, 2, tiles)):
        scene = SceneSettings(
            scene="noise", alpha=alpha, duration_s=128, recorder=seed % 2 == 1, seed=seed
        )
        front = FrontEnd(simulate(scene), settings)
        (tile,), _, _ = front.tiles(front.stretches()[0])
        yield find(tile).score


if __name__ == "__main__":
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 2000
    print(NoiseLaw.fit(list(noise_scores(sys.argv[1], count))))
