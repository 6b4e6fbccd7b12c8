"""Hands beams to a deconvolution method, with the beam pattern and looks that they really have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.oawrs import deconvolution
from halocline.oawrs.beamforming.beams import Beams, Frame, Image
from halocline.oawrs.beamforming.snapshots import Looks
from halocline.oawrs.deconvolution.jobs import deconvolve_stand_in
from halocline.oawrs.settings import MethodSettings
from halocline.progress import Progress, portion, silent

Rows = NDArray[np.intp]
# The share of its looks that is believed of a row recorded whole, in part, and hardly at all.
_RECORDED_SHARES = (1.0, 0.45, 0.0)
_SHARE_LIMITS = (0.75, 0.35)


@dataclass(frozen=True, eq=False)
class Sharpened:
    """One of each for every frame."""

    images: list[Image]
    marks: list[NDArray[np.uint8]]  # `deconvolution.Mark` flags


def refusal(beams: Beams, settings: MethodSettings) -> str | None:
    """Why the method cannot deconvolve these beams, if it cannot."""
    if settings.method == "cbf":
        return None
    if beams.frames[0].deferred:
        return None
    if beams.elements is None:
        return (
            "The image does not record its beam pattern. Give its elements, their spacing in "
            "wavelengths and the image's taper."
        )
    spacings = [looks.spacing_wavelengths for looks in beams.frames[0].looks]
    for spacing in [beams.spacing_wavelengths] if _from_image(beams, settings) else spacings:
        reason = deconvolution.refusal(
            settings.method,
            elements=beams.elements,
            spacing_wavelengths=spacing,
            taper=beams.taper,
            dead_channels=min(len(beams.missing_elements), 1),
            weights=Path(settings.weights) if settings.weights else None,
        )
        if reason:
            return reason
    return None


def deconvolve_beams(
    beams: Beams,
    settings: MethodSettings,
    progress: Progress = silent,
    *,
    on_partial: Callable[[list[Image]], None] = lambda images: None,
) -> list[Image]:
    """One image for each frame. `on_partial` sees them as they fill in."""
    return sharpen(beams, settings, progress, on_partial=on_partial).images


def sharpen(
    beams: Beams,
    settings: MethodSettings,
    progress: Progress = silent,
    *,
    on_partial: Callable[[list[Image]], None] = lambda images: None,
) -> Sharpened:
    """As `deconvolve_beams`, with the marks."""
    if reason := refusal(beams, settings):
        raise InputError(reason)
    if settings.method == "cbf":
        return Sharpened(beams.cbf, [marks(beams, settings, cbf) for cbf in beams.cbf])
    images = [np.full_like(cbf, np.nan) for cbf in beams.cbf]
    done, total = 0, len(beams.rows) * len(images)
    for frame, image in zip(beams.frames, images, strict=True):
        for group, share in _by_share(frame):

            def fill(
                part: slice, block: Float64s, image: Image = image, group: Rows = group
            ) -> None:
                image[group[part]] = block
                on_partial(images)

            step = portion(progress, done / total, (done + len(group)) / total)
            _deconvolve(beams, frame, group, share, settings, fill, step)
            done += len(group)
    return Sharpened(images, [marks(beams, settings, image) for image in images])


def marks(beams: Beams, settings: MethodSettings, image: Image) -> NDArray[np.uint8]:
    """`deconvolution.Mark` flags for the cells of a deconvolved image that cannot be trusted."""
    return deconvolution.marks(
        image,
        beams.sines,
        spacing_wavelengths=beams.spacing_wavelengths if beams.unambiguous_deg < 90 else 0.5,
        from_elements=not _from_image(beams, settings),
    )


def _from_image(beams: Beams, settings: MethodSettings) -> bool:
    """Methods made for an image get the very one on screen, if one beam pattern describes it."""
    if beams.frames[0].deferred:
        return False
    bands = len(beams.frames[0].looks)
    reads_elements = deconvolution.METHODS[settings.method].reads_elements
    one_pattern = bands == 1 and not (beams.missing_elements and len(beams.subapertures) > 1)
    return bands == 0 or (one_pattern and not reads_elements)


def _by_share(frame: Frame) -> Iterator[tuple[Rows, float]]:
    """Part of a sweep is a narrower band and so fewer looks. Told more, methods invent peaks."""
    kind = np.digitize(np.broadcast_to(frame.recorded, len(frame.cbf)), _SHARE_LIMITS)
    for index, share in enumerate(_RECORDED_SHARES):
        if (kind == index).any():
            yield np.flatnonzero(kind == index), share


def _deconvolve(
    beams: Beams,
    frame: Frame,
    rows: Rows,
    share: float,
    settings: MethodSettings,
    fill: Callable[[slice, Float64s], None],
    progress: Progress,
) -> None:
    parts = list(beams.subapertures)
    counts = [max(1.0, share * looks.independent_over(parts)) for looks in frame.looks]
    # With few looks, the compressed pulse reaches into the next row.
    apart = all(share * looks.independent >= 3 for looks in frame.looks)
    options: dict[str, Any] = {
        "method": settings.method,
        "taper": beams.taper,
        "sin_bearing": beams.sines,
        "weights": Path(settings.weights) if settings.weights else None,
        "iterations": settings.iterations,
        "neighbour_gap": (1 if apart else 2) if frame.looks and share else None,
    }
    if frame.deferred:
        first = frame.deferred[0]
        looks = reduce(Looks.pooled, (one(portion(progress, 0, 0.5)) for one in frame.deferred))
        scale = first.scale()
        del options["taper"], options["sin_bearing"]
        options["neighbour_gap"] = (1 if share * looks.independent >= 3 else 2) if share else None
        deconvolve_stand_in(
            looks.snapshots[rows],
            first.sines.ravel(),
            spacing_wavelengths=looks.spacing_wavelengths,
            looks=max(1.0, share * looks.independent),
            progress=portion(progress, 0.5, 1),
            on_rows=lambda part, block: fill(
                part, (block.reshape(-1, *scale.shape) * scale).mean(1) + 0 * frame.cbf[rows[part]]
            ),
            **options,
        )
        return
    if _from_image(beams, settings):
        assert beams.elements is not None
        present = ~np.isin(
            np.arange(beams.elements) + (parts[0].start if parts else 0), beams.missing_elements
        )
        options["taper"] = present * deconvolution.taper_weights(beams.taper, beams.elements)
        deconvolution.deconvolve(
            frame.cbf[rows],
            elements=beams.elements,
            looks=counts[0] if counts else beams.looks,
            spacing_wavelengths=beams.spacing_wavelengths,
            progress=progress,
            on_rows=fill,
            **options,
        )
        return
    earlier_bands = 0 * frame.cbf[rows]  # NaN in the gaps

    def fill_sum(part: slice, block: Float64s) -> None:
        fill(part, earlier_bands[part] + block)

    for index, (looks, count) in enumerate(zip(frame.looks, counts, strict=True), 1):
        snapshots, live = looks.by_subaperture(parts, rows)
        estimate = deconvolution.deconvolve_snapshots(
            snapshots,
            spacing_wavelengths=looks.spacing_wavelengths,
            looks=count,
            live=live,
            progress=portion(progress, (index - 1) / len(counts), index / len(counts)),
            on_rows=fill_sum if index == len(counts) else None,
            **options,
        )
        earlier_bands += estimate
