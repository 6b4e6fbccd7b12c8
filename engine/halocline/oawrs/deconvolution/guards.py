"""Protection against the ways in which a bare network goes wrong, and marks for what remains."""

from enum import IntFlag

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Complex128s, Float64s, Mask
from halocline.errors import InputError
from halocline.oawrs.deconvolution.pattern import Rows, blur, conventional_image, group_window
from halocline.oawrs.deconvolution.tapers import taper_weights

_DEAD_SHARE = 0.1  # of the median channel's power
_SILENT_SHARE = 1e-4  # of the louder channels' power
_STRONG_DB = (3.0, 6.0)  # above its own blur, where the correction of a point's level fades in
_COMPARED_LAGS = ((0.35, 0.5), (0.7, 0.9))  # as shares of the aperture
_FROM_ELEMENTS_DB, _FROM_IMAGE_DB = 50.0, 45.0


class Mark(IntFlag):
    """Why a cell of a deconvolved image should not be taken as it looks."""

    ALIASED = 1
    BEYOND_ENDFIRE = 2
    MASKED = 4
    FELL_BACK = 8
    CLIPPED = 16

    @property
    def meaning(self) -> str:
        return ", ".join(_MEANINGS[mark] for mark in self)


_MEANINGS = {
    Mark.ALIASED: "repeats a bearing nearer to broadside",
    Mark.BEYOND_ENDFIRE: "beyond end-fire",
    Mark.MASKED: "too far below a strong target in this row to trust",
    Mark.FELL_BACK: "shown as CBF, since no set of plane waves fits",
    Mark.CLIPPED: "recorded with clipping, so it reads low",
}


def unambiguous_sine(spacing_wavelengths: float) -> float:
    """The largest |sin(bearing)| within one period of element phase."""
    return min(1.0, 0.5 / spacing_wavelengths)


def marks(
    estimate: ArrayLike,
    sin_bearing: ArrayLike,
    *,
    spacing_wavelengths: float,
    from_elements: bool = True,
) -> NDArray[np.uint8]:
    """`Mark` flags [row, cell] for the cells of a deconvolved image that cannot be trusted."""
    intensity, size = np.asarray(estimate), np.abs(np.asarray(sin_bearing, dtype=float))
    beyond = size > 1 + 1e-9
    aliased = ~beyond & (size > unambiguous_sine(spacing_wavelengths) * 1.001)
    reach_db = _FROM_ELEMENTS_DB if from_elements else _FROM_IMAGE_DB
    masked = intensity < np.fmax.reduce(intensity, -1, keepdims=True) * 10 ** (-reach_db / 10)
    columns = Mark.ALIASED.value * aliased + Mark.BEYOND_ENDFIRE.value * beyond
    return columns.astype(np.uint8) | masked * np.uint8(Mark.MASKED)


def find_live_channels(power: ArrayLike, samples: float = np.inf) -> Mask:
    """Which channels of `power` [..., element] reach a tenth of the median.

    A mean of few `samples` falls that low by chance, so the bar is then lower.
    """
    power = np.nan_to_num(np.asarray(power, dtype=float), nan=0, posinf=0)
    bar = min(_DEAD_SHARE, 0.5 * 1e-4 ** (1 / samples))
    # A broken cable can silence most of an array, and the median would then be a dead channel's.
    audible = power >= _SILENT_SHARE * np.quantile(power, 0.8, axis=-1, keepdims=True)
    return power > bar * np.nanmedian(np.where(audible, power, np.nan), axis=-1, keepdims=True)


def require_matching_taper(image: Float64s, window: Float64s, seen: Mask) -> None:
    """Refuse an image [row, cell] that has far less or far more fine detail than its beam pattern.

    Points and speckle both fill the lags roughly in proportion to the window, and a taper thins
    the last of them tenfold or more. Deconvolved with the wrong one, the floor is 12 dB out.
    """
    elements, cells = len(window), len(seen)
    beams = elements * seen.mean()
    if beams < 14 or beams * len(image) < 120:
        return
    fade = np.ones(cells)
    if not seen.all():  # the ends of a sector are fine detail of their own
        first = np.flatnonzero(seen & ~np.roll(seen, 1))[0]
        fade = np.roll(np.pad(np.hanning(seen.sum()), (0, cells - seen.sum())), first)
    lags = np.abs(np.fft.rfft(image * fade))
    middle, last = (slice(round(a * elements), round(b * elements)) for a, b in _COMPARED_LAGS)
    detailed = lags[:, middle].mean(1) > 1e-3 * lags[:, 0]
    if detailed.mean() < 0.5:
        return
    found = np.median(lags[detailed, last].mean(1) / lags[detailed, middle].mean(1))
    expected = window[last].mean() / window[middle].mean()
    if found < expected / 4 or found > max(6 * expected, 0.3):
        raise InputError(
            f"The image is {'smoother' if found < expected else 'sharper'} than this taper of "
            f"{elements} elements makes it. Give the taper, elements and spacing that formed it."
        )


def with_filled_sector(
    snapshots: Complex128s, spacing_wavelengths: float, seeds: ArrayLike
) -> Complex128s:
    """Add noise where no wave can arrive, to bring the sector beyond end-fire up to the floor.

    Under half a wavelength, that sector would be a hole that drags the estimated floor with it.
    """
    elements = snapshots.shape[2]
    size, edge = np.abs(np.fft.fftfreq(2 * elements)), spacing_wavelengths
    if edge + 0.5 / elements >= 0.5:
        return snapshots
    hann = taper_weights("hann", elements)
    beams = np.abs(np.fft.fft(snapshots * hann, 2 * elements)) ** 2
    image = beams.mean(1) / np.sum(hann**2)
    floor = np.quantile(image[:, size <= edge], 0.35, axis=1)
    there = np.quantile(image[:, size >= (edge + 0.5) / 2], 0.35, axis=1)
    lacking = np.sqrt(np.maximum(floor - there, 0) / 2)[:, None, None]
    unseen = np.flatnonzero(size > edge)
    generators = map(np.random.default_rng, np.asarray(seeds))  # a row's noise is its own
    shape = (snapshots.shape[1], 2 * len(unseen))
    waves = np.array([rng.standard_normal(shape) for rng in generators]).view(complex)
    steering = np.exp(1j * np.pi / elements * np.outer(unseen, range(elements)))
    return snapshots + waves * lacking @ (steering / np.sqrt(2 * elements))


def with_measured_levels(estimate: Float64s, rows: Rows) -> Float64s:
    """Give strong points the energy that the beams measured, which a network tends to understate.

    Applied everywhere, the same correction would bring the speckle back.
    """
    image, window = rows.image, rows.window
    if rows.groups:
        hann = taper_weights("hann", len(window))
        image, window = conventional_image(rows.groups, hann), group_window(rows.groups, hann)
    model = blur(estimate, window)
    start_db, full_db = _STRONG_DB
    strong = estimate > model * 10 ** (start_db / 10)
    fade = (10 * np.log10(estimate[strong] / model[strong]) - start_db) / (full_db - start_db)
    corrected = estimate.copy()
    corrected[strong] *= (image[strong] / model[strong]) ** np.minimum(fade, 1)
    return corrected
