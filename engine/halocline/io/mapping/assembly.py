"""Builds recordings from arrays and values, or says which values are missing."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from halocline.errors import InputError
from halocline.io.faults import NeedsMapping
from halocline.io.lazy import Converted, EndToEnd, Picked, Rearranged, Stacked
from halocline.io.limits import (
    MAX_CHANNELS,
    MAX_FRAME_PIXELS,
    MAX_PING_VALUES,
    check_limit,
)
from halocline.io.mapping.axes import order_of
from halocline.io.mapping.camera_grid import grid_of
from halocline.io.mapping.drafts import Draft
from halocline.io.options import SETUPS, ImportOptions
from halocline.io.readers.containers import Container, Node
from halocline.io.recordings import LazyArray, full_scale
from halocline.io.timeline import Stretch
from halocline.settings import specs


def complete_values(
    path: Path, draft: Draft, overrides: Mapping[str, Any], *, is_complex: bool = False
) -> dict[str, Any]:
    """Return the setup's values, or raise `NeedsMapping` naming those that a person must give."""
    assert draft.kind is not None
    own = specs(SETUPS[draft.kind])
    values = {**draft.values, **overrides}
    needed = {spec.name for spec in own if spec.required} | (draft.doubts.keys() - overrides.keys())
    if draft.kind == "array" and draft.positions_m is None:
        needed.add("element_spacing_m")
    elif draft.kind == "array":
        values["element_spacing_m"] = overrides.get("element_spacing_m")
    if draft.kind == "array" and is_complex:
        needed.add("centre_frequency_hz")
    if draft.kind == "array" and values.get("pulse_s"):
        needed |= {"centre_frequency_hz", "bandwidth_hz"}
    missing = [spec for spec in own if spec.name in needed and values.get(spec.name) is None]
    if missing:
        labels = ", ".join(spec.label.lower() for spec in missing)
        doubts = [f" It has {draft.doubts[s.name]}." for s in missing if s.name in draft.doubts]
        raise NeedsMapping(
            f"{path.name}: It does not state its {labels}{' clearly' * bool(doubts)}."
            f"{''.join(doubts)} Give {' '.join(spec.option for spec in missing)}.",
            tuple(spec.name for spec in missing),
        )
    for spec in own:
        if spec.name in draft.values and spec.name not in overrides:
            try:
                spec.checked(values[spec.name])
            except ValueError as error:
                message = f"{path.name}: {error} Give {spec.option}."
                raise NeedsMapping(message, (spec.name,)) from None
    return values


def reading_notices(draft: Draft, overrides: Mapping[str, Any]) -> tuple[str, ...]:
    """Say which of a foreign file's variables were taken for what."""
    assert draft.kind is not None and draft.dataset is not None
    taken = [
        f"{spec.label.lower()} {draft.values[spec.name]:g} {spec.unit} from {source}"
        for spec in specs(SETUPS[draft.kind])
        if (source := draft.sources.get(spec.name)) and spec.name not in overrides
    ]
    if draft.is_ours:
        return ()
    axes = ", ".join(draft.axes or ())
    return (f"{'; '.join([f'Read {draft.dataset.path} as [{axes}]', *taken])}.",)


def array_samples(stored: LazyArray, draft: Draft) -> LazyArray:
    """Return [ping, time, element]."""
    axes = draft.axes or ()
    stored, scale = _centred(stored, draft)
    if stored.dtype.kind not in "iu" and scale != 1:  # the engine scales integers as it reads
        stored = Converted(stored, lambda block, _: block * scale, stored.dtype)
    if draft.pairs is not None and "ping" not in axes:
        return draft.pairs.as_pings(Rearranged(stored, order_of(axes, ("time", "element"))))
    return Rearranged(stored, order_of(axes, ("ping", "time", "element")))


def sample_range(dataset: Node) -> tuple[float, float]:
    """The middle and half the range of a dataset's counts. Packed values are no counts."""
    assert dataset.dtype is not None
    packing = dataset.attributes.get("scale_factor", 1), dataset.attributes.get("add_offset", 0)
    return full_scale(dataset.dtype) if packing == (1, 0) else (0.0, 1.0)


def _centred(stored: LazyArray, draft: Draft) -> tuple[LazyArray, float]:
    """Return samples about zero, and what turns them into shares of full scale."""
    assert draft.dataset is not None
    middle, half_range = sample_range(draft.dataset)
    if middle or (stored.dtype.kind in "iu" and half_range == 1):
        dtype = np.result_type(stored.dtype, np.float32)
        stored = Converted(stored, lambda block, _: block.astype(dtype) - middle, dtype)
    return stored, 1 / half_range


def check_array(samples: LazyArray) -> None:
    _, n_samples, n_elements = samples.shape
    if n_elements < 2:
        raise InputError("It has one channel, and an array needs two or more. Open it as sound.")
    check_limit(n_elements, MAX_CHANNELS, "channels")
    check_limit(n_samples * n_elements, MAX_PING_VALUES, "values in one ping")


def sound_stretch(
    container: Container, stored: LazyArray, draft: Draft, rate_hz: float, notices: tuple[str, ...]
) -> Stretch:
    if stored.dtype.kind == "c":
        raise InputError("Its samples are complex, and sound is real. Open it as an array.")
    stored, scale = _centred(stored, draft)
    axes = draft.axes or ()
    samples: LazyArray = Rearranged(stored, order_of(axes, ("time", "channel")))
    if "block" in axes and (count := stored.shape[axes.index("block")]) > 1:
        samples = EndToEnd(Rearranged(stored, order_of(axes, ("block", "time", "channel"))))
        notices = (*notices, f"Its {count} blocks are joined end to end.")
    return Stretch(
        path=container.path,
        samples=samples,
        rate_hz=rate_hz,
        scale=scale,
        start_time=draft.start_time,
        notices=notices,
    )


def camera_frames(stored: LazyArray, axes: tuple[str, ...], options: ImportOptions) -> LazyArray:
    """Return [time, row, col, y, x], with RGB last if in colour."""
    lengths = dict(zip(axes, stored.shape, strict=True))
    if stored.dtype.kind == "c":
        raise InputError("Its values are complex, so they are no pictures.")
    grid = [lengths.get(role, 1) for role in ("row", "col", "camera")]
    if grid[2] > 1 and grid[:2] != [1, 1]:
        raise InputError("Name its cameras either by row and col, or as camera; not both ways.")
    check_limit(math.prod(grid) * lengths["y"] * lengths["x"], MAX_FRAME_PIXELS, "pixels a frame")
    colours = lengths.get("colour", 1)
    if colours not in (1, 3, 4):
        raise InputError(f"Its colour axis has {colours} values, not 3. Check the axis order.")
    picture = ("y", "x", "colour") if colours > 1 else ("y", "x")
    frames: LazyArray
    if (count := grid[2]) > 1:
        cols = grid_of(count, options.grid)[1]
        order, camera = order_of(axes, ("time", *picture)), axes.index("camera")
        views = [Rearranged(stored, order, {camera: number}) for number in range(count)]
        rows = Stacked([Stacked(views[first : first + cols]) for first in range(0, count, cols)])
        frames = Rearranged(rows, (2, 0, 1, *range(3, rows.ndim)))
    else:
        frames = Rearranged(stored, order_of(axes, ("time", "row", "col", *picture)))
    if colours == 4 or (colours == 3 and options.colour_order == "bgr"):
        return Picked(frames, 5, np.array(list(map(options.colour_order.index, "rgb"))))
    return frames
