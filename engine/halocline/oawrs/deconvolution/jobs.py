"""The public functions: deconvolve an image, or element data."""

import math
from collections.abc import Callable, Iterator
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s, Indices, Mask
from halocline.errors import InputError
from halocline.oawrs.deconvolution.fit import unexplained
from halocline.oawrs.deconvolution.grids import BearingGrid, checked_sines
from halocline.oawrs.deconvolution.inputs import (
    ElementSource,
    ImageSource,
    RowSource,
    StandInSource,
)
from halocline.oawrs.deconvolution.methods import METHODS, Weights, refusal
from halocline.oawrs.deconvolution.neighbours import OFFSETS, with_borrowed_looks
from halocline.oawrs.deconvolution.tapers import taper_weights
from halocline.parallel import map_blocks, usable_cores
from halocline.progress import Progress, silent

OnRows = Callable[[slice, Float64s], None]
OnFallBack = Callable[[slice, Mask], None]

_BLOCK_CELLS = 40_000  # keeps a block's activations in the cache
_GPU_BLOCKS = 16
_MOST_DEAD = 0.45


def deconvolve(
    image: ArrayLike,
    *,
    elements: int,
    looks: float | None = None,
    spacing_wavelengths: float = 0.5,
    taper: str | ArrayLike = "rect",
    method: str = "unrolled",
    sin_bearing: ArrayLike | None = None,
    weights: Weights = None,
    iterations: int | None = None,
    neighbour_gap: int | None = None,
    progress: Progress = silent,
    on_rows: OnRows | None = None,
) -> Float64s:
    """Estimate the incident intensity behind an even line's beamformed image.

    Parameters
    ----------
    image
        Linear intensity [row, cell] or [cell], on which a flat field S beamforms to S.
    elements, spacing_wavelengths
        Of the line that formed it.
    looks
        The independent looks averaged, or `math.inf` for an exact convolution. If it is None, or
        the speckle shows it to be too high, it is measured.
    taper
        The name or the weights of the one that formed the image. Zero marks a dead channel.
    method
        A name in `METHODS`.
    sin_bearing
        Each cell's sine of bearing, by default -1 + 2 * arange(cells) / cells.
    weights, iterations
        A network's own weights file, and the steps of an iterative method.
    neighbour_gap
        If the rows are consecutive ranges or times, how many rows apart they first share no
        samples. The unrolled network then borrows looks from a row's neighbours.
    progress, on_rows
        Called with the share that is done, and with each block of the result in order.

    Returns
    -------
    Linear intensity on the same cells. Silent rows stay zero, and gaps stay NaN.

    Examples
    --------
    >>> sines = np.arange(-320, 320) / 320
    >>> beam = 1 + 100 * (np.sinc(16 * sines) / np.sinc(sines / 2)) ** 2
    >>> sharp = oawrs.deconvolve(beam, elements=32, looks=np.inf, method="am-dcv")
    >>> int((beam > beam.max() / 2).sum()), bool((sharp > sharp.max() / 2).sum() < 5)
    (17, True)
    """
    values = _numbers(image, "The image", "[row, cell] of linear intensity", 2, "iuf")
    _require(refusal("cbf", elements=elements, spacing_wavelengths=spacing_wavelengths))
    grid = BearingGrid(
        checked_sines(sin_bearing, values.shape[1]), int(elements), spacing_wavelengths
    )
    source = ImageSource(values, grid, taper_weights(taper, int(elements)))
    _require_fit(method, source, weights)
    result = _run(source, method, looks, weights, iterations, neighbour_gap, progress, on_rows)
    return result.reshape(np.shape(image))


def deconvolve_snapshots(
    snapshots: ArrayLike,
    *,
    cells: int | None = None,
    spacing_wavelengths: float = 0.5,
    method: str = "unrolled",
    sin_bearing: ArrayLike | None = None,
    taper: str | ArrayLike = "rect",
    looks: float | None = None,
    live: ArrayLike | None = None,
    weights: Weights = None,
    iterations: int | None = None,
    neighbour_gap: int | None = None,
    progress: Progress = silent,
    on_rows: OnRows | None = None,
    on_fall_back: OnFallBack | None = None,
) -> Float64s:
    """Estimate the incident intensity from an even line's complex snapshots.

    The parameters that are not listed are those of `deconvolve`.

    Parameters
    ----------
    snapshots
        [row, look, element], untapered. A flat field S gives each element the power S.
    cells, sin_bearing
        The result lies on `sin_bearing`, or else on `cells` even steps of it.
    taper
        Forms the image for the methods that start from one: all but "unrolled" and "mvdr".
    looks
        How many looks are independent. If it is None or too high, it is measured. It may exceed
        the number of snapshots where they are the triangular factor of many more.
    live
        Flags [element] or [look, element]. Channels under a tenth of the median power are left
        out as well.
    on_fall_back
        Called with a slice of rows and flags [row, cell], where the network's estimate was not
        believed and a plainer one stands in its place.

    Returns
    -------
    Linear intensity [row, cell].

    Examples
    --------
    >>> waves = np.random.default_rng(0).normal(size=(40, 17, 2)) @ [1, 1j]
    >>> snapshots = waves[:, 1:] + waves[:, :1] * np.exp(1j * np.pi * 0.5 * np.arange(16))
    >>> row = oawrs.deconvolve_snapshots(snapshots, cells=40, method="mvdr")
    >>> float(-1 + 2 * row.argmax() / 40)
    0.5
    """
    values = _numbers(snapshots, "The snapshots", "complex [row, look, element]", 3, "c")
    elements = values.shape[2]
    _require(refusal("cbf", elements=elements, spacing_wavelengths=spacing_wavelengths))
    grid = BearingGrid(checked_sines(sin_bearing, cells), elements, spacing_wavelengths)
    shading = taper_weights(taper, elements)
    if method in METHODS and METHODS[method].reads_elements:
        shading = np.ones(elements)
    source = ElementSource(values, grid, shading, live=live)
    _require_fit(method, source, weights)
    result = _run(
        source, method, looks, weights, iterations, neighbour_gap, progress, on_rows, on_fall_back
    )
    return result.reshape((*np.shape(snapshots)[:-2], len(grid.positions)))


def deconvolve_stand_in(
    snapshots: np.ndarray,
    sines: Float64s,
    *,
    spacing_wavelengths: float,
    looks: float,
    method: str,
    weights: Weights,
    iterations: int | None,
    neighbour_gap: int | None,
    progress: Progress,
    on_rows: OnRows,
    on_fall_back: OnFallBack,
) -> Float64s:
    """As `deconvolve_snapshots`, for the even line that stands in for another array."""
    elements = snapshots.shape[2]
    grid = BearingGrid(sines, elements, spacing_wavelengths)
    source = StandInSource(snapshots, grid, np.ones(elements), live=None)
    return _run(
        source, method, looks, weights, iterations, neighbour_gap, progress, on_rows, on_fall_back
    )


def estimate_looks(
    image: ArrayLike,
    *,
    elements: int,
    spacing_wavelengths: float = 0.5,
    taper: str | ArrayLike = "rect",
    sin_bearing: ArrayLike | None = None,
) -> float:
    """The independent looks behind an image, as `deconvolve` measures them from its speckle.

    The parameters are those of `deconvolve`.
    """
    values = _numbers(image, "The image", "[row, cell] of linear intensity", 2, "iuf")
    _require(refusal("am-dcv", elements=elements, spacing_wavelengths=spacing_wavelengths))
    grid = BearingGrid(checked_sines(sin_bearing, values.shape[1]), elements, spacing_wavelengths)
    source = ImageSource(values, grid, taper_weights(taper, elements))
    if not len(source.usable):
        raise InputError("The image is empty, so it has no speckle to count looks by.")
    return source.believed_looks(None)


def _numbers(given: ArrayLike, name: str, layout: str, axes: int, kinds: str) -> np.ndarray:
    """`given` as an array of `axes` axes; a single row may lack the first."""
    values = np.asarray(given)
    if values.ndim == axes - 1:
        values = values[None]
    if values.ndim != axes or values.dtype.kind not in kinds or 0 in values.shape[1:]:
        raise InputError(f"{name} must be {layout}, not {values.dtype} {np.shape(given)}.")
    return values


def _require(reason: str | None) -> None:
    if reason:
        raise InputError(reason)


def _require_fit(method: str, source: RowSource, weights: Weights) -> None:
    reason = refusal(
        method,
        elements=len(source.taper),
        spacing_wavelengths=source.grid.spacing_wavelengths,
        taper=source.taper,
        dead_channels=source.dead_channels,
        weights=weights,
        from_image=isinstance(source, ImageSource),
    )
    _require(reason)


def _run(
    source: RowSource,
    name: str,
    looks: float | None,
    weights: Weights,
    iterations: int | None,
    neighbour_gap: int | None,
    progress: Progress,
    on_rows: OnRows | None,
    on_fall_back: OnFallBack | None = None,
) -> Float64s:
    if looks is not None and not looks >= 1:
        raise InputError(f"The looks must be at least 1, not {looks}.")
    for label, value in (("iterations", iterations), ("neighbour gap", neighbour_gap)):
        if value is not None and not (isinstance(value, Integral) and value >= 1):
            raise InputError(f"The {label} must be a whole number above zero, not {value}.")
    method, usable, count = METHODS[name], source.usable, len(source.scale)
    # With half the places empty, a network darkens an even background towards end-fire.
    too_sparse = method.is_network and source.dead_channels > _MOST_DEAD * len(source.taper)
    if too_sparse:
        method = METHODS["richardson-lucy"]
    progress(0.0)
    solver = method.solver(weights, iterations) if method.solver and len(usable) else None
    believed = source.believed_looks(looks) if solver else math.inf
    reach = max(OFFSETS) * (neighbour_gap or 0)
    checks = method.is_network and method.reads_elements
    borrows = checks and believed < math.inf and 3 * reach < len(usable)

    def work(part: slice) -> tuple[Float64s, Mask]:
        scale = source.scale[part]
        block = np.zeros((len(scale), len(source.grid.positions)))
        fell_back = np.full(block.shape, too_sparse)
        chosen = part.start + np.flatnonzero(scale > 0)
        if len(chosen) and solver is None:
            block[scale > 0] = source.conventional(chosen)
        elif len(chosen) and solver is not None:
            rows = own = source.rows(chosen, believed)
            if borrows and neighbour_gap:
                rows = with_borrowed_looks(rows, _around(source, chosen, neighbour_gap))
            estimate = solver(rows)
            if checks and own.groups and (wrong := unexplained(estimate, own)).any():
                estimate = np.where(wrong, own.image, estimate)
                fell_back[scale > 0] = source.grid.resampled(wrong.astype(float)) > 0.5
            block[scale > 0] = source.grid.resampled(estimate)
        return np.where(source.gaps(part), np.nan, block * scale[:, None]), fell_back

    mapped: Callable[..., Iterator[tuple[Float64s, Mask]]] = map_blocks
    size = max(1, _BLOCK_CELLS // source.grid.cells)
    if method.is_network:
        from halocline.learning.networks import best_device, infer_blocks

        mapped, size = infer_blocks, size * (_GPU_BLOCKS if best_device().type == "cuda" else 1)
    rounds = max(1, math.ceil(count / size / usable_cores()))  # so that the cores finish together
    size = min(size, max(16, math.ceil(count / rounds / usable_cores())))
    parts = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    result = np.empty((count, len(source.grid.positions)))
    for part, (block, fell_back) in zip(parts, mapped(work, parts), strict=True):
        result[part] = block
        if on_fall_back and fell_back.any():
            on_fall_back(part, fell_back)
        if on_rows:
            on_rows(part, block)
        progress(part.stop / count)
    return result


def _around(source: RowSource, chosen: Indices, gap: int) -> Float64s:
    """The images around each row. At the ends, rows farther in stand in for the missing."""
    usable, offsets = source.usable, gap * np.array(OFFSETS)
    places = np.searchsorted(usable, chosen)[:, None]
    outside = (places + offsets < 0) | (places + offsets >= len(usable))
    around = usable[
        places + np.where(outside, -offsets - np.sign(offsets) * gap * max(OFFSETS), offsets)
    ]
    needed, order = np.unique(around, return_inverse=True)
    return source.images(needed)[order.reshape(around.shape)]
