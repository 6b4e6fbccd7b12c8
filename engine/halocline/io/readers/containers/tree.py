"""Files that hold a tree of named arrays: what every such format is made to look like."""

import math
from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from halocline.io.limits import MAX_NESTING, MAX_OBJECTS, check_limit
from halocline.io.recordings import LazyArray

MOST_TEXTS = 8  # in a dataset's value: enough for the names of another's axes


@dataclass(frozen=True, kw_only=True, eq=False)
class Node:
    """A group or a dataset. A MATLAB struct or cell array is a group."""

    path: str  # such as /exp_data/time; the root is /
    shape: tuple[int, ...] | None = None  # None for a group
    content: str = "group"  # for people: "float32", "text", "link outside the folder" ...
    dtype: np.dtype[Any] | None = None  # of its numbers, or of each part of a complex one
    attributes: Mapping[str, Any] = field(default_factory=dict)
    value: Any = None  # of a dataset with one number, or a few texts
    axis_names: tuple[str, ...] = ()  # where the file names them, as netCDF does
    identity: Hashable = None  # the same for every link to one group

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def numeric(self) -> bool:
        return self.dtype is not None

    @property
    def size(self) -> int:
        return 0 if self.shape is None else math.prod(self.shape)

    @property
    def long_axes(self) -> list[int]:
        return [axis for axis, length in enumerate(self.shape or ()) if length != 1]


class Container(Protocol):
    """Thread-safe, and holds no file open between calls."""

    path: Path
    is_matlab: bool

    def node(self, path: str) -> Node | None: ...

    def children(self, path: str) -> list[Node]: ...

    def array(self, path: str) -> LazyArray: ...


class ListedContainer:
    """The tree of a format whose arrays are listed as the file opens."""

    is_matlab = False

    def __init__(self, path: Path, attributes: Mapping[str, Any] | None = None) -> None:
        self.path = path
        self._nodes = {"/": Node(path="/", attributes=plain_attributes(attributes or {}))}
        self._arrays: dict[str, LazyArray] = {}

    def add(
        self,
        name: str,
        array: LazyArray,
        attributes: Mapping[str, Any] | None = None,
        axis_names: Sequence[str] = (),
    ) -> None:
        check_limit(len(self._nodes), MAX_OBJECTS, "or more datasets")
        path, kind = child_path("/", name.replace("/", " ")), array.dtype.kind
        is_short = math.prod(array.shape) <= (MOST_TEXTS if kind in "SU" else 1)
        self._arrays[path] = array
        self._nodes[path] = Node(
            path=path,
            shape=array.shape,
            content="text" if kind in "SU" else "records" if kind == "V" else array.dtype.name,
            dtype=array.dtype if kind in "iufc" else None,
            attributes=plain_attributes(attributes or {}),
            value=plain_value(array[...]) if is_short and kind in "iufcSU" else None,
            axis_names=tuple(axis_names),
        )

    def node(self, path: str) -> Node | None:
        return self._nodes.get(path)

    def children(self, path: str) -> list[Node]:
        return list(self._nodes.values())[1:] if path == "/" else []

    def array(self, path: str) -> LazyArray:
        return self._arrays[path]


def plain_value(value: Any) -> Any:
    """One-element arrays become their element, others lists, and bytes and dates text."""
    array = np.asarray(value).ravel()
    items = (array.astype(str) if array.dtype.kind == "M" else array).tolist()
    items = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in items]
    return items[0] if len(items) == 1 else items


def plain_attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: plain_value(value) for name, value in attributes.items()}


def child_path(parent: str, name: str) -> str:
    return f"{parent.rstrip('/')}/{name}"


def shared_depth(path: str, other: str) -> int:
    pairs = list(zip(path.split("/"), other.split("/"), strict=False))
    return next((depth for depth, (a, b) in enumerate(pairs) if a != b), len(pairs))


def unit_beside(attributes: Mapping[str, Any], name: str = "") -> str:
    """The unit of the attribute `name`, or of the dataset that has these attributes."""
    for word in ("units", "unit", "uom", "Units", "Unit", "Uom", "UNITS"):
        for joint in ("", "_", ".", " "):
            if (unit := attributes.get(f"{name}{joint}{word}")) is not None:
                return str(unit)
    return ""


def walk(container: Container, top: str = "/") -> Iterator[Node]:
    """Yield everything under `top`, shallowest first, and each group once."""
    pending, seen, count = deque([(top, 1)]), set(), 0
    while pending:
        path, depth = pending.popleft()
        check_limit(depth, MAX_NESTING, "or more levels of nesting")
        for node in container.children(path):
            count += 1
            check_limit(count, MAX_OBJECTS, "or more groups and datasets")
            yield node
            if node.shape is None and (node.identity is None or node.identity not in seen):
                seen.add(node.identity)
                pending.append((node.path, depth + 1))
