"""The receiver, told only what its user would know, on rigs as people build them."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from figures import Figure, Run, halocline
from scenes import rig_scenes
from scenes.rig_scenes import PREAMBLE, Made, Scene

_FAINT = {"spot": 0.02, "halo": 0.004}
_LOOSE = {
    "offset_px": 20,
    "rotation_deg": 2,
    "start_frames": 15,
    "start_fraction": True,
    "gain_spread": 0.3,
}
_AT_SEA = _LOOSE | {"shake_px": 2, "speed_px": 0.2, "snow": 30, "bubbles": 3, "scintillation": 0.2}
_AT_SEA |= {"auto_exposure": 0.1, "gamma": 2.2, "rolling_shutter": 0.7, "mains": 0.1, "crf": 20}
_BACKDROP = ("--backdrop-mm", rig_scenes.SEABED_MM)
_BEACON = ("--preamble", PREAMBLE, "--checksum", "crc-16", "--message-bits", 8)
# name: the scene, the options, and the share of messages that must be exactly right
CASES: dict[str, tuple[dict[str, Any], tuple[object, ...], float]] = {
    "steady and faint": (_FAINT, (), 0.95),
    "shaking by 4 px": ({"shake_px": 4}, (), 0.9),
    "shaking by 2 px, faint": ({"shake_px": 2} | _FAINT, (), 0.8),
    "snow and bubbles, faint": ({"snow": 60, "bubbles": 8} | _FAINT, (), 0.8),
    "loose rig": (_LOOSE, (), 0.9),
    "loose rig, backdrop given": (_LOOSE | _FAINT, _BACKDROP, 0.9),
    "two transmitters": ({"second": 0.7}, (), 0.9),
    "beacon joined in mid-packet": ({"beacon": True, "bits": 8}, _BEACON, 0.9),
    "active-low driver": ({"active_low": True}, (), 0.9),
    "hidden for two bits": ({"blocked_bits": 2}, (), 0.9),
    "UART": (
        {"modulation": "uart", "bits": 64, "frames_per_chip": 3.1},
        ("--modulation", "uart"),
        0.9,
    ),
    "Manchester": (
        {"modulation": "manchester", "bits": 32},
        ("--modulation", "manchester", "--preamble", PREAMBLE),
        0.9,
    ),
    "Morse": ({"modulation": "morse", "frames_per_chip": 3.7}, ("--modulation", "morse"), 0.9),
    "all at once": (_AT_SEA, _BACKDROP, 0.8),
}


def figures(run: Run) -> Iterator[Figure]:
    misleading, wrong_depths = [], []
    for index, (name, (effects, options, target)) in enumerate(CASES.items()):
        delivered, depth_errors = [], []
        for seed in run.seeds(index, 10):
            scene = Scene(seed=seed, depth_mm=500 + seed * 37 % 300, **effects)
            made = rig_scenes.render(scene)
            messages = _decode(run, made, options)
            sent = [(made.bits, scene.depth_mm)] + [(made.second_bits, rig_scenes.OTHER_MM)] * bool(
                scene.second
            )
            for bits, depth_mm in sent:
                right = [m for m in messages if _matches(m, made, bits, scene.blocked_bits)]
                delivered.append(bool(right))
                stated = [abs(m["depth_mm"] / depth_mm - 1) for m in right[:1] if m["depth_mm"]]
                wrong_depths += [error > 0.1 for error in stated]
                depth_errors += stated or [np.inf]
            for message in messages:
                exact = any(_matches(message, made, bits, 0) for bits, _ in sent)
                misleading.append(not exact and message["overall_confidence"] >= 0.9)
        yield Figure(f"messages right, {name}", np.mean(delivered), target)
        if options == _BACKDROP:
            yield Figure(f"median depth error, {name}", np.median(depth_errors), at_most=0.03)
    yield Figure("messages wrong at 90 % confidence or more", np.mean(misleading), at_most=0.01)
    yield Figure("depths stated and over 10 % wrong", np.mean(wrong_depths), at_most=0.02)
    empty = (
        rig_scenes.render(Scene(seed=seed, spot=0, halo=0, **_AT_SEA)) for seed in run.seeds(20, 10)
    )
    yield Figure(
        "messages with no transmitter",
        sum(len(_decode(run, made, ())) for made in empty),
        at_most=0,
    )


def _matches(message: dict[str, Any], made: Made, bits: list[int], lost_bits: int) -> bool:
    if made.text:
        return message["text"] == made.text
    return (
        len(message["bits"]) == len(bits) and np.not_equal(message["bits"], bits).sum() <= lost_bits
    )


def _decode(run: Run, made: Made, options: tuple[object, ...]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "rig.h5"), Path(folder, "bits.json")
        with h5py.File(source, "w") as file:
            file["frames"] = made.frames
            file.attrs.update(rig_scenes.RIG)
        if not halocline(run, "decode", source, "-o", result, *options):
            return []
        return json.loads(result.read_text(encoding="utf-8"))["messages"]
