"""The tree and the arrays of an HDF5 file, which may be netCDF-4 or MATLAB v7.3."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.lazy import Box, BoxArray, Converted, Rearranged, box_shape
from halocline.io.limits import MAX_NESTING, MAX_OBJECTS, check_limit
from halocline.io.readers.containers.cf import unpacked
from halocline.io.readers.containers.hdf5_files import (
    OutsideFolder,
    Visit,
    check_text_heaps,
    is_cell_array,
    visit_file,
)
from halocline.io.readers.containers.hdf5_plain import PlainSamples
from halocline.io.readers.containers.tree import MOST_TEXTS, Node, child_path, plain_value
from halocline.io.recordings import LazyArray

_CACHE_BYTES = 2**27
_MAX_ATTRIBUTE_VALUES = 4096
_MAX_TEXT_LENGTH = 256
_COMPLEX_FIELDS = (("real", "imag"), ("r", "i"), ("re", "im"))


class Hdf5Container:
    def __init__(self, path: Path, *, is_matlab: bool) -> None:
        check_text_heaps(path)
        self.path = path
        self.is_matlab = is_matlab
        self._listed: dict[str, list[Node]] = {}

    def node(self, path: str) -> Node | None:
        return visit_file(self.path, partial(self._node, path))

    def children(self, path: str) -> list[Node]:
        if path not in self._listed:
            self._listed[path] = visit_file(self.path, partial(self._children, path))
        return self._listed[path]

    def array(self, path: str) -> LazyArray:
        array = visit_file(self.path, partial(self._array, path))
        return Rearranged(array, range(len(array.shape))[::-1]) if self.is_matlab else array

    def _node(self, path: str, visit: Visit) -> Node | None:
        holder, found = visit.find(path)
        return None if found is None else self._describe(visit, path, holder, found)

    def _children(self, path: str, visit: Visit) -> list[Node]:
        holder, parent = visit.find(path)
        if path == "/":
            _check_tree_size(parent)
        count = parent.size if is_cell_array(parent) else len(parent)
        check_limit(count, MAX_OBJECTS, "entries in one group")
        names = map(str, range(1, count + 1)) if is_cell_array(parent) else list(parent)
        nodes = []
        for name in names:
            if not isinstance(name, str) or (self.is_matlab and name.startswith("#")):
                continue  # a name that is not UTF-8, or the store behind cell arrays
            member = child_path(path, name)
            try:
                nodes.append(self._describe(visit, member, *visit.step(holder, parent, name)))
            except OutsideFolder:
                nodes.append(Node(path=member, shape=(0,), content="link outside the folder"))
        return nodes

    def _array(self, path: str, visit: Visit) -> LazyArray:
        holder, dataset = visit.find(path)
        visit.check_readable(holder, dataset)
        stored = _Dataset(self.path, path, holder, dataset)
        is_netcdf = "_NCProperties" in dataset.file.attrs or any(
            name.startswith("_Netcdf4") for name in dataset.attrs
        )
        return unpacked(_as_complex(stored), _attributes(dataset), is_netcdf=is_netcdf)

    def _describe(self, visit: Visit, path: str, holder: Path, found: Any) -> Node:
        if isinstance(found, h5py.Group):
            address = h5py.h5o.get_info(found.id).addr
            return Node(path=path, attributes=_attributes(found), identity=(holder, address))
        if not isinstance(found, h5py.Dataset) or found.shape is None:
            return Node(path=path, shape=(0,), content="nothing")
        attributes = _attributes(found)
        if attributes.get("MATLAB_empty") or "not a netCDF var" in str(attributes.get("NAME")):
            return Node(path=path, shape=(0,), content="nothing")
        if is_cell_array(found) and self.is_matlab and not (found.is_virtual or found.external):
            return Node(path=path, content="cell array")
        is_letters = attributes.get("MATLAB_class") == "char"
        is_text = is_letters or h5py.check_string_dtype(found.dtype) is not None
        is_complex = found.dtype.names in _COMPLEX_FIELDS
        numeric = not is_text and (found.dtype.kind in "iufc" or is_complex)
        value = None
        small = math.prod(found.shape) <= (
            _MAX_TEXT_LENGTH if is_letters else MOST_TEXTS if is_text else 1
        )
        if small and (numeric or is_text) and found.dtype.itemsize <= _MAX_TEXT_LENGTH:
            visit.check_readable(holder, found)
            value = "".join(map(chr, found[()].flat)) if is_letters else plain_value(found[()])
        return Node(
            path=path,
            shape=found.shape[::-1] if self.is_matlab else found.shape,
            content="text" if is_text else "complex" if is_complex else found.dtype.name,
            dtype=(found.dtype[0] if is_complex else found.dtype) if numeric else None,
            attributes=attributes,
            value=value,
            axis_names=_axis_names(found),
        )


class _Dataset(BoxArray):
    def __init__(self, file: Path, name: str, holder: Path, dataset: h5py.Dataset) -> None:
        super().__init__(dataset.shape, dataset.dtype.newbyteorder("="))
        self._file, self._name, self._chunks = file, name, dataset.chunks
        self._inode = file.stat().st_ino
        self._plain = PlainSamples.of(holder, dataset)
        self._cached: tuple[Box, NDArray[Any]] | None = None

    def read(self, box: Box) -> NDArray[Any]:
        """A chunk is inflated whole, so the chunks of the last read are kept for the next."""
        cached = self._cached
        if cached is None or not _contains(cached[0], box):
            whole = self._whole_chunks(box)
            if whole == box or math.prod(box_shape(whole)) * self.dtype.itemsize > _CACHE_BYTES:
                return self._read(box)
            cached = self._cached = whole, self._read(whole)
        within = [
            slice(span.start - outer.start, span.stop - outer.start, span.step)
            for span, outer in zip(box, cached[0], strict=True)
        ]
        return cached[1][tuple(within)].copy()

    def _whole_chunks(self, box: Box) -> Box:
        if self._chunks is None or any(span.step > 1 for span in box):
            return box
        return tuple(
            slice(span.start // chunk * chunk, min(-(-span.stop // chunk) * chunk, size), 1)
            for span, chunk, size in zip(box, self._chunks, self.shape, strict=True)
        )

    def _read(self, box: Box) -> NDArray[Any]:
        if self._plain and (block := self._plain.read(box)) is not None:
            return block
        return visit_file(self._file, partial(self._read_during, box))

    def _read_during(self, box: Box, visit: Visit) -> NDArray[Any]:
        _, dataset = visit.find(self._name)
        if self._file.stat().st_ino != self._inode or not self._still_fits(dataset):
            raise InputError("It has been replaced since it was opened. Open it again.")
        block = np.empty(box_shape(box), self.dtype)  # indexing would fill it with zeros first
        dataset.read_direct(block, box)
        return block

    def _still_fits(self, dataset: Any) -> bool:
        shape = getattr(dataset, "shape", ())
        return len(shape) == self.ndim and all(map(int.__ge__, shape, self.shape))


def _check_tree_size(root: h5py.Group) -> None:
    """Counting names is many times quicker than describing what they name."""
    n_names = 0

    def past_a_limit(name: bytes) -> bool | None:
        nonlocal n_names
        n_names += 1
        return n_names > MAX_OBJECTS or name.count(b"/") > MAX_NESTING or None

    root.id.links.visit(past_a_limit)
    check_limit(n_names, MAX_OBJECTS, "or more groups and datasets")


def _contains(outer: Box, inner: Box) -> bool:
    return all(a.start <= b.start and b.stop <= a.stop for a, b in zip(outer, inner, strict=True))


def _as_complex(array: LazyArray) -> LazyArray:
    if array.dtype.names is None:
        return array
    real, imaginary = array.dtype.names
    dtype = np.result_type(array.dtype[real], np.complex64)
    return Converted(array, lambda block, _: block[real] + 1j * block[imaginary], dtype)


def _attributes(found: Any) -> dict[str, Any]:
    attributes = {}
    for name in found.attrs:
        header = found.attrs.get_id(name)
        if header.shape is None or math.prod(header.shape) > _MAX_ATTRIBUTE_VALUES:
            continue
        if header.dtype.kind in "biuf" or h5py.check_string_dtype(header.dtype):
            attributes[str(name)] = plain_value(found.attrs[name])
    return attributes


def _axis_names(dataset: h5py.Dataset) -> tuple[str, ...]:
    if "DIMENSION_LIST" not in dataset.attrs and "DIMENSION_LABELS" not in dataset.attrs:
        return ()
    return tuple(
        axis.label or (axis[0].name.rpartition("/")[2] if len(axis) else "")
        for axis in dataset.dims
    )
