"""A survey's map on other pixels, and the fish within a region of it."""

import math
from collections.abc import Sequence

import numpy as np

from halocline.array_types import Float32s, Floats
from halocline.cells import cell_edges
from halocline.oawrs.maps.charting import MapChart
from halocline.oawrs.maps.geometry import rebin
from halocline.oawrs.maps.measuring import Point, inside_outline
from halocline.oawrs.settings import Recipe
from halocline.oawrs.survey.survey_map import SurveyMap, SurveyMark, fish_interval
from halocline.results.result import Variable

LAYERS = ("scattering_strength", "fish_per_m2", "survey_marks")
_SEABED_DOUBT = 0.25  # how far a patch of seabed may lie from the smooth level: about 1 dB


def survey_layers(solved: SurveyMap, recipe: Recipe, chart: MapChart) -> dict[str, Variable]:
    """Each pixel holds the mean of the cells that it covers."""
    axes, heard = ("north_m", "east_m"), np.isfinite(solved.strength_db)

    def summed(values: Floats) -> Floats:
        grid = solved.grid
        for axis, pair in enumerate(((grid.north_m, chart.north_m), (grid.east_m, chart.east_m))):
            values = rebin(values, cell_edges(pair[0]), cell_edges(pair[1]), axis)
        return values

    covered = summed(heard.astype(float))
    covered[covered < (chart.pixel_m / solved.cell_m) ** 2 / 2] = np.nan

    def mean(values: Floats) -> Float32s:
        return (summed(np.where(heard, values, 0)) / covered).astype(np.float32)

    strength = mean(10 ** (solved.strength_db.astype(float) / 10))
    layers = {
        "scattering_strength": Variable(axes, 10 * np.log10(strength.clip(1e-30)), solved.unit)
    }
    if (fish := fish_per_m2(solved, recipe)) is not None:
        layers["fish_per_m2"] = Variable(axes, mean(fish.clip(0)), "1/m²")
    marks = sum(int(mark) * (mean((solved.marks & mark > 0) * 1.0) > 0.5) for mark in SurveyMark)
    return layers | {"survey_marks": Variable(axes, np.asarray(marks, np.uint8))}


def fish_per_m2(solved: SurveyMap, recipe: Recipe) -> Floats | None:
    """Of each cell, from its strength above the seabed's. It is negative where that is below."""
    if (fish_db := recipe.survey.target_strength_db) is None or not solved.calibrated:
        return None
    return 10 ** ((solved.strength_db - fish_db) / 10) - 10 ** ((solved.seabed_db - fish_db) / 10)


def fish_within(
    solved: SurveyMap, recipe: Recipe, outline: Sequence[Point]
) -> tuple[float, float, float] | None:
    """The number above the seabed and its 95 % interval, or None if fish cannot be counted."""
    places = solved.grid.places
    cells = inside_outline(places.real, places.imag, outline) & np.isfinite(solved.strength_db)
    if not (cells.any() and solved.calibrated):
        return None
    whole_m2, seabed_m2 = (
        float((10 ** (level_db[cells] / 10)).sum()) * solved.cell_m**2
        for level_db in (solved.strength_db, solved.seabed_db)
    )
    spare_m2 = 1.96 * _SEABED_DOUBT * seabed_m2
    counts = [
        fish_interval(max(whole_m2 - seabed_m2 + more_m2, 0), 0, recipe.survey, recipe.sea)
        for more_m2 in (0, -spare_m2, spare_m2)
    ]
    fish, low, high = (count[index] if count else math.nan for index, count in enumerate(counts))
    if math.isnan(fish):
        return None
    unsure = np.average(solved.marks[cells] > 0, weights=10 ** (solved.strength_db[cells] / 10))
    return (fish, 0.0, 2 * high) if unsure > 0.5 else (fish, low, high)
