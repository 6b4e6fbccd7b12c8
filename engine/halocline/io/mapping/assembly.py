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
from halocline.io.mapping.axes import describe_shape, order_of
from halocline.io.mapping.drafts import Draft
from halocline.io.options import SETUPS
from halocline.io.readers.containers import Container
from halocline.io.recordings import LazyArray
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


def array_samples(container: Container, stored: LazyArray, draft: Draft) -> LazyArray:
    """Return [ping, time, element]."""
    axes = draft.axes or ()
    if container.is_matlab and stored.dtype.kind in "iu":  # v5 packs whole doubles as integers
        stored = Converted(stored, lambda block, _: block, np.result_type(stored.dtype, np.float32))
    if draft.pairs is not None and "ping" not in axes:
        return draft.pairs.as_pings(Rearranged(stored, order_of(axes, ("time", "element"))))
    return Rearranged(stored, order_of(axes, ("ping", "time", "element")))


def check_array(samples: LazyArray) -> None:
    _, n_samples, n_elements = samples.shape
    if n_elements < 2:
        raise InputError("It has one channel, and an array needs two or more. Open it as sound.")
    check_limit(n_elements, MAX_CHANNELS, "channels")
    check_limit(n_samples * n_elements, MAX_PING_VALUES, "values in one ping")


def sound_stretch(
    container: Container, stored: LazyArray, draft: Draft, rate_hz: float, notices: tuple[str, ...]
) -> Stretch:
    """Integers become shares of their type's range, except MATLAB's, which packs doubles so."""
    if stored.dtype.kind == "c":
        raise InputError("Its samples are complex, and sound is real. Open it as an array.")
    scale = 1.0
    if stored.dtype.kind in "iu" and stored.dtype.itemsize <= 4 and not container.is_matlab:
        scale = 2.0 ** (1 - 8 * stored.dtype.itemsize)
        if stored.dtype.kind == "u":
            stored = Converted(stored, lambda block, _: block - 1 / scale, np.float64)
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


def camera_frames(stored: LazyArray, axes: tuple[str, ...], colour_order: str) -> LazyArray:
    """Return [time, row, col, y, x], with RGB last if in colour."""
    lengths = dict(zip(axes, stored.shape, strict=True))
    if stored.dtype.kind == "c":
        raise InputError("Its values are complex, so they are no pictures.")
    grid = [lengths.get(role, 1) for role in ("row", "col", "camera")]
    if grid not in ([3, 3, 1], [1, 1, 9], [1, 1, 1]):
        raise InputError(
            f"Its axes [{', '.join(axes)}], {describe_shape(stored.shape)}, make neither a "
            "3 × 3 array nor a single camera. Check their order."
        )
    check_limit(math.prod(grid) * lengths["y"] * lengths["x"], MAX_FRAME_PIXELS, "pixels a frame")
    colours = lengths.get("colour", 1)
    if colours not in (1, 3, 4):
        raise InputError(f"Its colour axis has {colours} values, not 3. Check the axis order.")
    picture = ("y", "x", "colour") if colours > 1 else ("y", "x")
    frames: LazyArray
    if grid[2] == 9:
        order, camera = order_of(axes, ("time", *picture)), axes.index("camera")
        views = [Rearranged(stored, order, {camera: number}) for number in range(9)]
        rows = Stacked([Stacked(views[first : first + 3]) for first in (0, 3, 6)])
        frames = Rearranged(rows, (2, 0, 1, *range(3, rows.ndim)))
    else:
        frames = Rearranged(stored, order_of(axes, ("time", "row", "col", *picture)))
    if colours == 4 or (colours == 3 and colour_order == "bgr"):
        return Picked(frames, 5, np.array([colour_order.index(letter) for letter in "rgb"]))
    return frames
