"""The paper's figure 8: AUC and bit errors of every method against turbidity."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from string import ascii_letters

import numpy as np

from halocline.charts import Chart, Curve
from halocline.errors import InputError
from halocline.io.recordings import LazyArray
from halocline.optics.cameras.rig import Rig
from halocline.optics.evaluation.metrics import BitScore, score_bits
from halocline.optics.receiver import METHODS, decode
from halocline.optics.simulation import LinkScene, simulate
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent
from halocline.roc import area_under_roc
from halocline.settings import Settings, setting

RESAMPLES = 400
TURBIDITY_LABEL = "Beer's coefficient (/mm)"
Trial = Mapping[str, BitScore]  # By the name of its curve.


@dataclass(frozen=True, kw_only=True)
class TurbiditySweep(Settings):
    turbidities_per_mm: tuple[float, ...] = setting(
        (0.0047, 0.0114, 0.0182, 0.025, 0.0318, 0.04),
        help="The Beer's coefficients to try.",
        low=0.0,
        high=0.1,
    )
    trials: int = setting(6, help="Messages of 32 bits at each turbidity.", low=2, high=1000)
    methods: tuple[str, ...] = setting(tuple(METHODS), help="What to compare.", choices=METHODS)
    views: tuple[str, ...] = setting(
        ("array", "centre"), help="The cameras that each method gets.", choices=("array", "centre")
    )
    field_effects: bool = setting(False, help="Leave the tank: see the simulator's setting.")
    seed: int = setting(0, help="Each seed is another set of scenes.", low=0, advanced=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.turbidities_per_mm and self.methods and self.views):
            raise InputError("Choose at least one turbidity, one method and one set of views.")


def sweep_turbidity(settings: TurbiditySweep, progress: Progress = silent) -> list[Chart]:
    levels = sorted(set(settings.turbidities_per_mm))
    cases = list(product(levels, range(settings.trials)))
    trials: dict[float, list[Trial]] = {level: [] for level in levels}
    done = 0

    def run(case: tuple[float, int]) -> Trial:
        return simulated_trial(settings, *case, lambda _: progress(done / len(cases)))

    for (level, _), trial in zip(cases, map_blocks(run, cases), strict=True):
        trials[level].append(trial)
        done += 1
    return comparison_charts(trials)


def simulated_trial(
    settings: TurbiditySweep, turbidity_per_mm: float, number: int, progress: Progress = silent
) -> Trial:
    rng = np.random.default_rng([settings.seed, number, round(1e6 * turbidity_per_mm)])
    scene = LinkScene(
        message="".join(rng.choice(list(ascii_letters), 4)),
        turbidity_per_mm=turbidity_per_mm,
        field_effects=settings.field_effects,
        source_depth_mm=rng.uniform(1100, 1500),
        lamp_brightness=1,
        width_px=160,
        seed=int(rng.integers(1 << 30)),
    )
    made = simulate(scene)
    bits = made.truth["bits"].tolist()
    return compare_methods(made.frames[:], Rig.of(made.setup), bits, settings, progress)


def compare_methods(
    frames: LazyArray,
    rig: Rig,
    bits: Sequence[int],
    settings: TurbiditySweep,
    progress: Progress = silent,
) -> Trial:
    """Score each method on a recording of one message whose length is known."""
    clock = None if settings.field_effects else 1
    read = partial(
        decode, frames, rig, progress=progress, message_bits=len(bits), frames_per_chip=clock
    )
    return {
        f"{method}, {views}": score_bits(read(method=method, views=views).messages[:1], bits)
        for views, method in product(settings.views, settings.methods)
    }


def comparison_charts(trials: Mapping[float, Sequence[Trial]]) -> list[Chart]:
    """Bits are pooled, and 95 % intervals come from resampling whole messages.

    A message that was not found is a guess: AUC 0.5, and half of its bits wrong.
    """
    rng = np.random.default_rng(0)
    measures = {"AUC": _pooled_auc, "Bit errors (%)": _error_percent}
    curves: dict[str, list[Curve]] = {label: [] for label in measures}
    for name, (label, measure) in product(next(iter(trials.values()))[0], measures.items()):
        points = []
        for group in trials.values():
            scores = [trial[name] for trial in group]
            draws = rng.integers(len(scores), size=(RESAMPLES, len(scores)))
            resampled = [measure([scores[index] for index in draw]) for draw in draws]
            points.append((measure(scores), *np.percentile(resampled, (2.5, 97.5))))
        middle, low, high = np.transpose(points).tolist()
        curves[label].append(Curve(name=name, x=list(trials), y=middle, interval=(low, high)))
    return [
        Chart(title=title, x_label=TURBIDITY_LABEL, y_label=label, curves=curves[label])
        for title, label in zip(("Area under the ROC curve", "Bit errors"), measures, strict=True)
    ]


def _pooled_auc(scores: Sequence[BitScore]) -> float:
    sent, soft = zip(*((score.sent, score.scores) for score in scores), strict=True)
    ones, pooled = np.concatenate(sent).astype(bool), np.concatenate(soft)
    return area_under_roc(pooled[ones], pooled[~ones])


def _error_percent(scores: Iterable[BitScore]) -> float:
    return 100 * float(np.mean([score.error_rate for score in scores]))
