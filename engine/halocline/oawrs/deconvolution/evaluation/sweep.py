"""The paper's figures 10 and 11: how well each method images one point on a flat floor."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from halocline.array_types import Float64s
from halocline.charts import Chart, Curve
from halocline.errors import InputError
from halocline.oawrs.deconvolution.evaluation.metrics import nmse, peak_position, width_3db
from halocline.oawrs.deconvolution.grids import BearingGrid, even_sines
from halocline.oawrs.deconvolution.jobs import deconvolve, deconvolve_snapshots
from halocline.oawrs.deconvolution.methods import METHODS, refusal
from halocline.oawrs.deconvolution.pattern import (
    FEWEST_ELEMENTS,
    MOST_ELEMENTS,
    lag_window,
    phase_cells,
)
from halocline.progress import Progress, portion, silent
from halocline.settings import Settings, setting

_AXES = {
    "snr": ("SNR (dB)", (5, 10, 15, 20, 25, 30, 35)),
    "elements": ("Elements", (16, 24, 32, 48, 64, 80, 96)),
    "angle": ("Bearing (°)", (0, 10, 20, 30, 40, 50, 60, 70, 80)),
}
_SCORES = (("Bearing error", "RMS error (°)"), ("NMSE", "NMSE"), ("3 dB width", "Width (°)"))
_JITTER_DEG = 1.0  # so that the point falls anywhere within a cell
_FEWEST_CELLS = 640


@dataclass(frozen=True, kw_only=True)
class SweepSettings(Settings):
    against: str = setting(
        "snr",
        help="What varies.",
        choices={
            "snr": "The point's level (the paper's figure 10 a-c).",
            "elements": "The size of the array (figure 10 d-f).",
            "angle": "The point's bearing (figure 11).",
        },
    )
    methods: tuple[str, ...] = setting(
        tuple(METHODS),
        help="The methods to compare. Each is left out where it cannot serve the array.",
        choices=METHODS,
    )
    snr_db: float = setting(
        20.0, help="The point's peak over the floor in the CBF image.", low=1, high=50, label="SNR"
    )
    elements: int = setting(
        32, help="At half a wavelength.", low=FEWEST_ELEMENTS, high=MOST_ELEMENTS
    )
    bearings_deg: tuple[int, ...] = setting(
        (0, 65), help="Each bearing gets its own charts.", low=-85, high=85
    )
    looks: int | None = setting(
        None,
        help="Looks that the array records. Without, the image is an exact convolution, as in the "
        "paper.",
        low=1,
        high=1000,
        unset="exact",
    )
    trials: int = setting(24, help="Scenes for each plotted point.", low=1, high=2000)
    seed: int = setting(0, help="Seed of the scenes.", low=0, advanced=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.methods and self.bearings_deg):
            raise InputError("A sweep needs at least one method and one bearing.")


def run_sweep(settings: SweepSettings, progress: Progress = silent) -> list[Chart]:
    """Charts of bearing error, NMSE and median 3 dB width. All methods see the same scenes."""
    x_label, steps = _AXES[settings.against]
    places = (0,) if settings.against == "angle" else settings.bearings_deg
    rng, charts, total = np.random.default_rng(settings.seed), [], len(places) * len(steps)
    for index, place in enumerate(places):
        found: dict[str, dict[int, Float64s]] = defaultdict(dict)
        for done, step in enumerate(steps, index * len(steps)):
            case = {"snr": settings.snr_db, "elements": settings.elements, "angle": place}
            case[settings.against] = step
            scores = _scores(
                settings,
                rng,
                portion(progress, done / total, (done + 1) / total),
                snr_db=case["snr"],
                elements=int(case["elements"]),
                bearing_deg=case["angle"],
            )
            for name, values in scores.items():
                found[METHODS[name].label][step] = values
        where = "" if settings.against == "angle" else f" at {place}°"
        for column, (title, y_label) in enumerate(_SCORES):
            curves = [
                Curve(name=label, x=list(points), y=[float(p[column]) for p in points.values()])
                for label, points in found.items()
            ]
            charts.append(
                Chart(
                    title=title + where, x_label=x_label, y_label=y_label, curves=curves, log_y=True
                )
            )
    return charts


def _scores(
    settings: SweepSettings,
    rng: np.random.Generator,
    progress: Progress,
    *,
    snr_db: float,
    elements: int,
    bearing_deg: float,
) -> dict[str, Float64s]:
    trials, cells = settings.trials, max(_FEWEST_CELLS, phase_cells(elements))
    sines = even_sines(cells)
    true_deg = bearing_deg + rng.uniform(-_JITTER_DEG, _JITTER_DEG, trials)
    true_sine, power = np.sin(np.radians(true_deg)), (10 ** (snr_db / 10) - 1) / elements
    steering = np.exp(1j * np.pi * np.outer(true_sine, range(elements)))
    apart = np.abs((sines - true_sine[:, None] + 1) % 2 - 1) * cells / 2
    truth = 1 + power * cells * np.maximum(1 - apart, 0)  # shared by the two nearest cells
    if settings.looks is None:
        lags = power * steering * lag_window(np.ones(elements))
        image = 1 + BearingGrid(sines, elements, 0.5).beams(lags)
    else:
        waves = rng.normal(0, 0.5**0.5, (trials, settings.looks, elements + 1, 2)) @ [1, 1j]
        snapshots = waves[..., 1:] + power**0.5 * waves[..., :1] * steering[:, None]
        image = deconvolve_snapshots(snapshots, cells=cells, method="cbf")
    lowest = image.min(axis=1, keepdims=True)

    # Past end-fire a beam carries on from the other side, so the axis does too.
    wrapped = np.concatenate([sines - 2, sines, sines + 2])
    scores = {}
    for done, name in enumerate(settings.methods):
        if refusal(name, elements=elements, from_image=settings.looks is None):
            continue
        step = portion(progress, done / len(settings.methods), (done + 1) / len(settings.methods))
        if settings.looks is None:
            found = deconvolve(image, elements=elements, looks=math.inf, method=name, progress=step)
        else:
            found = deconvolve_snapshots(snapshots, cells=cells, method=name, progress=step)
        errors, widths = [], []
        for row, sine in zip(found, true_sine, strict=True):
            cut, top = np.tile(row, 3), sine + (sines[row.argmax()] - sine + 1) % 2 - 1
            centre = peak_position(cut, wrapped, top)
            errors.append(_degrees(centre) - _degrees(sine))
            half = width_3db(cut, wrapped, top) / 2
            widths.append(_degrees(centre + half) - _degrees(centre - half))
        rms_deg = np.sqrt(np.mean(np.square(errors)))
        scores[name] = np.array([rms_deg, nmse(found, truth, lowest), np.median(widths)])
    return scores


def _degrees(sine: float) -> float:
    return float(np.degrees(np.arcsin(np.clip(sine, -1, 1))))
