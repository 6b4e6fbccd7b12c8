"""The paper's figures 8 and 11: how a method fares against MSNR and alpha, with and without
suppression."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from halocline.array_types import Floats
from halocline.charts import Chart, Curve
from halocline.lofar.detection.detector import detect_recording
from halocline.lofar.detection.evaluation.metrics import score_against_truth
from halocline.lofar.detection.frontend.suppressors import SUPPRESSORS
from halocline.lofar.detection.settings import METHODS, DetectionSettings
from halocline.lofar.detection.tile import TILE_STEPS
from halocline.lofar.simulation.simulator import SceneSettings, simulate
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent
from halocline.roc import roc_curve
from halocline.settings import Settings, setting

_Z = 1.96  # intervals are 95 %


@dataclass(frozen=True, kw_only=True)
class SweepSettings(Settings):
    method: str = setting(
        "tracker",
        help="The method to sweep.",
        choices=METHODS,
    )
    suppression: str = setting(
        "ainp",
        help="The suppression that is compared with none.",
        choices={name: each for name, each in SUPPRESSORS.items() if each.fit},
    )
    trials: int = setting(10, help="Scenes behind each point.", low=2, high=10_000)
    msnr_range_db: tuple[float, float] = setting(
        (-26.0, -22.0), help="Lowest and highest MSNR.", low=-60, high=20, label="MSNR range"
    )
    msnr_points: int = setting(3, help="How many MSNRs.", low=2, high=41, label="MSNR points")
    alpha_range: tuple[float, float] = setting(
        (1.3, 1.9), help="Lowest and highest alpha.", low=1, high=2
    )
    alpha_points: int = setting(3, help="How many alphas.", low=1, high=11)
    wander_hz: float = setting(
        1.0, help="How far the highest line strays in a second (RMS).", low=0, high=10
    )
    false_alarm: float = setting(
        0.01, help="The rate that sets the threshold.", low=1e-6, high=0.5, label="False-alarm rate"
    )
    seed: int = setting(0, help="Another seed gives other scenes.", low=0, advanced=True)


def sweep(settings: SweepSettings, progress: Progress = silent) -> list[Chart]:
    """Detection rate, mIoU and LLA against MSNR, and ROC curves at the middle MSNR.

    Each scene is one of the paper's: 128 s with one to five fluctuating harmonics below 100 Hz.
    """
    msnrs_db = sorted(np.linspace(*settings.msnr_range_db, settings.msnr_points).tolist())
    alphas = sorted(np.linspace(*settings.alpha_range, settings.alpha_points).tolist())
    cases = list(product((settings.suppression, "off"), alphas))
    jobs = list(product(cases, [*msnrs_db, None], range(settings.trials)))
    results = []
    for result in map_blocks(lambda job: _trial(settings, *job[0], *job[1:]), jobs):
        results.append(result)
        progress(len(results) / len(jobs))
    # Each is [case, MSNR and then noise alone, trial].
    scores, found, overlaps, accuracies = np.reshape(
        np.transpose(results), (4, len(cases), -1, settings.trials)
    )
    names = [f"α {alpha:.3g}, {SUPPRESSORS[name].label}" for name, alpha in cases]

    def chart(label: str, values: Floats, spread: Callable[[Floats], Floats]) -> Chart:
        curves = []
        for name, trials in zip(names, values[:, :-1], strict=True):
            low, high = spread(trials).clip(0, 1).tolist()
            means = trials.mean(axis=1).tolist()
            curves.append(Curve(name=name, x=msnrs_db, y=means, interval=(low, high)))
        return Chart(title=label, x_label="MSNR (dB)", y_label=label, curves=curves)

    middle = len(msnrs_db) // 2
    rocs = [roc_curve(case[middle], case[-1]) for case in scores]
    return [
        chart("Detection rate", found, _wilson_interval),
        chart("mIoU", overlaps, _normal_interval),
        chart("LLA", accuracies, _normal_interval),
        Chart(
            title=f"ROC at {msnrs_db[middle]:.3g} dB",
            x_label="False-alarm rate",
            y_label="Detection rate",
            curves=[
                Curve(name=name, x=x.tolist(), y=y.tolist())
                for name, (x, y) in zip(names, rocs, strict=True)
            ],
        ),
    ]


def _trial(
    settings: SweepSettings, suppression: str, alpha: float, msnr_db: float | None, trial: int
) -> tuple[float, float, float, float]:
    scene = SceneSettings(
        scene="noise" if msnr_db is None else "harmonics",
        lines=1 + trial % 5,
        msnr_db=msnr_db or 0.0,
        first_line_db=0.0,
        alpha=alpha,
        wander_hz=settings.wander_hz,
        duration_s=TILE_STEPS,
        seed=2 * (settings.seed * 10_000 + trial) + (msnr_db is None),
    )
    search = DetectionSettings(
        method=settings.method,
        suppression=suppression,
        false_alarm=settings.false_alarm,
        band_hz=(0, TILE_STEPS - 1),
    )
    recording = simulate(scene)
    detection = detect_recording(recording, search)
    score = score_against_truth(detection, recording.truth)
    return detection.score, detection.present, score.mean_iou, score.line_location_accuracy


def _normal_interval(trials: Floats) -> Floats:
    error = _Z * trials.std(axis=1, ddof=1) / np.sqrt(trials.shape[1])
    return trials.mean(axis=1) + np.stack([-error, error])


def _wilson_interval(trials: Floats) -> Floats:
    """Unlike the normal one, it stays honest at rates of 0 and 1."""
    count, rate = trials.shape[1], trials.mean(axis=1)
    error = _Z * np.sqrt(count * rate * (1 - rate) + _Z**2 / 4)
    return (count * rate + _Z**2 / 2 + np.stack([-error, error])) / (count + _Z**2)
