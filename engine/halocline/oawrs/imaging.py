"""The imaging job: from a recording to conventional beams, and from those to deconvolved ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording, BeamformedImage
from halocline.oawrs.array.channels import Aperture, place_channels
from halocline.oawrs.array.navigation import origin_deg
from halocline.oawrs.beamforming.active import image_ping
from halocline.oawrs.beamforming.bands import matched_band
from halocline.oawrs.beamforming.beamformed import beams_of_image
from halocline.oawrs.beamforming.beams import Beams, Frame, Image, refuse_huge
from halocline.oawrs.beamforming.passive import listen
from halocline.oawrs.deconvolution.sharpening import deconvolve_beams
from halocline.oawrs.maps.charting import Chart, chart
from halocline.oawrs.maps.levels import Levels
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress, portion, silent

Source = ArrayRecording | BeamformedImage


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """`polar` and `map` hold "cbf" and "deconvolved", in decibels of `levels.unit`."""

    source: Source
    recipe: Recipe
    beams: Beams
    levels: Levels
    polar: Mapping[str, Image]  # [beams.rows, beams.bearing_deg]
    map: Chart | None  # passive data has no range, and so no map


def image(
    source: Source, recipe: Recipe | None = None, *, progress: Progress = silent, **settings: Any
) -> Result:
    """Beamform, deconvolve and chart. `settings` are fields of any group of the `Recipe`."""
    recipe = (recipe or Recipe()).updated(settings)
    beams = form_beams(source, recipe, portion(progress, 0, 0.2))
    deconvolved = deconvolve_beams(beams, recipe.method, portion(progress, 0.2, 0.9))
    images = {"cbf": beams.cbf, "deconvolved": deconvolved}
    return present(source, recipe, beams, images, portion(progress, 0.9, 1))


def is_active(source: Source, recipe: Recipe) -> bool:
    return isinstance(source, BeamformedImage) or source.setup.active or bool(recipe.echo.replica)


def chosen_pings(recording: ArrayRecording, recipe: Recipe) -> range:
    """Their indices, from 0."""
    first, count = recipe.pings.ping - 1, recording.samples.shape[0]
    if first >= count:
        raise InputError(f"There is no ping {first + 1}: choose 1 to {count}.")
    return range(first, min(first + recipe.pings.pings_averaged, count))


def aperture_of(recording: ArrayRecording, recipe: Recipe) -> Aperture:
    setup, channels = recording.setup, recording.samples.shape[2]
    return place_channels(recipe.channels, channels, setup.element_spacing_m, setup.sound_speed_mps)


def form_beams(source: Source, recipe: Recipe, progress: Progress = silent) -> Beams:
    """Conventional beams of the chosen pings. Those from one place and heading pool their looks."""
    if isinstance(source, BeamformedImage):
        return beams_of_image(source, recipe.pattern)
    pings = chosen_pings(source, recipe)
    aperture, band = aperture_of(source, recipe), None
    if is_active(source, recipe):
        band = matched_band(source.setup, recipe.echo, baseband=source.samples.dtype.kind == "c")
    frames: list[Frame] = []
    dead: set[int] = set()
    for done, ping in enumerate(pings):
        step = portion(progress, done / len(pings), (done + 1) / len(pings))
        if band is None:
            beams = listen(source, ping, aperture, recipe, step)
        else:
            beams = image_ping(source, ping, aperture, band, recipe, step)
        (frame,) = beams.frames
        if frames and frames[-1].pose == frame.pose:
            frame = frames.pop().pooled(frame)
        frames.append(frame)
        refuse_huge(len(frames) * len(beams.rows), len(beams.bearing_deg), "Average fewer pings.")
        dead.update(beams.dead_channels)
    notices = list(beams.notices)
    if band is not None and not (source.setup.bandwidth_hz or recipe.echo.replica):
        notices.append(f"The impulse's bandwidth is taken to be {band.width_hz:,.0f} Hz.")
    if len(pings) < source.samples.shape[0]:
        which = f"Pings {pings.start + 1} to" if len(pings) > 1 else "Ping"
        notices.append(f"{which} {pings.stop} of {source.samples.shape[0]}.")
    if dead:
        listed = ", ".join(map(str, sorted(dead)))
        notices.append(f"Dead or noisy channel{'s' * (len(dead) > 1)} {listed} left out.")
    if beams.unambiguous_deg < 90:
        notices.append(f"Bearings are unambiguous only within ±{beams.unambiguous_deg:.1f}°.")
    parts = list(beams.subapertures)
    return replace(
        beams,
        frames=tuple(frames),
        looks=sum(looks.independent_over(parts) for looks in frames[0].looks),
        dead_channels=tuple(sorted(dead)),
        origin_deg=origin_deg(source),
        notices=tuple(notices),
    )


def present(
    source: Source,
    recipe: Recipe,
    beams: Beams,
    images: Mapping[str, list[Image]],
    progress: Progress = silent,
    *,
    charted: bool = True,
) -> Result:
    """Apply gain and calibration to intensity images, and chart them."""
    levels = Levels.of(source, beams, recipe.level)
    gained = {name: [levels.gained(one) for one in frames] for name, frames in images.items()}
    maps = chart(beams, gained, recipe.map, progress) if beams.active and charted else None
    if maps is not None:
        maps = replace(maps, images={name: levels.db(one) for name, one in maps.images.items()})
    polar = {name: levels.db(beams.polar(frames)) for name, frames in gained.items()}
    return Result(source=source, recipe=recipe, beams=beams, levels=levels, polar=polar, map=maps)
