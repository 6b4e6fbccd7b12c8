"""What the workers make for the window to show. Nothing here touches Qt or the model's state."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.io.recordings import ArrayRecording
from halocline.oawrs import METHODS, Beams, Recipe, Result, form_beams
from halocline.oawrs.array.towing import towed
from halocline.oawrs.array.track import TowTrack
from halocline.oawrs.beamforming.beams import Image
from halocline.oawrs.beamforming.forming import ArraySource
from halocline.oawrs.deconvolution import Mark, sharpening
from halocline.oawrs.deconvolution.sharpening import Sharpened
from halocline.oawrs.imaging import charted, notices_of, polar_db, track_of
from halocline.oawrs.maps import measuring
from halocline.oawrs.maps.charting import Bounds, MapChart, chart
from halocline.oawrs.maps.echo_span import echo_span_m
from halocline.oawrs.maps.levels import LevelScale, colour_range_db
from halocline.oawrs.maps.placing import Placing
from halocline.oawrs.settings import MethodSettings
from halocline.oawrs.simulation import scoring
from halocline.progress import Progress, portion, silent
from halocline_app.oawrs.view_settings import TRUTH, WHOLE_ARRAY
from halocline_app.shell.jobs import Reporter

_KEPT_CELLS = 12_000_000  # of recent pings, so that stepping back is instant
_KEPT_METHODS = 6
_LEAST_REDRAW_S = 0.3
_ROUGH_PIXELS = 2  # of the finished map, across one of a map that is still filling in
_FEATURE_CONTRAST = 4.0
_AFTER_BEAMFORMING = ("method", "level", "map", "contacts", "sea", "survey")
_GREYED = Mark.ALIASED | Mark.BEYOND_ENDFIRE | Mark.MASKED  # the other marks still show evidence


@dataclass(frozen=True, eq=False)
class Formed:
    """Beams, and the images already made from them."""

    source: ArraySource  # with its pings cut, unless the beams were stored
    beams: Beams
    track: TowTrack | None
    made: dict[object, Sharpened] = field(default_factory=dict)
    stored: Result | None = None  # if they were loaded: they then lack their element data
    # Each method's last map, after the first image and the settings that it was charted from.
    charts: dict[str, tuple[Image, object, MapChart | None]] = field(default_factory=dict)

    def remembered(self, key: object, make: Callable[[], Sharpened]) -> Sharpened:
        if (sharp := self.made.get(key)) is None:
            sharp = make()
            if len(self.made) > _KEPT_METHODS:
                self.made.clear()
            self.made[key] = sharp
        return sharp


class BeamCache:
    """The recent beams of one source. Only the beamforming worker forms them."""

    def __init__(self, source: ArraySource) -> None:
        self.source = source
        self._recent: OrderedDict[object, Formed] = OrderedDict()
        self._towed: tuple[object, ArraySource] = None, source

    def towed(self, recipe: Recipe, progress: Progress) -> ArraySource:
        """Its pings, which a long recording is searched for only once."""
        echo, (asked, source) = recipe.echo, self._towed
        key = recipe.tow, echo.sweep, echo.pulse_taper, echo.replica
        if key != asked and isinstance(self.source, ArrayRecording):
            self._towed = key, (source := towed(self.source, recipe, progress))
        return source

    def formed(self, recipe: Recipe, progress: Progress, stored: Result | None) -> Formed:
        """Beams come from the `stored` result if there is one, and else from the recording."""
        key = replace(recipe, **{name: getattr(Recipe(), name) for name in _AFTER_BEAMFORMING})
        known = self._recent.get(key)
        if stored is not None and (known is None or known.stored is not stored):
            sharp = Sharpened(list(stored.images["deconvolved"]), list(stored.marks))
            made: dict[object, Sharpened] = {_in_effect(stored.recipe.method): sharp}
            self._recent[key] = Formed(self.source, stored.beams, stored.track, made, stored)
        elif stored is None and (known is None or known.stored):
            source = self.towed(recipe, progress)
            self._recent[key] = Formed(
                source, form_beams(source, recipe, progress), track_of(source)
            )
        self._recent.move_to_end(key)
        for older in list(self._recent.values())[:-1]:
            older.charts.clear()
        while len(self._recent) > 1 and self._cells() > _KEPT_CELLS:
            self._recent.popitem(last=False)
        return self._recent[key]

    def _cells(self) -> int:
        frames = [frame for formed in self._recent.values() for frame in formed.beams.frames]
        looks = sum(looks.snapshots.size for frame in frames for looks in frame.looks)
        echoes = sum(echoes.signals.samples.size for frame in frames for echoes in frame.echoes)
        return looks + echoes + sum(frame.cbf.size for frame in frames)


@dataclass(frozen=True, kw_only=True, eq=False)
class MethodPicture:
    """One method's image, in decibels, in both views."""

    name: str
    label: str
    recipe: Recipe
    formed: Formed
    images: list[Image]  # intensity, one for each frame
    levels: LevelScale
    polar: Image
    map: MapChart | None
    complete: bool = True
    colour_levels: tuple[float, float] | None = None  # CBF's, which all pictures share
    point_of_interest: measuring.Point | None = None
    reach_m: float | None = None  # beyond which there is only noise
    doubt: "Doubt | None" = None
    score: scoring.SceneScore | None = None
    outlines: Sequence[tuple[Float64s, Float64s]] = ()  # of true features, as bearing and row

    @property
    def beams(self) -> Beams:
        return self.formed.beams

    @property
    def source(self) -> ArraySource:
        return self.formed.source

    @property
    def track(self) -> TowTrack | None:
        return self.formed.track

    @property
    def notices(self) -> tuple[str, ...]:
        stored = self.formed.stored
        return stored.notices if stored else notices_of(self.source, self.beams)

    @property
    def bistatic(self) -> bool:
        """Whether half an echo's path is not its distance."""
        return self.beams.active and self.placing.pose.baseline_m > self.beams.row_step / 2

    @property
    def placing(self) -> Placing:
        return Placing.of(self.beams, self.recipe.map.side)


@dataclass(frozen=True, eq=False)
class Doubt:
    """Cells that cannot be trusted."""

    frames: Sequence[NDArray[np.uint8]]
    flags: NDArray[np.uint8] | None  # of all frames together, if any is set
    grey: Image | None  # the share of each cell to grey over, if any
    map: Image | None
    rows: Float64s  # those with another mark


def conventional(
    cache: BeamCache, recipe: Recipe, progress: Progress, stored: Result | None = None
) -> MethodPicture:
    formed = cache.formed(recipe, portion(progress, 0, 0.85), stored)
    step = portion(progress, 0.85, 1)
    cbf = _picture(recipe, formed, "cbf", formed.beams.cbf, step)
    beams, source, reach_m, echoes = formed.beams, formed.source, None, cbf.polar
    if beams.active and isinstance(source, ArrayRecording):
        near_m, far_m = echo_span_m(beams, source.setup)
        reach_m = far_m if far_m < beams.row_edges[-1] else None
        echoes = np.where(((near_m < beams.rows) & (beams.rows < far_m))[:, None], echoes, np.nan)
    return replace(
        cbf,
        colour_levels=colour_range_db(echoes),
        point_of_interest=_point_of_interest(cbf, echoes),
        reach_m=reach_m,
    )


def close_up(
    picture: MethodPicture, bounds: Bounds, pixel_m: float, progress: Progress
) -> MapChart:
    """Part of a picture's map, in finer pixels."""
    settings, levels = replace(picture.recipe.map, pixel_m=pixel_m), picture.levels
    gained = {picture.name: [levels.gained(image) for image in picture.images]}
    fine = chart(picture.beams, gained, settings, progress, within=bounds)
    return replace(fine, images={picture.name: levels.db(fine.images[picture.name])})


def _point_of_interest(cbf: MethodPicture, echoes_db: Image) -> measuring.Point:
    """Where the cursor starts: on a simulated scene's close pair, or else the clearest echo."""
    truth, beams = cbf.source.truth, cbf.beams
    if not (beams.active and len(truth.get("target_east_m", ()))):
        return measuring.strongest(beams, echoes_db)
    place = truth["target_east_m"][-1], truth["target_north_m"][-1]
    range_m, bearing_deg, _ = cbf.placing.to_polar(*place)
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
            picture = _picture(rough, cbf.formed, method.method, copies)
            reporter.publish(replace(picture, complete=False))
            due_s = (now_s := time.monotonic()) + max(_LEAST_REDRAW_S, 5 * (now_s - started_s))

    step = portion(reporter, 0, 0.95)
    sharp = cbf.formed.remembered(
        method, lambda: sharpening.sharpen(cbf.beams, method, step, on_partial=publish)
    )
    picture = _picture(recipe, cbf.formed, method.method, sharp.images)
    return _scored(replace(picture, doubt=_doubt(picture, sharp.marks)))


def companions(
    cbf: MethodPicture, recipe: Recipe, names: Sequence[str], shown: str, progress: Progress
) -> Iterator[MethodPicture]:
    """Other methods, the truth or the whole array's CBF. Only the `shown` one gets a map."""
    beams = cbf.beams
    for index, name in enumerate(names):
        step = portion(progress, index / len(names), (index + 1) / len(names))
        step(0)
        images = _companion(cbf, recipe, name, step)
        picture = _picture(recipe, cbf.formed, name, images, mapped=name == shown)
        if name != TRUTH:
            picture = _scored(picture)
        elif beams.active:
            picture = replace(picture, outlines=_outlines(beams, images[0]))
        yield picture


def _companion(cbf: MethodPicture, recipe: Recipe, name: str, progress: Progress) -> list[Image]:
    source, beams = cbf.source, cbf.beams
    if name not in (TRUTH, WHOLE_ARRAY):
        method = _in_effect(MethodSettings(method=name, iterations=recipe.method.iterations))
        return cbf.formed.remembered(
            method, lambda: sharpening.sharpen(beams, method, progress)
        ).images

    def make() -> Sharpened:
        if name == TRUTH:
            return Sharpened(scoring.true_images(source, beams), [])
        assert isinstance(source, ArrayRecording)
        return Sharpened(scoring.whole_array_cbf(source, recipe, beams, progress), [])

    return cbf.formed.remembered(name, make).images


def _in_effect(method: MethodSettings) -> MethodSettings:
    """A network ignores the iterations, so changing them must not run it again."""
    return replace(method, iterations=None) if METHODS[method.method].is_network else method


def _picture(
    recipe: Recipe,
    formed: Formed,
    name: str,
    images: list[Image],
    progress: Progress = silent,
    *,
    mapped: bool = True,
) -> MethodPicture:
    beams, stored = formed.beams, formed.stored
    levels, maps = LevelScale.of(formed.source, beams, recipe.level), None
    if stored and stored.map and stored.recipe == recipe and name in ("cbf", recipe.method.method):
        level_db = stored.map.images["cbf" if name == "cbf" else "deconvolved"]
        maps = replace(stored.map, images={name: level_db})
    elif mapped:
        asked, last = (recipe.map, recipe.level), formed.charts.get(name)
        if last is None or last[0] is not images[0] or last[1] != asked:
            last = images[0], asked, charted(beams, levels, {name: images}, recipe, progress)
            formed.charts[name] = last
        maps = last[2]
    others = {TRUTH: "Truth", WHOLE_ARRAY: "CBF, whole array"}
    return MethodPicture(
        name=name,
        label=others.get(name) or METHODS[name].label,
        recipe=recipe,
        formed=formed,
        images=images,
        levels=levels,
        polar=polar_db(beams, levels, images),
        map=maps,
    )


def _scored(picture: MethodPicture) -> MethodPicture:
    source, beams = picture.source, picture.beams
    if not (isinstance(source, ArrayRecording) and scoring.has_truth(source, beams)):
        return picture
    truth = _companion(picture, picture.recipe, TRUTH, silent)
    return replace(picture, score=scoring.score(source, beams, picture.images, truth))


def _doubt(picture: MethodPicture, marks: Sequence[NDArray[np.uint8]]) -> Doubt:
    beams, flags = picture.beams, np.bitwise_or.reduce(marks)
    if not flags.any():
        return Doubt(marks, None, None, None, np.empty(0))
    shares = [(frame & int(_GREYED) > 0).astype(np.float32) for frame in marks]
    grey, mapped = beams.polar(shares), None
    if beams.active and grey.any():
        mapped = chart(beams, {"doubt": shares}, picture.recipe.map).images["doubt"]
    rows = beams.rows[(flags & int(~_GREYED)).any(axis=1)]
    return Doubt(marks, flags, grey if grey.any() else None, mapped, rows)


def _outlines(beams: Beams, truth: Image) -> list[tuple[Float64s, Float64s]]:
    import cv2

    floor = np.quantile(truth[:, ::8], 0.2, axis=1, keepdims=True)
    strong = (truth > _FEATURE_CONTRAST * floor).astype(np.uint8)
    contours, _ = cv2.findContours(strong, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    closed = [np.vstack([cells[::2, 0], cells[0]]) for cells in contours if len(cells) > 12]
    return [(beams.bearing_deg[cells[:, 0]], beams.rows[cells[:, 1]]) for cells in closed]
