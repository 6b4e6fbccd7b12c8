"""Weak lines in impulsive noise, under the paper's conditions."""

from collections.abc import Iterator

import numpy as np
from figures import Figure, Run, fastest
from scenes import tonal_scenes

from halocline import lofar


def figures(run: Run) -> Iterator[Figure]:
    def detect(samples: tonal_scenes.Floats):
        grid = {"band_hz": (0, tonal_scenes.BINS - 1), "resolution_hz": 1, "time_step_s": 1}
        return lofar.detect(samples, tonal_scenes.RATE_HZ, false_alarm=0.01, **grid, **run.method)

    def trials(suite: str, msnr_db: float | None, seeds: range, coloured: bool):
        for seed in seeds:
            made = tonal_scenes.make(suite, msnr_db, seed)
            samples = tonal_scenes.as_recorded(made.samples, seed) if coloured else made.samples
            yield detect(samples), made.mask

    targets = {  # (suite, MSNR): detection rate at 1 % false alarms, mIoU
        False: {
            ("wandering", -24): (0.82, 0.70),
            ("wandering", -26): (0.54, 0.61),
            ("steady", -29): (0.88, 0.92),
            ("steady", -32): (0.62, 0.80),
            ("unrelated", -25): (0.90, 0.75),
            ("unrelated", -28): (0.50, 0.62),
        },
        True: {("wandering", -24): (0.75, 0.67), ("steady", -29): (0.85, 0.88)},
    }
    for coloured, rows in targets.items():
        label, seeds = ", as recorded" * coloured, run.seeds(0, 1000)
        noise = [(f.score, f.present) for f, _ in trials("steady", None, seeds, coloured)]
        noise_scores, alarms = np.array(noise, float).T
        yield Figure(f"false alarms when 1 % is asked{label}", alarms.mean(), at_most=0.02)
        for index, ((suite, msnr_db), (rate, iou)) in enumerate(rows.items(), 1):
            scores, ious, shown = [], [], []
            for found, mask in trials(suite, msnr_db, run.seeds(index, 400), coloured):
                cuts = (0.15, 0.25, 0.35, 0.5, 0.7, 0.8, 0.87, 0.92, 0.95, 0.97)
                scores.append(found.score)
                shown.append(found.present and len(found.tracks) > 0)
                ious.append([tonal_scenes.mean_iou(found.probability > c, mask) for c in cuts])
            name = f"{suite} {msnr_db} dB{label}"
            found_rate = tonal_scenes.detection_rate(np.array(scores), noise_scores, 0.01)
            yield Figure(f"detection rate, {name}", found_rate, rate)
            yield Figure(f"shown as tracks, {name}", np.mean(shown), round(rate - 0.08, 2))
            yield Figure(f"mIoU, {name}", np.mean(ious, axis=0).max(), iou)
    fresh = (tonal_scenes.make("wandering", -24, seed).samples for seed in run.seeds(9, 1000)[:6])
    yield Figure("times real time", tonal_scenes.SECONDS / fastest(detect, fresh), 400)
