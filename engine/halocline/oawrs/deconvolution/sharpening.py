"""Hands beams to a deconvolution method, with the beam pattern and looks that they really have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s, Indices, Mask
from halocline.errors import InputError
from halocline.oawrs import deconvolution
from halocline.oawrs.beamforming.beams import Beams, Frame, Image
from halocline.oawrs.beamforming.snapshots import Looks
from halocline.oawrs.deconvolution.guards import Mark
from halocline.oawrs.deconvolution.jobs import deconvolve_stand_in
from halocline.oawrs.settings import MethodSettings
from halocline.progress import Progress, portion, silent

Marks = NDArray[np.uint8]
MOST_BEAMS = 640  # that an array of any other shape than an even line may tell apart
# The share of its looks that is believed of a row recorded whole, in part, and hardly at all.
_RECORDED_SHARES = (1.0, 0.45, 0.0)
_SHARE_LIMITS = (0.75, 0.35)


@dataclass(frozen=True, eq=False)
class Sharpened:
    """One of each for every frame."""

    images: list[Image]
    marks: list[Marks]


def refusal(beams: Beams, settings: MethodSettings) -> str | None:
    """Why the method cannot deconvolve these beams, if it cannot."""
    if settings.method == "cbf":
        return None
    if beams.frames[0].deferred:
        return _refusal_of_uneven(beams, settings)
    if beams.elements is None:
        if beams.full_circle or beams.element_m is not None:
            return "Only element data can be deconvolved for this array. Open its recording."
        return (
            "The image does not record its beam pattern. Give its elements, their spacing in "
            "wavelengths and the image's taper."
        )
    spacings = [looks.spacing_wavelengths for looks in beams.frames[0].looks]
    from_image = _from_image(beams, settings)
    for spacing in [beams.spacing_wavelengths] if from_image else spacings:
        reason = deconvolution.refusal(
            settings.method,
            elements=beams.elements,
            spacing_wavelengths=spacing,
            taper=beams.taper,
            dead_channels=min(len(beams.missing_elements), 1),
            weights=_weights(settings),
            from_image=from_image,
        )
        if reason:
            return reason
    return None


def _refusal_of_uneven(beams: Beams, settings: MethodSettings) -> str | None:
    method = deconvolution.METHODS[settings.method]
    if method.is_network and not method.reads_elements:
        return f"The {method.label} serves only a straight, even line. Use the unrolled network."
    count = max(looks.elements for frame in beams.frames for looks in frame.deferred)
    if count > MOST_BEAMS:
        return (
            f"This array tells {count} beams apart in the band, and deconvolution serves "
            f"{MOST_BEAMS} at most. Choose a lower band, fewer channels, or cbf."
        )
    return None


def deconvolve_beams(
    beams: Beams,
    settings: MethodSettings,
    progress: Progress = silent,
    *,
    on_partial: Callable[[list[Image]], None] = lambda images: None,
) -> list[Image]:
    """Remove the beam pattern from conventional beams: the second stage of `image`.

    Parameters
    ----------
    beams
        From `form_beams`.
    settings
        The method, as in a recipe's `method`.
    progress
        Called with the share that is done.
    on_partial
        Sees the images as their rows fill in.

    Returns
    -------
    Linear intensity [row, bearing] for each frame. A diffuse field reads as it does in CBF.

    Examples
    --------
    >>> ships = oawrs.simulate(oawrs.SceneSettings(scene="ships", elements=16, duration_s=4))
    >>> recipe = oawrs.Recipe().updated({"method": "richardson-lucy", "time_step_s": 1})
    >>> (sharp,) = oawrs.deconvolve_beams(oawrs.form_beams(ships, recipe), recipe.method)
    >>> sharp.shape
    (4, 360)
    """
    return sharpen(beams, settings, progress, on_partial=on_partial).images


def sharpen(
    beams: Beams,
    settings: MethodSettings,
    progress: Progress = silent,
    *,
    on_partial: Callable[[list[Image]], None] = lambda images: None,
) -> Sharpened:
    """As `deconvolve_beams`, with the `Mark` flags of each cell."""
    if reason := refusal(beams, settings):
        raise InputError(reason)
    flags = [np.zeros(cbf.shape, np.uint8) for cbf in beams.cbf]
    images = beams.cbf
    if settings.method != "cbf":
        images = [np.full_like(cbf, np.nan) for cbf in beams.cbf]
        done, total = 0, len(beams.rows) * len(images)
        for frame, image, marked in zip(beams.frames, images, flags, strict=True):
            for rows, share in _by_share(frame):
                job = _Job(
                    beams, frame, settings, rows, share, image, marked, lambda: on_partial(images)
                )
                job.run(portion(progress, done / total, (done + len(rows)) / total))
                done += len(rows)
    for frame, image, marked in zip(beams.frames, images, flags, strict=True):
        marked |= marks(beams, settings, image)
        if frame.clipped is not None:
            marked[frame.clipped] |= np.uint8(Mark.CLIPPED)
    return Sharpened(images, flags)


def marks(beams: Beams, settings: MethodSettings, image: Image) -> Marks:
    """The `Mark` flags that a deconvolved image shows by itself."""
    aliased = beams.unambiguous_deg < 90 and not beams.full_circle
    return deconvolution.marks(
        image,
        beams.sines,
        spacing_wavelengths=beams.spacing_wavelengths if aliased else 0.5,
        from_elements=not _from_image(beams, settings),
    )


def _weights(settings: MethodSettings) -> Path | None:
    return Path(settings.weights) if settings.weights else None


def _from_image(beams: Beams, settings: MethodSettings) -> bool:
    """Methods made for an image get the very one on screen, if one beam pattern describes it."""
    if beams.frames[0].deferred:
        return False
    bands = len(beams.frames[0].looks)
    reads_elements = deconvolution.METHODS[settings.method].reads_elements
    one_pattern = bands == 1 and not (beams.missing_elements and len(beams.subapertures) > 1)
    return bands == 0 or (one_pattern and not reads_elements)


def _by_share(frame: Frame) -> Iterator[tuple[Indices, float]]:
    """Part of a sweep is a narrower band and so fewer looks. Told more, methods invent peaks."""
    kind = np.digitize(np.broadcast_to(frame.recorded, len(frame.cbf)), _SHARE_LIMITS)
    for index, share in enumerate(_RECORDED_SHARES):
        if (kind == index).any():
            yield np.flatnonzero(kind == index), share


@dataclass(frozen=True, eq=False)
class _Job:
    """Fills in some `rows` of one frame's `image` and `marked`."""

    beams: Beams
    frame: Frame
    settings: MethodSettings
    rows: Indices
    share: float  # of their looks that is believed
    image: Image
    marked: Marks
    on_rows: Callable[[], None]

    def run(self, progress: Progress) -> None:
        if self.frame.deferred:
            self._from_stand_in(progress)
        elif _from_image(self.beams, self.settings):
            self._from_image(progress)
        else:
            self._from_elements(progress)

    def _options(self, bands: tuple[Looks, ...]) -> dict[str, Any]:
        # With few looks, the compressed pulse reaches into the next row.
        apart = all(self.share * looks.independent >= 3 for looks in bands)
        return {
            "method": self.settings.method,
            "weights": _weights(self.settings),
            "iterations": self.settings.iterations,
            "neighbour_gap": (1 if apart else 2) if bands and self.share else None,
        }

    def _counted(self, looks: Looks) -> float:
        return max(1.0, self.share * looks.independent_over(list(self.beams.subapertures)))

    def _fill(self, part: slice, block: Float64s) -> None:
        self.image[self.rows[part]] = block + 0 * self.frame.cbf[self.rows[part]]  # NaN in gaps
        self.on_rows()

    def _mark(self, part: slice, fell_back: Mask) -> None:
        self.marked[self.rows[part]] |= fell_back * np.uint8(Mark.FELL_BACK)

    def _from_image(self, progress: Progress) -> None:
        beams, bands = self.beams, self.frame.looks
        assert beams.elements is not None
        first = beams.subapertures[0].start if beams.subapertures else 0
        present = ~np.isin(np.arange(beams.elements) + first, beams.missing_elements)
        deconvolution.deconvolve(
            self.frame.cbf[self.rows],
            elements=beams.elements,
            looks=self._counted(bands[0]) if bands else beams.looks,
            spacing_wavelengths=beams.spacing_wavelengths,
            taper=present * deconvolution.taper_weights(beams.taper, beams.elements),
            sin_bearing=beams.sines,
            progress=progress,
            on_rows=self._fill,
            **self._options(bands),
        )

    def _from_elements(self, progress: Progress) -> None:
        """Each band has its own beam pattern. A cell is marked if most of its power fell back."""
        bands, shape = self.frame.looks, (len(self.rows), len(self.beams.bearing_deg))
        total, unexplained, fell_back = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)

        def fill_sum(part: slice, block: Float64s) -> None:
            self._fill(part, total[part] + block)

        for done, looks in enumerate(bands):
            snapshots, live = looks.by_subaperture(list(self.beams.subapertures), self.rows)
            fell_back[:] = False
            estimate = deconvolution.deconvolve_snapshots(
                snapshots,
                spacing_wavelengths=looks.spacing_wavelengths,
                sin_bearing=self.beams.sines,
                taper=self.beams.taper,
                looks=self._counted(looks),
                live=live,
                progress=portion(progress, done / len(bands), (done + 1) / len(bands)),
                on_rows=fill_sum if done == len(bands) - 1 else None,
                on_fall_back=fell_back.__setitem__,
                **self._options(bands),
            )
            total += estimate
            unexplained += estimate * fell_back
        self._mark(slice(None), 2 * unexplained > total)

    def _from_stand_in(self, progress: Progress) -> None:
        deferred = self.frame.deferred
        looks = reduce(
            Looks.pooled,
            (
                one(portion(progress, done / len(deferred) / 2, (done + 1) / len(deferred) / 2))
                for done, one in enumerate(deferred)
            ),
        )
        assert looks.steadiness is not None
        # Rows with about as many looks go together, in steps of a factor of four.
        steps = np.ceil(np.log(looks.steadiness[self.rows]) / np.log(4) - 0.5).clip(max=0)
        scale, done = deferred[0].scale(), 0
        for step in np.unique(steps):
            alike = replace(self, rows=self.rows[steps == step], share=min(self.share, 4.0**step))
            first, done = done, done + len(alike.rows)
            shares = (0.5 + count / len(self.rows) / 2 for count in (first, done))
            alike._from_looks(looks, scale, portion(progress, *shares))

    def _from_looks(self, looks: Looks, scale: Float64s, progress: Progress) -> None:
        deconvolve_stand_in(
            looks.snapshots[self.rows],
            self.frame.deferred[0].sines.ravel(),
            spacing_wavelengths=looks.spacing_wavelengths,
            looks=max(1.0, self.share * looks.independent),
            progress=progress,
            on_rows=lambda part, new: self._fill(
                part, (new.reshape(-1, *scale.shape) * scale).mean(1)
            ),
            on_fall_back=lambda part, new: self._mark(part, new.reshape(-1, *scale.shape).max(1)),
            **self._options((looks,)),
        )
