"""Take each stage of the line tracker away in turn: python ablate_lines.py [--share F] [STAGE...]

Every row is measured on the same scenes of the `ships` and `lines` accuracy suites. A stage whose
row is no worse than the first, and which no test needs, should be deleted.
"""

import argparse
import sys
import time
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from halocline.io import SoundRecording
from halocline.lofar.detection import DetectionSettings, detect_recording
from halocline.lofar.detection.tracker import plain

sys.path.insert(0, str(Path(__file__).with_name("accuracy")))
from scenes import ship_scenes, tonal_scenes
from suites.ships import _judge

# Each stage, and the value that takes it away.
STAGES = {
    "learned floor": ("floor.flattening._ROUGH", np.inf),
    "smooth floor": ("floor.flattening._ROUGH", -np.inf),
    "floor's margin": ("floor.flattening._WIDEST_MARGIN", 0.0),
    "bursts": ("floor.flattening._BURST_LEVEL", np.inf),
    "calls": ("floor.flattening._CALL_RISE", 1e12),
    "flow noise": ("floor.flattening._FLOW_RISE", 1.0),
    "masked frames": ("tracker.paths._MASKING", 1e12),
    "finer lattices": ("tracker.plain._GAITS", dict([next(iter(plain._GAITS.items()))])),
    "cuts at hops": ("tracker.lattice._HOP_BINS", np.inf),
    "cuts at leaps": ("tracker.lattice._LEAP_BINS", np.inf),
    "sequels": ("joining.sequels._guide", lambda *_: None),
    "silent harmonics": ("tracker.guided._FEWEST_MEMBERS", np.inf),
    "blurred harmonics": ("tracker.plain._IN_TUNE_CELLS", 0.0),
    "long fades": ("joining.linking._LONGEST_FADE_STEPS", 30),
}
_TONAL = (("wandering", -24), ("steady", -29), ("unrelated", -25), ("unrelated", -21))
_COLUMNS = ("false/h", "true", "heard", "pieces", "numbered", "found", "mIoU", "CPU s")


def _search(samples, top_hz):
    settings = DetectionSettings(band_hz=(0, top_hz))
    return detect_recording(SoundRecording.from_samples(samples, 1000), settings)


def _row(ships, tonals):
    tally, started = defaultdict(list), time.process_time()
    for made in ships:
        tracks = _search(made.samples, ship_scenes.BAND_HZ[1]).tracks
        if made.lines:
            _judge(made, {"tracks": [vars(track) for track in tracks]}, tally)
        else:
            tally["false/h"].append(len(tracks) * 3600 / ship_scenes.SECONDS)
    for made in tonals:
        found = _search(made.samples, tonal_scenes.BINS - 1)
        tally["found"].append(found.present)
        tally["mIoU"].append(tonal_scenes.mean_iou(found.probability > 0.3, made.mask))
    tally["CPU s"].append(time.process_time() - started)
    return "".join(f"{np.mean(tally[name]):9.3f}" for name in _COLUMNS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"of {', '.join(STAGES)}; by default, all")
    parser.add_argument("--share", type=float, default=1, help="1 takes about 15 minutes")
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    seeds = [range(1000 * asked.seed, 1000 * asked.seed + round(n * asked.share)) for n in (6, 40)]
    kinds = ("echoes", "striations", "calls", "traffic")
    ships = [ship_scenes.make(kind, seed) for kind in kinds for seed in seeds[0]]
    ships += [ship_scenes.make("traffic", seed + 500) for seed in seeds[0]]
    tonals = [tonal_scenes.make(*scene, seed) for scene in _TONAL for seed in seeds[1]]
    print(f"{'Without':<18}" + "".join(f"{name:>9}" for name in _COLUMNS))
    for stage in ("nothing", *(asked.stages or STAGES)):
        name, value = STAGES.get(stage, ("", None))
        with patch(f"halocline.lofar.detection.{name}", value) if name else nullcontext():
            print(f"{stage:<18}{_row(ships, tonals)}", flush=True)


if __name__ == "__main__":
    main()
