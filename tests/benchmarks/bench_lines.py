"""Line detection: each method on the paper's scene and on long fast recordings."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec

import numpy as np
from harness import Race, benchmark


def _race(method, duration_s, rate_hz, band_hz, **scene):
    from halocline.lofar.detection import DetectionSettings, detect_recording
    from halocline.lofar.simulation.simulator import SceneSettings, simulate

    scene = SceneSettings(duration_s=duration_s, sample_rate_hz=rate_hz, **scene)
    recording, settings = simulate(scene), DetectionSettings(method=method, band_hz=band_hz)
    return Race(
        lambda: detect_recording(recording, settings),
        remark=lambda seconds, _: f"{duration_s / seconds:.0f} times real time",
    )


for _method in ("tracker", "drnet", "hmm"):
    benchmark(f"Lines, {_method}, 128 s at 1 kHz")(
        lambda folder, method=_method: _race(method, 128, 1000, (0, 127))
    )
benchmark("Lines, tracker, 1 h at 1 kHz")(lambda folder: _race("tracker", 3600, 1000, None))
benchmark("Lines, tracker, 10 min of passing ships at 8 kHz")(
    lambda folder: _race("tracker", 600, 8000, None, scene="passage", vessels=2, alpha=2)
)
benchmark("Lines, tracker, 10 min of quiet sound at 48 kHz")(
    lambda folder: _race("tracker", 600, 48_000, None, scene="noise", alpha=2)
)
benchmark("Lines, tracker, 10 min of impulsive sound at 48 kHz")(
    lambda folder: _race("tracker", 600, 48_000, None, recorder=True)
)


def _soap():
    """soapcw's compiled core, without the many libraries that its package loads."""
    if (spec := find_spec("soapcw")) is None:
        raise ImportError("soapcw is not installed")
    sys.modules.setdefault("soapcw", module_from_spec(spec))
    return import_module("soapcw.soap")


def _viterbi_race(frames, states):
    from halocline.lofar.detection.tracker.loops import viterbi

    power = np.random.default_rng(0).exponential(size=(frames, states))
    single, costs = power.astype(np.float32), np.array([0, 0.5], np.float32)
    moves = np.array([-0.5, 0, -0.5])
    return Race(
        lambda: viterbi(single, costs, 1e9),
        {"soapcw": lambda: _soap().single_detector(moves, power, make_vitmap=False).vit_track},
    )


benchmark("Viterbi path, 256 x 256 cells")(lambda folder: _viterbi_race(256, 256))
benchmark("Viterbi path, 7200 x 2000 cells")(lambda folder: _viterbi_race(7200, 2000))
