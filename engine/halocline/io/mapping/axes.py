"""Names the axes of a dataset, and puts them in the order that the engine expects."""

import re
from collections.abc import Sequence

from halocline.errors import InputError
from halocline.io.options import ImportOptions
from halocline.io.readers.containers import Node

SPARE = "-"  # an axis of length 1 that means nothing
ROLES = {
    "array": ("ping", "time", "element"),
    "sound": ("block", "time", "channel"),
    "cameras": ("time", "row", "col", "camera", "y", "x", "colour"),
}
_NEEDED = {"array": {"time", "element"}, "sound": {"time"}, "cameras": {"y", "x"}}
_SAME_ROLE = {
    "array": {"channel": "element", "block": "ping"},
    "sound": {"element": "channel", "ping": "block"},
    "cameras": {"color": "colour", "column": "col", "frame": "time"},
}
_MUCH_LONGER = 4


def name_axes(
    node: Node, kind: str, options: ImportOptions, *, time_axis: int | None, is_ours: bool
) -> tuple[str, ...] | None:
    """Return a role for each axis, or None if a person has to say.

    `time_axis` is the one that a time vector in the file points to.
    """
    shape = node.shape or ()
    if options.axes:
        return _checked(_roles(re.findall(r"[^\s,;]+", options.axes), kind), shape, kind)
    if options.time_axis is not None:
        if options.time_axis >= len(shape):
            raise InputError(f"There is no axis {options.time_axis} in {describe_shape(shape)}.")
        time_axis, is_ours = options.time_axis, True
    else:
        named = _roles(node.axis_names, kind)
        if named and _NEEDED[kind] <= set(named) <= set(ROLES[kind]):
            return _checked(named, shape, kind)
        time_axis = named.index("time") if "time" in named else time_axis
    if kind == "cameras":
        roles = _camera_axes(shape, time_axis, is_ours=is_ours)
    else:
        roles = _signal_axes(shape, ROLES[kind], time_axis, is_ours=is_ours)
    return None if roles is None else _checked(roles, shape, kind)


def likely_axes(shape: tuple[int, ...], kind: str) -> tuple[str, ...]:
    """A first guess for a person to correct: the longest axes are time, or the picture."""
    by_length = sorted(range(len(shape)), key=lambda axis: -shape[axis])
    if kind == "cameras":
        picture, rest = sorted(by_length[:2]), sorted(by_length[2:])
        named = dict(zip(picture, ("y", "x"), strict=False))
        threes = [axis for axis in rest if shape[axis] == 3]
        roles = ("colour",) if len(threes) == 1 else ("row", "col", "colour")
        named |= dict(zip(threes, roles, strict=False))
        others = [axis for axis in by_length if axis not in named]
        named |= dict(zip(others, ("time", "camera"), strict=False))
    else:
        named = dict(zip(by_length, ("time", ROLES[kind][2], ROLES[kind][0]), strict=False))
    return tuple(named.get(axis, SPARE) for axis in range(len(shape)))


def order_of(axes: Sequence[str], wanted: Sequence[str]) -> list[int | None]:
    return [axes.index(role) if role in axes else None for role in wanted]


def describe_shape(shape: Sequence[int]) -> str:
    return " × ".join(map(str, shape)) or "a single value"


def _roles(names: Sequence[str], kind: str) -> tuple[str, ...]:
    return tuple(_SAME_ROLE[kind].get(name.lower(), name.lower()) for name in names)


def _checked(roles: tuple[str, ...], shape: tuple[int, ...], kind: str) -> tuple[str, ...]:
    if len(roles) != len(shape):
        raise InputError(f"{len(roles)} axes are named, but the data is {describe_shape(shape)}.")
    for role, length in zip(roles, shape, strict=True):
        if role == SPARE and length == 1:
            continue
        if role not in ROLES[kind] or roles.count(role) > 1:
            raise InputError(f"Name each axis once, from {', '.join(ROLES[kind])}; not “{role}”.")
    if missing := sorted(_NEEDED[kind] - set(roles)):
        raise InputError(f"The data, {describe_shape(shape)}, has no {missing[0]} axis.")
    return roles


def _signal_axes(
    shape: tuple[int, ...], roles: tuple[str, ...], time_axis: int | None, *, is_ours: bool
) -> tuple[str, ...] | None:
    long = [axis for axis, length in enumerate(shape) if length != 1 or axis == time_axis]
    if is_ours and len(shape) <= 3:
        long = list(range(len(shape)))
    if not long or len(long) > (3 if is_ours else 2):
        return None
    if time_axis is None:
        first, last = long[-2:] if len(long) > 1 else long * 2
        if shape[last] >= _MUCH_LONGER * shape[first] or shape[first] == 1:
            time_axis = last
        elif is_ours or first == last or shape[first] >= _MUCH_LONGER * shape[last]:
            time_axis = first
        else:
            return None
    others = [axis for axis in long if axis != time_axis]
    named = {time_axis: "time"} | dict(zip(others[::-1], (roles[2], roles[0]), strict=False))
    return tuple(named.get(axis, SPARE) for axis in range(len(shape)))


def _camera_axes(
    shape: tuple[int, ...], time_axis: int | None, *, is_ours: bool
) -> tuple[str, ...] | None:
    """Only orders that end in the picture are told from the shape alone."""
    picture = ("y", "x", "colour") if shape[-1:] in ((3,), (4,)) else ("y", "x")
    if len(shape) < len(picture) or min(shape[-len(picture) :][:2]) < 4:
        return None
    leading = list(shape[: -len(picture)])
    if time_axis is None:
        is_still = leading in ([], [3, 3]) or (leading == [9] and not is_ours)
        time_axis = None if is_still else 0
    if time_axis is not None:
        if time_axis >= len(leading):
            return None
        del leading[time_axis]
    if len(leading) > 2 or (len(leading) == 2 and not is_ours and leading != [3, 3]):
        return None
    roles = [[], ["camera"], ["row", "col"]][len(leading)]
    if time_axis is not None:
        roles.insert(time_axis, "time")
    elif leading == [9]:  # nine cameras, or nine frames of one
        return None
    return (*roles, *picture)
