"""Patches of the map that stand above the seabed, and how well each ping bears them out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from halocline.array_types import Float32s, Floats, Indices, Mask
from halocline.oawrs.survey.ping_model import PingModel
from halocline.parallel import map_blocks
from halocline.progress import Progress

MOST_PATCHES = 300
_POINT_SPREAD = 1.5  # in beams and cells together: how wide the modes' delays may leave a point
_POINT_DEPTH = 5.0  # cells of range, which do not widen with distance as a beam does
_POINT_CONTRAST = 10.0  # of a point's nine cells over what surrounds them
_SKIRT = 2  # cells round a patch into which its strength may have leaked
_SQUARE = np.ones((3, 3), bool)


@dataclass(frozen=True, kw_only=True, eq=False)
class Patch:
    is_point: bool
    core: tuple[Indices, Indices]  # the rows and columns within its outline
    cells: tuple[Indices, Indices]  # the same with its skirt
    excess: Float32s  # of each of `cells`, over its surroundings
    surroundings: float


@dataclass(frozen=True, kw_only=True)
class Support:
    """What the pings say of one patch."""

    scale: float  # of its strength on the map, which fits them best
    error: float  # the standard error of that scale
    evidence: float  # the log of the likelihood ratio against its absence
    share: float  # of the pings that could tell, those in which it is there


def find_patches(
    strength: Float32s, heard: Mask, plain: Mask, contrast: float, beam_cells: Floats
) -> list[Patch]:
    """Points first, even within a shoal, and then what still stands `contrast` over the seabed.

    The seabed is judged from the `plain` cells.
    """
    floor, rest = contrast * seabed(strength, plain), strength.copy()
    across: Floats = _POINT_SPREAD * (1 + beam_cells)
    point_cells = across * np.minimum(across, _POINT_DEPTH)
    patches = []
    nine = ndimage.uniform_filter(strength, 3)
    peaks = heard & (nine == ndimage.maximum_filter(nine, 7)) & (nine > floor)
    for row, column in np.argwhere(peaks).tolist():
        radius = max(4, int(beam_cells[row, column]))
        down, along = (slice(max(at - radius - 2, 0), at + radius + 3) for at in (row, column))
        window = down, along
        north, east = np.indices(rest[window].shape) + np.array([[[down.start]], [[along.start]]])
        away = np.hypot(north - row, east - column)
        around = float(np.percentile(rest[window][away > radius], 75))
        excess = (rest[window] - around).clip(0) * (away <= radius)
        core = excess > excess.max() / 10
        if (
            nine[row, column] > _POINT_CONTRAST * around
            and _area(excess) < point_cells[row, column]
        ):
            rest[window] -= excess
            inside, cells = ((north[m], east[m]) for m in (core, excess > 0))
            patches.append(
                Patch(
                    is_point=True,
                    core=inside,
                    cells=cells,
                    excess=excess[excess > 0],
                    surroundings=around,
                )
            )
    above = heard & (rest > floor)
    labels, _ = ndimage.label(ndimage.binary_closing(above, _SQUARE) | above, _SQUARE)
    distance, nearest = ndimage.distance_transform_edt(labels == 0, return_indices=True)
    reached = np.where(distance <= 3 * _SKIRT, labels[tuple(nearest)], 0)
    for label, window in enumerate(ndimage.find_objects(reached), 1):
        own, away = reached[window] == label, distance[window]
        outer = rest[window][own & (away > _SKIRT)]
        around = float(np.median(outer if outer.size else floor[window] / contrast))
        core, cells = (
            (north + window[0].start, east + window[1].start)
            for north, east in (np.nonzero(own & (away <= reach)) for reach in (0, _SKIRT))
        )
        excess = (rest[cells] - around).clip(0)
        if excess.any():
            patches.append(
                Patch(
                    is_point=_area(excess) < float(point_cells[core].mean()),
                    core=core,
                    cells=cells,
                    excess=excess,
                    surroundings=around,
                )
            )
    return sorted(patches, key=lambda patch: -patch.excess.sum())


def _area(excess: Float32s) -> float:
    """The cells of an even patch with the same sum and the same sum of squares."""
    return float(excess.sum() ** 2 / np.square(excess).sum()) if excess.any() else np.inf


def seabed(strength: Float32s, plain: Mask) -> Float32s:
    """A quadratic through the lower levels: it follows a slope or a wrong loss, not a shoal."""
    north, east = np.meshgrid(*(np.linspace(-1, 1, size) for size in strength.shape), indexing="ij")
    terms = np.stack([north**0, north, east, north**2, north * east, east**2], axis=-1)
    every = max(1, int(plain.sum()) // 5000)
    known, level = terms[plain][::every], np.log(strength[plain][::every])
    if len(level) < 10 * terms.shape[-1]:
        return np.full_like(strength, np.median(strength))
    fitted = np.full(len(level), np.percentile(level, 30))
    for _ in range(6):
        weight = 1 / (1 + ((level - fitted) / 0.7) ** 2)
        slopes = np.linalg.lstsq(known * weight[:, None], level * weight)[0]
        fitted = known @ slopes
    return np.exp((terms @ slopes).clip(fitted.min(), fitted.max())).astype(np.float32)


def weigh(
    patches: Sequence[Patch], strength: Float32s, models: Sequence[PingModel], progress: Progress
) -> list[Support]:
    def one(model: PingModel) -> list[tuple[float, float, float]]:
        mean, told = model.predict(strength.ravel()) + model.noise, []
        for patch in patches:
            alone = np.zeros_like(strength)
            alone[patch.cells] = patch.excess
            share = (model.predict(alone.ravel()) / mean).clip(0, 1 - 1e-6)
            ratio = model.heard / mean
            without = ratio * share / (1 - share) + np.log1p(-share)
            sums = (share**2, share * (ratio - 1), without)
            information, pull, evidence = (float(np.vdot(model.looks, each)) for each in sums)
            told.append((information, pull, evidence))
        return told

    by_ping = []
    for told in map_blocks(one, models if patches else ()):
        by_ping.append(told)
        progress(len(by_ping) / len(models))
    return [_support(*np.array(each).T) for each in zip(*by_ping, strict=True)]


def _support(information: Float32s, pull: Float32s, evidence: Float32s) -> Support:
    total = max(float(information.sum()), 1e-12)
    scales, weights = 1 + pull / np.maximum(information, 1e-12), information / total
    scale = 1 + float(pull.sum()) / total
    # Pings that disagree by more than speckle explains show an error of the model, or movement.
    pings = 1 / max(float(weights @ weights), 1e-12)
    scatter = float(weights @ (scales - scale) ** 2) / max(pings - 1, 1)
    telling = information > min(2, information.max() / 2)
    return Support(
        scale=scale,
        error=max(scatter, 1 / total) ** 0.5,
        evidence=float(evidence.sum()),
        share=float(np.mean(evidence[telling] > 0)) if telling.any() else 0.0,
    )
