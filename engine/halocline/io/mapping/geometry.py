"""Finds where a foreign file says that its elements were, and names what is not used."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.readers.containers.tree import Container, Node, unit_beside
from halocline.io.readers.positions import Placement, placed, placed_on_earth
from halocline.io.units import split_unit, unit_scale

_WHOSE = (
    r"(el|elem|element|sensor|hydrophone|phone|mic|microphone|receiver|rx|channel|array|coord)?s?"
)
_PLACE = r"(pos|position|coord|coordinate|location|loc)s?"
_POSITIONS = re.compile(rf"{_WHOSE}({_PLACE}|xyz?|geometry|geom|distances?)")
_ALONG = {
    axis: re.compile(rf"{_WHOSE}({_PLACE})?({words})({_PLACE})?")
    for axis, words in {
        "x": "xc?|east|easting",
        "y": "yc?|north|northing",
        "z": "zc?|up|elevation",
        "latitude_deg": "lat|latitude",
        "longitude_deg": "lon|longitude",
    }.items()
}
_BY_PING = ("axis_deg", "source_east_m", "source_north_m", "array_east_m", "array_north_m")
_OF_A_PLACE = re.compile(
    r"position|coord(?!.*time)|geom|location|heading|course|bearing|yaw|latitude|longitude|gps|nav"
    r"|easting|northing|^(lat|lon|pos|hdg|x|y|z)$"
)


def find_placement(
    container: Container, nodes: Sequence[Node], count: int
) -> tuple[Placement, list[str]] | None:
    """The elements' positions, and the datasets that gave them."""
    vectors = {
        axis: node
        for node in reversed(nodes)
        for axis, name in _ALONG.items()
        if _is_vector(node, count) and name.fullmatch(split_unit(node.name)[0])
    }
    for node in nodes:
        if node.numeric and _POSITIONS.fullmatch(split_unit(node.name)[0]):
            lengths = [length for length in node.shape or () if length != 1]
            if lengths in ([count, 2], [count, 3], [2, count], [3, count]):
                if (values := _metres(container, node)) is not None:
                    values = values.squeeze()
                    return placed(*(values.T if lengths[0] == count else values)), [node.path]
            elif lengths == [count]:
                vectors.setdefault("x", node)
    used = [vectors[axis] for axis in "xyz" if axis in vectors]
    found = {axis: _metres(container, vectors[axis]) for axis in "xyz" if axis in vectors}
    axes = {axis: values.ravel() for axis, values in found.items() if values is not None}
    if "x" in axes and len(axes) == len(used) and np.ptp(list(axes.values()), axis=1).any():
        is_count = len(used) == 1 and not _unit(used[0]) and (np.diff(axes["x"]) == 1).all()
        if not is_count:
            filled = (axes.get(axis, np.zeros(count)) for axis in "xyz")
            return placed(*filled), [node.path for node in used]
    if "latitude_deg" in vectors and "longitude_deg" in vectors:
        used = [vectors["latitude_deg"], vectors["longitude_deg"]]
        latitude, longitude = (_values(container, node).ravel() for node in used)
        if np.ptp([latitude, longitude], axis=1).any():
            up_m = axes.get("z", np.zeros(count))
            return placed_on_earth(latitude, longitude, up_m), [node.path for node in used]
    return None


def even_spacing_m(positions_m: NDArray[np.float64]) -> float | None:
    """The step, if the elements lie evenly along x."""
    steps = np.diff(positions_m, axis=0)
    step_m = float(steps[:, 0].mean())
    is_even = step_m > 0 and np.abs(steps - (step_m, 0, 0)).max() <= 1e-3 * step_m
    return float(f"{step_m:.7g}") if is_even else None


def find_navigation(
    container: Container, nodes: Sequence[Node], n_pings: int
) -> dict[str, tuple[NDArray[np.float64], str]]:
    """Vectors of one value a ping, with their sources. A ship's heading is not the array's axis."""
    found = {}
    for node in nodes:
        if _is_vector(node, n_pings):
            plain = split_unit(node.name)[0]
            on_earth = (n for n in ("latitude_deg", "longitude_deg") if _ALONG[n].fullmatch(plain))
            name = node.name if node.name in _BY_PING else next(on_earth, None)
            if name and np.isfinite(values := _values(container, node).ravel()).all():
                found[name] = values, node.path
    return found


def unused_geometry(nodes: Sequence[Node], used: Sequence[str]) -> list[str]:
    """The datasets whose names speak of positions or navigation, other than those `used`."""
    return [
        node.path
        for node in nodes
        if node.numeric and node.path not in used
        if any(_OF_A_PLACE.search(split_unit(part)[0]) for part in node.path.split("/")[-2:])
    ]


def _is_vector(node: Node, count: int) -> bool:
    return node.numeric and node.size == count > 1 and len(node.long_axes) == 1


def _unit(node: Node) -> str:
    return unit_beside(node.attributes) or split_unit(node.name)[1]


def _values(container: Container, node: Node) -> NDArray[Any]:
    return np.asarray(container.array(node.path)[...]).real.astype(np.float64)


def _metres(container: Container, node: Node) -> NDArray[np.float64] | None:
    scale, values = unit_scale("m", _unit(node)), _values(container, node)
    return values * scale if scale and np.isfinite(values).all() and values.size else None
