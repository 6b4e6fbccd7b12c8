"""Files that hold a tree of named arrays: HDF5, netCDF-4 and MATLAB."""

import math
from collections import deque
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from halocline.io.limits import MAX_NESTING, MAX_OBJECTS, check_limit
from halocline.io.recordings import LazyArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Node:
    """A group or a dataset. A MATLAB struct or cell array is a group."""

    path: str  # such as /exp_data/time; the root is /
    shape: tuple[int, ...] | None = None  # None for a group
    content: str = "group"  # for people: "float32", "text", "link outside the folder" ...
    dtype: np.dtype[Any] | None = None  # of its numbers, or of each part of a complex one
    attributes: Mapping[str, Any] = field(default_factory=dict)
    value: Any = None  # of a dataset with one number or one text
    axis_names: tuple[str, ...] = ()  # where the file names them, as netCDF does
    identity: Hashable = None  # the same for every link to one group

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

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


def child_path(parent: str, name: str) -> str:
    return f"{parent.rstrip('/')}/{name}"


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
