"""Builds recordings from arrays and values, or says which values are missing."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import NeedsMapping
from halocline.io.lazy import (
    Box,
    Converted,
    EndToEnd,
    Fetched,
    Picked,
    Rearranged,
    Stacked,
    box_shape,
)
from halocline.io.limits import (
    MAX_CHANNELS,
    MAX_FRAME_PIXELS,
    check_limit,
)
from halocline.io.mapping.axes import ROLES, order_of
from halocline.io.mapping.camera_grid import grid_of
from halocline.io.mapping.drafts import Draft
from halocline.io.options import SETUPS, ImportOptions
from halocline.io.readers.containers.cf import declared_type, packing
from halocline.io.readers.containers.tree import Node
from halocline.io.recordings import LazyArray, full_scale
from halocline.io.timeline.stretches import Stretch
from halocline.settings import specs


def complete_values(
    path: Path, draft: Draft, overrides: Mapping[str, Any], *, is_complex: bool = False
) -> dict[str, Any]:
    """Return the setup's values, or raise `NeedsMapping` naming those that a person must give."""
    assert draft.kind is not None
    own = specs(SETUPS[draft.kind])
    values = {**draft.values, **overrides}
    needed = {spec.name for spec in own if spec.required} | (draft.doubts.keys() - overrides.keys())
    if draft.kind == "array" and draft.placement is None:
        needed.add("element_spacing_m")
    elif draft.kind == "array":
        needed.discard("element_spacing_m")
        values["element_spacing_m"] = overrides.get("element_spacing_m")
    if draft.kind == "array" and is_complex:
        needed.add("centre_frequency_hz")
    if draft.kind == "array" and values.get("pulse_s"):
        needed |= {"centre_frequency_hz", "bandwidth_hz"}
    missing = [spec for spec in own if spec.name in needed and values.get(spec.name) is None]
    if missing:
        labels = ", ".join(spec.label.lower() for spec in missing)
        doubts = [f" It has {draft.doubts[s.name]}." for s in missing if s.name in draft.doubts]
        lacks_spacing = any(spec.name == "element_spacing_m" for spec in missing)
        hint = " Elements that make no even line take --positions instead." * lacks_spacing
        raise NeedsMapping(
            f"{path.name}: It does not state its {labels}{' clearly' * bool(doubts)}."
            f"{''.join(doubts)}{hint} Give {' '.join(spec.option for spec in missing)}.",
            tuple(spec.name for spec in missing),
        )
    for spec in own:
        if spec.name in draft.values and spec.name not in overrides:
            try:
                spec.checked(values[spec.name])
            except InputError as error:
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
    if draft.kind != "cameras" and (half_range := sample_range(draft.dataset)[1]) > 1:
        taken.append(f"full scale is {half_range:.0f} counts")
    axes = ", ".join(draft.axes or ())
    return (f"{'; '.join([f'Read {draft.dataset.path} as [{axes}]', *taken])}.", *draft.remarks)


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
    is_packed = packing(dataset.attributes) != (1, 0)
    return (0.0, 1.0) if is_packed else full_scale(declared_type(dataset.dtype, dataset.attributes))


def _centred(stored: LazyArray, draft: Draft) -> tuple[LazyArray, float]:
    """Return samples about zero, and what turns them into shares of full scale."""
    assert draft.dataset is not None
    middle, half_range = sample_range(draft.dataset)
    if middle or (stored.dtype.kind in "iu" and half_range == 1):
        dtype = np.result_type(stored.dtype, np.float32)
        stored = Converted(stored, lambda block, _: block.astype(dtype) - middle, dtype)
    return stored, 1 / half_range


def check_array(samples: LazyArray) -> None:
    if samples.shape[2] < 2:
        raise InputError("It has one channel, and an array needs two or more. Open it as sound.")
    check_limit(samples.shape[2], MAX_CHANNELS, "channels")


def stretch_of(
    path: Path, stored: LazyArray, draft: Draft, rate_hz: float, notices: tuple[str, ...]
) -> Stretch:
    """A file's sound, or its one ping, as a part of a timeline."""
    if stored.dtype.kind == "c" and draft.kind == "sound":
        raise InputError("Its samples are complex, and sound is real. Open it as an array.")
    stored, scale = _centred(stored, draft)
    axes = draft.axes or ()
    block, _, channel = ROLES[str(draft.kind)]
    samples: LazyArray = Rearranged(stored, order_of(axes, ("time", channel)))
    count = stored.shape[axes.index(block)] if block in axes else 1
    if draft.kind == "array" and (count > 1 or draft.pairs):
        raise InputError(
            "It holds several pings, so it cannot join other files or skip its start. "
            "Open one at a time, or use halocline batch."
        )
    if count > 1:
        samples = EndToEnd(Rearranged(stored, order_of(axes, (block, "time", channel))))
        notices = (*notices, f"Its {count} blocks are joined end to end.")
    return Stretch(
        path=path,
        samples=samples,
        rate_hz=rate_hz,
        scale=scale,
        start_time=draft.start_time,
        runs=draft.runs,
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


def demosaiced(frames: LazyArray, pattern: str) -> LazyArray:
    """Colour from the raw frames of a sensor with a Bayer filter."""
    import cv2

    if len(frames.shape) != 5 or frames.dtype not in (np.uint8, np.uint16):
        raise InputError("Only mono frames of 8 or 16 bits can hold a Bayer pattern.")
    code = getattr(cv2, f"COLOR_Bayer{pattern.upper()}2RGB")

    def fetch(box: Box) -> NDArray[Any]:
        raw = np.ascontiguousarray(frames[box[:3]])
        out = np.empty(box_shape(box), frames.dtype)
        for view in np.ndindex(raw.shape[:3]):
            out[view] = cv2.cvtColor(raw[view], code)[box[3:]]
        return out

    return Fetched((*frames.shape, 3), frames.dtype, fetch)
