"""The imaging job: from a recording to beams, deconvolved images, maps and contacts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.origin import Origin
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.array.navigation import track_of_pings
from halocline.oawrs.array.towing import Tow, towed
from halocline.oawrs.array.track import TowTrack
from halocline.oawrs.beamforming.beams import Beams, Image
from halocline.oawrs.beamforming.forming import ArraySource, form_beams
from halocline.oawrs.contacts.contact import Contact
from halocline.oawrs.contacts.listing import list_contacts
from halocline.oawrs.deconvolution import sharpening
from halocline.oawrs.maps.charting import MapChart, chart
from halocline.oawrs.maps.levels import LevelScale
from halocline.oawrs.result import Findings, Result
from halocline.oawrs.sea.paths import missing_values
from halocline.oawrs.settings import Recipe
from halocline.oawrs.survey.survey_map import Survey
from halocline.progress import Progress, portion, silent
from halocline.settings import Settings, lists_settings

SETTING_GROUPS = tuple(type(group) for group in Recipe().groups)


@lists_settings(*SETTING_GROUPS)
def image(
    source: ArraySource,
    recipe: Recipe | None = None,
    *,
    progress: Progress = silent,
    **settings: Any,
) -> Result:
    """Beamform a recording, remove the beam pattern, chart both images and list the contacts.

    Parameters
    ----------
    source
        Element data, or an image that is already beamformed.
    recipe
        Settings to start from. Those that are named here replace its own.
    {settings}

    Returns
    -------
    The contacts and the images, and for a survey its map and its shoals.
    Data with no pulse gives a bearing-time record, and no map.

    Examples
    --------
    >>> scene = oawrs.SceneSettings(scene="points", elements=32, duration_s=3, pulse_s=0.25)
    >>> result = oawrs.image(oawrs.simulate(scene), method="cbf", side="right", pixel_m=50)
    >>> result.polar["cbf"].shape == (len(result.beams.rows), len(result.beams.bearing_deg))
    True
    """
    recipe = (recipe or Recipe()).updated(settings)
    source, beams, contacts, found = _search(source, recipe, portion(progress, 0, 0.4))
    levels = LevelScale.of(source, beams, recipe.level)
    sharp = sharpening.sharpen(beams, recipe.method, portion(progress, 0.4, 0.9))
    images = {"cbf": beams.cbf, "deconvolved": sharp.images}
    maps = charted(beams, levels, images, recipe, portion(progress, 0.9, 1))
    polar = {name: polar_db(beams, levels, frames) for name, frames in images.items()}
    return gathered(source, recipe, beams, images, polar, maps, sharp.marks, contacts, found)


@lists_settings(*SETTING_GROUPS)
def find(
    source: ArraySource,
    recipe: Recipe | None = None,
    *,
    progress: Progress = silent,
    **settings: Any,
) -> Findings:
    """List the contacts and shoals that `image` would, sooner, by making no pictures.

    Parameters
    ----------
    source, recipe
        As for `image`.
    {settings}

    Examples
    --------
    >>> ships = oawrs.simulate(oawrs.SceneSettings(scene="ships", elements=32, duration_s=5))
    >>> len(oawrs.find(ships).contacts) > 0
    True
    """
    recipe = (recipe or Recipe()).updated(settings)
    source, beams, contacts, found = _search(source, recipe, progress)
    return Findings(**_listed(source, recipe, beams, contacts, found))


def _search(
    source: ArraySource, recipe: Recipe, progress: Progress
) -> tuple[ArraySource, Beams, tuple[Contact, ...], Survey | None]:
    """The source with its pings cut, its beams, and what is in them."""
    if isinstance(source, ArrayRecording):
        source = towed(source, recipe, portion(progress, 0, 0.1))
    beams = form_beams(source, recipe, portion(progress, 0.1, 0.4))
    found = survey_of(source, recipe, beams, portion(progress, 0.4, 0.9))
    if found is not None and found.targets is not None:
        return source, beams, found.targets, found
    levels = LevelScale.of(source, beams, recipe.level)
    step = portion(progress, 0.4 if found is None else 0.9, 1)
    return source, beams, list_contacts(beams, levels, recipe, track_of(source), step), found


def is_survey(source: ArraySource, recipe: Recipe, beams: Beams) -> bool:
    """Whether these beams call for a survey map."""
    if not (beams.active and isinstance(source, ArrayRecording)):
        return False
    if recipe.survey.survey != "auto":
        return recipe.survey.survey == "on"
    knows_loss = recipe.sea.loss_table or not missing_values(source.setup, recipe.sea)
    asked = recipe.survey.target_strength_db is not None
    return bool(len(beams.frames) > 1 or knows_loss or asked)


def survey_of(
    source: ArraySource, recipe: Recipe, beams: Beams, progress: Progress = silent
) -> Survey | None:
    """The survey of these beams, if they call for one. Its solver loads only then."""
    if not is_survey(source, recipe, beams):
        return None
    from halocline.oawrs.survey.surveying import survey

    assert isinstance(source, ArrayRecording)
    return survey(source, recipe, beams, progress)


def charted(
    beams: Beams,
    levels: LevelScale,
    images: Mapping[str, Sequence[Image]],
    recipe: Recipe,
    progress: Progress = silent,
) -> MapChart | None:
    """Intensity images as maps in decibels. Passive data has no range, and so no map."""
    if not beams.active:
        return None
    gained = {name: [levels.gained(one) for one in frames] for name, frames in images.items()}
    maps = chart(beams, gained, recipe.map, progress)
    return replace(maps, images={name: levels.db(one) for name, one in maps.images.items()})


def polar_db(beams: Beams, levels: LevelScale, frames: Sequence[Image]) -> Image:
    return levels.db(levels.gained(beams.polar(frames)))


def gathered(
    source: ArraySource,
    recipe: Recipe,
    beams: Beams,
    images: Mapping[str, Sequence[Image]],
    polar: Mapping[str, Image],
    maps: MapChart | None,
    marks: Sequence[NDArray[np.uint8]],
    contacts: tuple[Contact, ...],
    survey: Survey | None = None,
) -> Result:
    """The result of stages that have run."""
    return Result(
        **_listed(source, recipe, beams, contacts, survey),
        survey=survey.map if survey else None,
        recipe=recipe,
        beams=beams,
        levels=LevelScale.of(source, beams, recipe.level),
        polar=polar,
        map=maps,
        images=images,
        marks=marks,
        track=track_of(source),
        source=source,
    )


def _listed(
    source: ArraySource,
    recipe: Recipe,
    beams: Beams,
    contacts: tuple[Contact, ...],
    survey: Survey | None,
) -> dict[str, Any]:
    """The fields of `Findings`."""
    return {
        "origin": Origin.stamped(source),
        "settings": recorded_settings(source, recipe),
        "active": beams.active,
        "contacts": contacts,
        "shoals": survey.shoals if survey else (),
        "survey_unit": survey.map.unit if survey else "",
        "level_unit": LevelScale.of(source, beams, recipe.level).unit,
        "origin_deg": beams.origin_deg,
        "start_time": source.start_time if isinstance(source, ArrayRecording) else None,
        "notices": notices_of(source, beams) + (survey.notices if survey else ()),
    }


def notices_of(source: ArraySource, beams: Beams) -> tuple[str, ...]:
    remarks = source.remarks if isinstance(source, Tow) else ()
    return tuple(dict.fromkeys([*remarks, *beams.notices]))


def track_of(source: ArraySource) -> TowTrack | None:
    if isinstance(source, Tow) and source.track is not None:
        return source.track
    return track_of_pings(source) if isinstance(source, ArrayRecording) else None


def recorded_settings(source: ArraySource, recipe: Recipe) -> tuple[Settings, ...]:
    """The groups that bear on this source's images."""
    if not isinstance(source, ArrayRecording):
        return recipe.pattern, recipe.method, recipe.level, recipe.map
    return source.setup, *(group for group in recipe.groups if group is not recipe.pattern)
