"""The imaging job: from a recording to conventional beams, and from those to deconvolved ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from halocline.io.recordings import ArrayRecording, BeamformedImage
from halocline.oawrs import deconvolution
from halocline.oawrs.active import image_ping
from halocline.oawrs.bands import matched_band
from halocline.oawrs.beamformed import beams_of_image, recorded_pattern
from halocline.oawrs.beams import Beams, Frame, Image, refuse_huge
from halocline.oawrs.channels import Aperture, place_channels
from halocline.oawrs.charting import Chart, chart
from halocline.oawrs.geometry import Floats
from halocline.oawrs.levels import Levels
from halocline.oawrs.navigation import origin_deg
from halocline.oawrs.passive import listen
from halocline.oawrs.settings import MethodSettings, Recipe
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
    recipe = (recipe or recipe_for(source)).updated(settings)
    beams = form_beams(source, recipe, portion(progress, 0, 0.2))
    deconvolved = deconvolve_beams(beams, recipe.method, portion(progress, 0.2, 0.9))
    images = {"cbf": beams.cbf, "deconvolved": deconvolved}
    return present(source, recipe, beams, images, portion(progress, 0.9, 1))


def recipe_for(source: Source) -> Recipe:
    """The defaults, with whatever the source records of its own beam pattern."""
    return Recipe().updated(recorded_pattern(source) if isinstance(source, BeamformedImage) else {})


def is_active(source: Source, recipe: Recipe) -> bool:
    return isinstance(source, BeamformedImage) or source.setup.active or bool(recipe.echo.replica)


def aperture_of(recording: ArrayRecording, recipe: Recipe) -> Aperture:
    setup, channels = recording.setup, recording.samples.shape[2]
    return place_channels(recipe.channels, channels, setup.element_spacing_m, setup.sound_speed_mps)


def form_beams(source: Source, recipe: Recipe, progress: Progress = silent) -> Beams:
    """Conventional beams of the chosen pings. Those from one place and heading pool their looks."""
    if isinstance(source, BeamformedImage):
        return beams_of_image(source, recipe)
    first, count = recipe.pings.ping, source.samples.shape[0]
    if first >= count:
        raise ValueError(f"There is no ping {first}: choose 0 to {count - 1}.")
    pings = range(first, min(first + recipe.pings.pings_averaged, count))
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
    if dead:
        listed = ", ".join(map(str, sorted(dead)))
        notices.append(f"Dead channel{'s' * (len(dead) > 1)} {listed} left out.")
    if beams.unambiguous_deg < 90:
        notices.append(f"Bearings are unambiguous only within ±{beams.unambiguous_deg:.1f}°.")
    parts = list(beams.subapertures)
    return replace(
        beams,
        frames=tuple(frames),
        first_ping=first,
        looks=sum(looks.independent_over(parts) for looks in frames[0].looks),
        dead_channels=tuple(sorted(dead)),
        origin_deg=origin_deg(source),
        notices=tuple(notices),
    )


def refusal(beams: Beams, settings: MethodSettings) -> str | None:
    """Why the method cannot deconvolve these beams, if it cannot."""
    if settings.method == "cbf":
        return None
    if beams.elements is None:
        return "The image does not say how many elements formed it. Give the number of elements."
    for looks in beams.frames[0].looks or [None]:
        reason = deconvolution.refusal(
            settings.method,
            elements=beams.elements,
            spacing_wavelengths=(looks or beams).spacing_wavelengths,
            taper=beams.taper,
            dead_channels=0 if looks is None else int((~looks.live).sum()),
            weights=Path(settings.weights) if settings.weights else None,
        )
        if reason:
            return reason
    return None


def deconvolve_beams(
    beams: Beams,
    settings: MethodSettings,
    progress: Progress = silent,
    on_partial: Callable[[list[Image]], None] = lambda images: None,
    rows: slice = slice(None),
) -> list[Image]:
    """One image for each frame. `on_partial` sees them as they fill in, NaN where yet to come."""
    if reason := refusal(beams, settings):
        raise ValueError(reason)
    if settings.method == "cbf":
        return [cbf[rows] for cbf in beams.cbf]
    images = [np.full_like(cbf[rows], np.nan) for cbf in beams.cbf]
    for index, (frame, out) in enumerate(zip(beams.frames, images, strict=True)):
        step = portion(progress, index / len(images), (index + 1) / len(images))
        _deconvolve_frame(beams, frame, rows, settings, out, step, lambda: on_partial(images))
    return images


def present(
    source: Source,
    recipe: Recipe,
    beams: Beams,
    images: Mapping[str, list[Image]],
    progress: Progress = silent,
) -> Result:
    """Apply gain and calibration to intensity images, and chart them."""
    levels = Levels.of(source, beams, recipe.level)
    gained = {name: [levels.gained(one) for one in frames] for name, frames in images.items()}
    charted = chart(beams, gained, recipe.map, progress) if beams.active else None
    if charted is not None:
        charted = replace(charted, images={n: levels.db(i) for n, i in charted.images.items()})
    polar = {name: levels.db(beams.polar(frames)) for name, frames in gained.items()}
    return Result(
        source=source, recipe=recipe, beams=beams, levels=levels, polar=polar, map=charted
    )


def _deconvolve_frame(
    beams: Beams,
    frame: Frame,
    rows: slice,
    settings: MethodSettings,
    out: Image,
    progress: Progress,
    on_change: Callable[[], None],
) -> None:
    cbf = frame.cbf[rows]
    earlier_bands = 0 * cbf  # NaN in the gaps

    def fill(part: slice, block: Floats) -> None:
        out[part] = earlier_bands[part] + block
        on_change()

    options: dict[str, Any] = {
        "method": settings.method,
        "taper": beams.taper,
        "sin_bearing": beams.sines,
        "weights": Path(settings.weights) if settings.weights else None,
        "iterations": settings.iterations,
    }
    if not frame.looks:
        assert beams.elements is not None
        deconvolution.deconvolve(
            cbf,
            elements=beams.elements,
            looks=beams.looks,
            spacing_wavelengths=beams.spacing_wavelengths,
            progress=progress,
            on_rows=fill,
            **options,
        )
    parts = list(beams.subapertures)
    for index, looks in enumerate(frame.looks, 1):
        last = index == len(frame.looks)
        snapshots, live = looks.by_subaperture(parts, rows)
        estimate = deconvolution.deconvolve_snapshots(
            snapshots,
            spacing_wavelengths=looks.spacing_wavelengths,
            looks=looks.independent_over(parts),
            live=live,
            # The compressed pulse reaches a little way into the next row.
            neighbour_gap=1 if looks.independent >= 3 else 2,
            progress=portion(progress, (index - 1) / len(frame.looks), index / len(frame.looks)),
            on_rows=fill if last else None,
            **options,
        )
        earlier_bands += estimate
