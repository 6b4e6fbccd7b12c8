"""What the workers make for the window to show. Nothing here touches Qt or the model's state."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.io.recordings import ArrayRecording
from halocline.oawrs import METHODS, Beams, Recipe, deconvolve_beams, form_beams
from halocline.oawrs.beamforming.beams import Image
from halocline.oawrs.beamforming.forming import ArraySource
from halocline.oawrs.deconvolution import sharpening
from halocline.oawrs.imaging import present
from halocline.oawrs.maps import measuring
from halocline.oawrs.maps.charting import Bounds, MapChart, chart
from halocline.oawrs.maps.levels import LevelScale
from halocline.oawrs.settings import MethodSettings
from halocline.oawrs.simulation import scoring
from halocline.progress import Progress, portion, silent
from halocline_app.shell.jobs import Reporter

TRUTH, WHOLE_ARRAY = "truth", "whole-array"
_KEPT_CELLS = 12_000_000  # of recent pings, so that stepping back is instant
_KEPT_METHODS = 6
_LEAST_REDRAW_S = 0.3
_ROUGH_PIXELS = 2  # of the finished map, across one of a map that is still filling in
_FEATURE_CONTRAST = 4.0


@dataclass(frozen=True, eq=False)
class Formed:
    """Beams, and the images already made from them."""

    beams: Beams
    made: dict[object, list[Image]] = field(default_factory=dict)

    def remembered(self, key: object, make: Callable[[], list[Image]]) -> list[Image]:
        if (images := self.made.get(key)) is None:
            images = make()
            if len(self.made) > _KEPT_METHODS:
                self.made.clear()
            self.made[key] = images
        return images


class BeamCache:
    """The recent beams of one source. Only the beamforming worker uses it."""

    def __init__(self, source: ArraySource) -> None:
        self.source = source
        self._recent: OrderedDict[object, Formed] = OrderedDict()

    def formed(self, recipe: Recipe, progress: Progress) -> Formed:
        key = (
            recipe.pings,
            recipe.channels,
            recipe.echo,
            recipe.passive,
            recipe.beam,
            recipe.pattern,
        )
        if key not in self._recent:
            self._recent[key] = Formed(form_beams(self.source, recipe, progress))
        self._recent.move_to_end(key)
        while len(self._recent) > 1 and self._cells() > _KEPT_CELLS:
            self._recent.popitem(last=False)
        return self._recent[key]

    def _cells(self) -> int:
        frames = [frame for formed in self._recent.values() for frame in formed.beams.frames]
        return sum(f.cbf.size + sum(looks.snapshots.size for looks in f.looks) for f in frames)


@dataclass(frozen=True, kw_only=True, eq=False)
class MethodPicture:
    """One method's image, in decibels, in both views."""

    name: str
    label: str
    source: ArraySource
    recipe: Recipe
    formed: Formed
    images: list[Image]  # intensity, one for each frame
    levels: LevelScale
    polar: Image
    map: MapChart | None
    complete: bool = True
    colour_levels: tuple[float, float] | None = None  # CBF's, which all pictures share
    point_of_interest: measuring.Point | None = None
    doubt: "Doubt | None" = None
    score: scoring.SceneScore | None = None
    outlines: Sequence[tuple[Float64s, Float64s]] = ()  # of true features, as bearing and row

    @property
    def beams(self) -> Beams:
        return self.formed.beams


@dataclass(frozen=True, eq=False)
class Doubt:
    """Cells that cannot be trusted."""

    flags: NDArray[np.uint8]
    map: Image | None


def conventional(cache: BeamCache, recipe: Recipe, progress: Progress) -> MethodPicture:
    formed = cache.formed(recipe, portion(progress, 0, 0.85))
    step = portion(progress, 0.85, 1)
    cbf = _picture(cache.source, recipe, formed, "cbf", formed.beams.cbf, step)
    return replace(
        cbf, colour_levels=_colour_levels(cbf.polar), point_of_interest=_point_of_interest(cbf)
    )


def close_up(
    picture: MethodPicture, bounds: Bounds, pixel_m: float, progress: Progress
) -> MapChart:
    """Part of a picture's map, in finer pixels."""
    settings, levels = replace(picture.recipe.map, pixel_m=pixel_m), picture.levels
    gained = {picture.name: [levels.gained(image) for image in picture.images]}
    fine = chart(picture.beams, gained, settings, progress, within=bounds)
    return replace(fine, images={picture.name: levels.db(fine.images[picture.name])})


def _colour_levels(polar_db: Image) -> tuple[float, float] | None:
    """From just under the background to the strong echoes, however few cells those fill."""
    sample = polar_db.ravel()[:: max(1, polar_db.size // 40_000) | 1]
    sample = sample[np.isfinite(sample)]
    if not len(sample):
        return None
    background, strong = np.percentile(sample, [15, 99.9])
    high = np.clip(np.nanmax(polar_db), background + 10, max(strong + 4, background + 25))
    return float(round(max(background - 2, high - 60))), float(round(high))


def _point_of_interest(cbf: MethodPicture) -> measuring.Point:
    """Where the cursor starts: on a simulated scene's close pair, or else the clearest echo."""
    truth, beams = cbf.source.truth, cbf.beams
    if not (beams.active and len(truth.get("target_east_m", ()))):
        return measuring.strongest(beams, cbf.polar)
    place = truth["target_east_m"][-1], truth["target_north_m"][-1]
    range_m, bearing_deg, _ = beams.frames[0].pose.to_polar(*place)
    return measuring.snapped(beams, float(bearing_deg), float(range_m))


def deconvolved(
    cbf: MethodPicture, recipe: Recipe, reporter: Reporter, *, fill_in: bool
) -> MethodPicture:
    """With `fill_in`, unfinished pictures are published as often as they cost little."""
    method, due_s = _in_effect(recipe.method), time.monotonic() + _LEAST_REDRAW_S
    rough = recipe.updated({"pixel_m": _ROUGH_PIXELS * cbf.map.pixel_m}) if cbf.map else recipe

    def publish(images: list[Image]) -> None:
        nonlocal due_s
        if fill_in and (started_s := time.monotonic()) > due_s:
            copies = [image.copy() for image in images]
            picture = _picture(cbf.source, rough, cbf.formed, method.method, copies)
            reporter.publish(replace(picture, complete=False))
            due_s = (now_s := time.monotonic()) + max(_LEAST_REDRAW_S, 5 * (now_s - started_s))

    images = cbf.formed.remembered(
        method,
        lambda: deconvolve_beams(cbf.beams, method, portion(reporter, 0, 0.95), on_partial=publish),
    )
    picture = _picture(cbf.source, recipe, cbf.formed, method.method, images)
    return _scored(replace(picture, doubt=_doubt(picture)))


def companions(
    cbf: MethodPicture, recipe: Recipe, names: Sequence[str], shown: str, progress: Progress
) -> Iterator[MethodPicture]:
    """Other methods, the truth or the whole array's CBF. Only the `shown` one gets a map."""
    source, beams = cbf.source, cbf.beams
    for index, name in enumerate(names):
        step = portion(progress, index / len(names), (index + 1) / len(names))
        step(0)
        images = _companion(cbf, recipe, name, step)
        picture = _picture(source, recipe, cbf.formed, name, images, charted=name == shown)
        if name != TRUTH:
            picture = _scored(picture)
        elif beams.active:
            picture = replace(picture, outlines=_outlines(beams, images[0]))
        yield picture


def _companion(cbf: MethodPicture, recipe: Recipe, name: str, progress: Progress) -> list[Image]:
    source, formed = cbf.source, cbf.formed
    if name == TRUTH:
        return formed.remembered(TRUTH, lambda: scoring.true_images(source, formed.beams))
    if name == WHOLE_ARRAY:
        assert isinstance(source, ArrayRecording)
        return formed.remembered(
            name, lambda: scoring.whole_array_cbf(source, recipe, formed.beams, progress)
        )
    method = _in_effect(MethodSettings(method=name, iterations=recipe.method.iterations))
    return formed.remembered(method, lambda: deconvolve_beams(formed.beams, method, progress))


def _in_effect(method: MethodSettings) -> MethodSettings:
    """A network ignores the iterations, so changing them must not run it again."""
    return replace(method, iterations=None) if METHODS[method.method].is_network else method


def _picture(
    source: ArraySource,
    recipe: Recipe,
    formed: Formed,
    name: str,
    images: list[Image],
    progress: Progress = silent,
    *,
    charted: bool = True,
) -> MethodPicture:
    result = present(source, recipe, formed.beams, {name: images}, progress, charted=charted)
    others = {TRUTH: "Truth", WHOLE_ARRAY: "CBF, whole array"}
    return MethodPicture(
        name=name,
        label=others.get(name) or METHODS[name].label,
        source=source,
        recipe=recipe,
        formed=formed,
        images=images,
        levels=result.levels,
        polar=result.polar[name],
        map=result.map,
    )


def _scored(picture: MethodPicture) -> MethodPicture:
    source, beams = picture.source, picture.beams
    if not (isinstance(source, ArrayRecording) and scoring.has_truth(source, beams)):
        return picture
    truth = _companion(picture, picture.recipe, TRUTH, silent)
    return replace(picture, score=scoring.score(source, beams, picture.images, truth))


def _doubt(picture: MethodPicture) -> Doubt | None:
    beams, method = picture.beams, picture.recipe.method
    flags = [sharpening.marks(beams, method, image) for image in picture.images]
    if not any(frame.any() for frame in flags):
        return None
    shares = {"doubt": [(frame > 0).astype(np.float32) for frame in flags]}
    charted = chart(beams, shares, picture.recipe.map).images["doubt"] if beams.active else None
    return Doubt(np.bitwise_or.reduce(flags), charted)


def _outlines(beams: Beams, truth: Image) -> list[tuple[Float64s, Float64s]]:
    import cv2

    floor = np.quantile(truth[:, ::8], 0.2, axis=1, keepdims=True)
    strong = (truth > _FEATURE_CONTRAST * floor).astype(np.uint8)
    contours, _ = cv2.findContours(strong, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    closed = [np.vstack([cells[::2, 0], cells[0]]) for cells in contours if len(cells) > 12]
    return [(beams.bearing_deg[cells[:, 0]], beams.rows[cells[:, 1]]) for cells in closed]
