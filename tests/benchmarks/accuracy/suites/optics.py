"""Messages through turbid water on a steady rig, under the paper's conditions."""

import time
from collections.abc import Iterator
from dataclasses import asdict

import cv2
import numpy as np
from figures import Figure, Run, fastest
from scenes import optical_link

from halocline import optics


def figures(run: Run) -> Iterator[Figure]:
    def decode(made: optical_link.Recording, condition: str, message_bits: int):
        rig, locked = optics.Rig(**asdict(made.geometry)), 1 if condition == "tank" else None
        return optics.decode(
            made.frames, rig, message_bits=message_bits, frames_per_chip=locked, **run.method
        )

    targets = [("tank", level, 0.98, 0.002) for level in (0.0047, 0.0114, 0.0318)]
    targets += [("tank", 0.036, 0.9, 0.02)]
    targets += [("field", level, 0.9, 0.02) for level in (0.0047, 0.0114)]
    for index, (condition, level, delivered, error_rate) in enumerate(targets):
        errors, depths, seeds = [], [], run.seeds(index, 50 if condition == "tank" else 12)
        for seed in seeds:
            made = optical_link.make(condition, level, seed)
            found = decode(made, condition, 32)
            if found.present and len(found.bits) == 32:
                errors.append(np.mean(np.array(found.bits) != made.truth.bits))
                depths.append(abs(found.depth_mm / made.truth.depth_mm - 1))
        name = f"{condition} {level}/mm"
        yield Figure(f"messages delivered, {name}", len(errors) / len(seeds), delivered)
        yield Figure(f"their bit error rate, {name}", np.mean(errors or [1]), at_most=error_rate)
        if index == 0:
            yield Figure(f"median depth error, {name}", np.median(depths or [1]), at_most=0.02)
    empty = (optical_link.make("empty", 0.0114, seed) for seed in run.seeds(9, 12))
    invented = np.mean([decode(made, "field", 32).present for made in empty])
    yield Figure("messages found with no transmitter", invented, at_most=0.01)

    made = optical_link.make("tank", 0.0114, run.seed, n_bits=8, size=(1600, 1200))
    start = time.perf_counter()
    right = list(decode(made, "tank", 8).bits) == made.truth.bits
    rate = len(made.frames) / (time.perf_counter() - start)
    yield Figure("9 x 1600 x 1200 frames rightly decoded a second", right * rate, 100)
    views, disparity = made.frames[len(made.frames) // 2], 273.4
    fast = optics.refocus(views, disparity)
    inner = (slice(300, -300),) * 2
    difference = np.abs(fast - _warp_and_average(views, disparity))[inner].max()
    yield Figure("refocus against warpAffine, grey levels", difference, at_most=1.5)
    peer = fastest(lambda new: _warp_and_average(new, disparity), made.frames[:20])
    ours = fastest(lambda new: optics.refocus(new, disparity), made.frames[20:40])
    yield Figure("refocus, speed over nine warpAffine calls", peer / ours, 2)


def _warp_and_average(views: np.ndarray, disparity_px: float) -> np.ndarray:
    total = np.zeros(views.shape[2:], np.float32)
    for row, col in np.ndindex(3, 3):
        shift = np.array([[1, 0, (col - 1) * disparity_px], [0, 1, (row - 1) * disparity_px]])
        cv2.accumulate(cv2.warpAffine(views[row, col], shift, total.shape[::-1]), total)
    return total / 9
