"""The imaging job: from a recording to conventional beams, and from those to deconvolved ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from halocline.oawrs.beamforming.beams import Beams, Image
from halocline.oawrs.beamforming.forming import ArraySource, form_beams
from halocline.oawrs.deconvolution.sharpening import deconvolve_beams
from halocline.oawrs.maps.charting import MapChart, chart
from halocline.oawrs.maps.levels import LevelScale
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress, portion, silent


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """`polar` and `map` hold "cbf" and "deconvolved", in decibels of `levels.unit`."""

    source: ArraySource
    recipe: Recipe
    beams: Beams
    levels: LevelScale
    polar: Mapping[str, Image]  # [beams.rows, beams.bearing_deg]
    map: MapChart | None  # passive data has no range, and so no map


def image(
    source: ArraySource,
    recipe: Recipe | None = None,
    *,
    progress: Progress = silent,
    **settings: Any,
) -> Result:
    """Beamform, deconvolve and chart. `settings` are fields of any group of the `Recipe`."""
    recipe = (recipe or Recipe()).updated(settings)
    beams = form_beams(source, recipe, portion(progress, 0, 0.2))
    deconvolved = deconvolve_beams(beams, recipe.method, portion(progress, 0.2, 0.9))
    images = {"cbf": beams.cbf, "deconvolved": deconvolved}
    return present(source, recipe, beams, images, portion(progress, 0.9, 1))


def present(
    source: ArraySource,
    recipe: Recipe,
    beams: Beams,
    images: Mapping[str, list[Image]],
    progress: Progress = silent,
    *,
    charted: bool = True,
) -> Result:
    """Apply gain and calibration to intensity images, and chart them."""
    levels = LevelScale.of(source, beams, recipe.level)
    gained = {name: [levels.gained(one) for one in frames] for name, frames in images.items()}
    maps = chart(beams, gained, recipe.map, progress) if beams.active and charted else None
    if maps is not None:
        maps = replace(maps, images={name: levels.db(one) for name, one in maps.images.items()})
    polar = {name: levels.db(beams.polar(frames)) for name, frames in gained.items()}
    return Result(source=source, recipe=recipe, beams=beams, levels=levels, polar=polar, map=maps)
