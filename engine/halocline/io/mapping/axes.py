"""Names the axes of a dataset, and puts them in the order that the engine expects."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

from halocline.errors import InputError
from halocline.io.limits import MAX_CHANNELS
from halocline.io.options import ImportOptions

SPARE = "-"  # an axis of length 1 that means nothing
ROLES = {
    "array": ("ping", "time", "element"),
    "sound": ("block", "time", "channel"),
    "cameras": ("time", "row", "col", "camera", "y", "x", "colour"),
}
_NEEDED = {"array": {"time"}, "sound": {"time"}, "cameras": {"y", "x"}}
_OTHER_WORDS = {
    "time": "t times sample samples frame frames",
    "channel": "channels chan ch element elements locus loci distance sensor station trace "
    "receiver hydrophone",
    "block": "blocks ping pings pingtime shot",
    "colour": "color rgb",
    "col": "column",
    "camera": "cam view",
    "y": "height",
    "x": "width",
}
_ROLE_OF_WORD = {word: role for role, words in _OTHER_WORDS.items() for word in words.split()}
_OF_AN_ARRAY = {"channel": "element", "block": "ping"}
_MUCH_LONGER = 4
_FEW_SAMPLES = 32  # no recording is as short as this, and few are twice as long
_FIBRE_HZ_CHANNELS = 4e8  # each sample waits for light to return past channels 0.25 m apart


class Evidence(NamedTuple):
    """What the file says about the axes of its samples."""

    names: Sequence[str] = ()
    time_axes: Set[int] = frozenset()
    rate_hz: float | None = None
    is_fibre: bool = False
    is_ours: bool = False


def name_axes(
    shape: tuple[int, ...], kind: str, options: ImportOptions, evidence: Evidence
) -> tuple[str, ...] | None:
    """Return a role for each axis, or None if a person has to say."""
    if options.axes:
        return _checked(_roles(re.findall(r"[^\s,;]+", options.axes), kind), shape, kind)
    if options.time_axis is not None:
        if options.time_axis >= len(shape):
            raise InputError(f"There is no axis {options.time_axis} in {describe_shape(shape)}.")
        time_axes, evidence = {options.time_axis}, evidence._replace(is_ours=True)
    else:
        named = _roles(evidence.names, kind)
        time_axes = {axis for axis, role in enumerate(named) if role == "time"}
        if not time_axes and len(named) == 2 and named.count(ROLES[kind][2]) == 1:
            time_axes = {1 - named.index(ROLES[kind][2])}
        if len(shape) == 2 or not time_axes:  # with more axes, a vector may time the pings
            time_axes |= evidence.time_axes
        if len(time_axes) > 1:
            return None
        if _NEEDED[kind] <= set(named) <= set(ROLES[kind]) and len(set(named)) == len(named):
            return _checked(named, shape, kind)
    time_axis = min(time_axes, default=None)
    if kind == "cameras":
        roles = _camera_axes(shape, time_axis, is_ours=evidence.is_ours)
    else:
        roles = _signal_axes(shape, ROLES[kind], time_axis, evidence)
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
    words = (name.lower().replace("_", "") for name in names)
    roles = (_ROLE_OF_WORD.get(word, word) for word in words)
    return tuple(_OF_AN_ARRAY.get(role, role) if kind == "array" else role for role in roles)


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


def _is_plainly_time(long: int, short: int, evidence: Evidence, *, comes_first: bool) -> bool:
    """A fibre's file may be a few samples of very many channels, so length alone proves little."""
    if long < _MUCH_LONGER * short:
        return False
    if evidence.is_ours or short <= _FEW_SAMPLES or long > MAX_CHANNELS:
        return True
    if long * (evidence.rate_hz or 0) > _FIBRE_HZ_CHANNELS:
        return True
    if evidence.is_fibre:
        return False
    return comes_first or (short <= 2 * _FEW_SAMPLES and long >= 50 * short)


def _signal_axes(
    shape: tuple[int, ...], roles: tuple[str, ...], time_axis: int | None, evidence: Evidence
) -> tuple[str, ...] | None:
    long = [axis for axis, length in enumerate(shape) if length != 1 or axis == time_axis]
    if evidence.is_ours and len(shape) <= 3:
        long = list(range(len(shape)))
    if not long or len(long) > (3 if evidence.is_ours else 2):
        return None
    if time_axis is None:
        first, last = long[-2:] if len(long) > 1 else long * 2
        lengths = shape[first], shape[last]
        if shape[first] == 1 or _is_plainly_time(*lengths[::-1], evidence, comes_first=False):
            time_axis = last
        elif (
            evidence.is_ours
            or first == last
            or _is_plainly_time(*lengths, evidence, comes_first=True)
        ):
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
    if len(leading) > 2 or (len(leading) == 2 and not is_ours and leading[0] != leading[1]):
        return None
    roles = [[], ["camera"], ["row", "col"]][len(leading)]
    if time_axis is not None:
        roles.insert(time_axis, "time")
    elif leading == [9]:  # nine cameras, or nine frames of one
        return None
    return (*roles, *picture)
