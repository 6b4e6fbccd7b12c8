"""What a foreign file says about which of its dataset's axes is time."""

import re
from collections.abc import Sequence

from halocline.io.mapping.stated_values import Stated
from halocline.io.mapping.time_vectors import time_vector
from halocline.io.readers.containers.tree import Node, shared_depth
from halocline.io.units import split_unit

_LISTS_OF_NAMES = {"dimensions", "dims", "arraydimensions", "dimensionnames", "axes", "axisnames"}
_COUNT_OF = r"(n|no|num|number|numberof|nb)?({0})s?(?(1)|count)"
_TIME_COUNT = re.compile(
    _COUNT_OF.format("t|pts|samp|sample|timesample|time") + "|samplesperchannel"
)
_CHANNEL_COUNT = re.compile(
    _COUNT_OF.format("x|ch|chan|channel|loci|element|sensor|trace|hydrophone")
)
_DURATIONS = {"duration", "streamtime", "recordlength"}
_CHANNEL_VECTOR = re.compile(
    r"(coord|sensor)?(channel|distance|locus|loci|station)(s|numbers?|ids?)?"
)


def axis_names(dataset: Node, said: Sequence[Stated]) -> tuple[str, ...]:
    """As netCDF names them, or PRODML's `Dimensions` and its like."""
    if any(dataset.axis_names):
        return dataset.axis_names
    lists = [each for each in said if each.plain_name in _LISTS_OF_NAMES and not each.is_aside]
    for stated in sorted(lists, key=lambda each: -each.nearness):
        text = ",".join(map(str, stated.value)) if isinstance(stated.value, list) else stated.value
        names = (
            re.findall(r"[^\W\d][\w]*", re.sub(r"\([^),]*\)", "", text))
            if isinstance(text, str)
            else []
        )
        if len(names) == len(dataset.shape or ()):
            return tuple(names)
    return ()


def time_axes(
    dataset: Node, nodes: Sequence[Node], said: Sequence[Stated], rate_hz: float | None
) -> set[int]:
    """The axes that a time vector, a count or a duration points to: more than one is a conflict."""
    shape, long = dataset.shape or (), dataset.long_axes
    if vector := time_vector(dataset, nodes, [n for n in shape if n > 1]):
        found = {axis for axis in long if shape[axis] == vector.size}
        if len(found) == 1:
            return found
    if len(long) != 2 or shape[long[0]] == shape[long[1]]:
        return set()
    times, channels = set(), set()
    for stated in said:
        name, value = stated.plain_name, stated.value
        if stated.is_aside or not isinstance(value, int | float) or not 0 <= value < 1e15:
            continue
        if _TIME_COUNT.fullmatch(name):
            times.add(value)
        elif _CHANNEL_COUNT.fullmatch(name):
            channels.add(value)
        elif name in _DURATIONS and rate_hz:
            times.add(round(value * rate_hz))
        elif name == "extdim" and stated.is_direct and value < len(shape):  # PyTables appends there
            times.add(shape[int(value)])
    for node in nodes:
        is_near = shared_depth(node.path, dataset.path) >= dataset.path.count("/")
        if is_near and _CHANNEL_VECTOR.fullmatch(split_unit(node.name)[0]):
            channels.add(node.size)
    return {
        axis
        for axis, other in (long, long[::-1])
        if shape[axis] in times or shape[other] in channels
    }
