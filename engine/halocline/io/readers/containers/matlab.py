"""MATLAB v4 and v5, read through SciPy once their structure is known to be within the limits."""

import io
import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque, MatReadError

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.limits import MAX_LOADED_BYTES, MAX_NESTING, MAX_OBJECTS, check_limit
from halocline.io.readers.containers.tree import Node, child_path
from halocline.io.recordings import LazyArray

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _OBJECT, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 5, 16, 17
_COMPLEX_FLAG = 0x800


class _Damaged(Exception):
    pass


class MatlabContainer:
    """The format has no random access, so the variables are held in memory."""

    is_matlab = True

    def __init__(self, path: Path) -> None:
        self.path = path
        self._variables: dict[str, Any] = {}
        damage = (_Damaged, MatReadError, struct.error, zlib.error, TypeError, ArithmeticError)
        with naming(path, *damage, LookupError, ValueError), path.open("rb") as file:
            if 0 in file.read(4):  # v5 begins with a text, and v4 with a small number
                check_limit(path.stat().st_size, MAX_LOADED_BYTES, "bytes")
                loaded = [loadmat(io.BytesIO(path.read_bytes()))]
            else:
                loaded = [_load(alone, has_complex) for alone, has_complex in _variables(file)]
        for variables in loaded:
            self._variables |= {k: v for k, v in variables.items() if not k.startswith("__")}

    def node(self, path: str) -> Node | None:
        found = self._find(path)
        return None if found is None else _describe(path, found)

    def children(self, path: str) -> list[Node]:
        members = _members(self._find(path)) or {}
        return [_describe(child_path(path, name), found) for name, found in members.items()]

    def array(self, path: str) -> LazyArray:
        array = self._find(path)
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        array.flags.writeable = False
        return array

    def _find(self, path: str) -> Any:
        found: Any = self._variables
        for name in filter(None, path.split("/")):
            found = (_members(found) or {}).get(name)
        return found


def _load(stored: bytes, has_complex: bool) -> dict[str, Any]:
    """MATLAB packs whole doubles as integers. SciPy undoes that, but then drops imaginary parts."""
    with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
        typed = loadmat(io.BytesIO(stored), mat_dtype=True)
    return _with_complex(typed, loadmat(io.BytesIO(stored))) if has_complex else typed


def _with_complex(typed: Any, packed: Any) -> Any:
    if (members := _members(typed)) is None:
        return packed if np.iscomplexobj(packed) else typed
    others = _members(packed) or {}
    return {name: _with_complex(member, others[name]) for name, member in members.items()}


def _members(found: Any) -> dict[str, Any] | None:
    """The fields of a struct, or the entries of a cell or struct array, counting from 1."""
    if isinstance(found, dict):
        return found
    if not isinstance(found, np.ndarray) or isinstance(found, MatlabOpaque):
        return None
    entries = found.ravel(order="F")
    if found.dtype.names and found.size == 1:
        return {name: entries[0][name] for name in found.dtype.names}
    if found.dtype.names:
        return {str(place + 1): entries[place : place + 1] for place in range(found.size)}
    if found.dtype.kind == "O":
        return {str(place + 1): entry for place, entry in enumerate(entries)}
    return None


def _describe(path: str, found: Any) -> Node:
    if _members(found) is not None:
        return Node(path=path)
    if not isinstance(found, np.ndarray) or found.dtype.kind not in "iufcU":
        return Node(path=path, shape=(0,), content="MATLAB object")
    numeric = found.dtype.kind != "U"
    return Node(
        path=path,
        shape=found.shape,
        content=found.dtype.name if numeric else "text",
        dtype=found.dtype if numeric else None,
        value=found.item() if found.size == 1 else None,  # a Python number cannot overflow
    )


def _variables(file: BinaryIO) -> Iterator[tuple[bytes, bool]]:
    """Yield each variable, inflated and checked, as a file of its own, and if any is complex.

    SciPy trusts the sizes, types and nesting that a file declares, and crashes on false ones.
    """
    file.seek(0)
    header = file.read(_HEADER_BYTES)
    if header[126:] not in (b"IM", b"MI"):
        raise InputError("It is not a binary MATLAB file. Save it with MATLAB's -v7.")
    order = "<" if header[126:] == b"IM" else ">"
    file_bytes = file.seek(0, io.SEEK_END)
    position, total_bytes, total_objects = _HEADER_BYTES, 0, 0
    while position < file_bytes:
        file.seek(position)
        tag = file.read(8)
        kind, stored_bytes = struct.unpack(order + "II", tag)
        position += 8 + stored_bytes
        if position > file_bytes or kind not in (_MATRIX, _COMPRESSED):
            raise _Damaged("a variable runs past the end of the file")
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(file.read(min(stored_bytes, 4096)), 8)
        inflated_bytes = 8 + struct.unpack(order + "II", tag)[1]
        total_bytes += inflated_bytes
        if total_bytes > MAX_LOADED_BYTES:
            raise InputError(
                f"A MATLAB v5 file is read whole, up to a limit of {MAX_LOADED_BYTES >> 30} GiB. "
                "Save it with -v7.3, which is read in parts."
            )
        if kind == _COMPRESSED:
            file.seek(position - stored_bytes)
            inflater = zlib.decompressobj()
            alone = header + inflater.decompress(file.read(stored_bytes), inflated_bytes + 8)
            if not inflater.eof:
                raise _Damaged("a variable is longer than it declares")
        else:
            alone = header + tag + file.read(stored_bytes)
        objects = [
            is_complex
            for _, body in _elements(memoryview(alone)[_HEADER_BYTES:], order)
            for is_complex in _checked_objects(body, order, depth=1)
        ]
        total_objects += len(objects)
        check_limit(total_objects, MAX_OBJECTS, "or more variables and fields")
        yield alone, any(objects)


def _elements(body: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    position = 0
    while position < len(body):
        kind, size = struct.unpack_from(order + "II", body, position)
        start = position + 8
        if kind >> 16:  # a short element packs its size beside its type
            kind, size, start = kind & 0xFFFF, kind >> 16, position + 4
        if start + size > len(body) or (kind != _MATRIX and kind not in _VALUE_TYPES):
            raise _Damaged("a variable has a false size or type")
        yield kind, body[start : start + size]
        position = -(-(start + size) // 8) * 8


def _checked_objects(matrix: memoryview, order: str, depth: int) -> list[bool]:
    """Check one matrix, and return whether each that it holds, and then itself, is complex."""
    check_limit(depth, MAX_NESTING, "or more levels of nesting")
    objects, values = list[bool](), list[memoryview]()
    for kind, body in _elements(matrix, order):
        if kind == _MATRIX:
            objects += _checked_objects(body, order, depth + 1)
        elif objects:
            raise _Damaged("a variable has its parts out of order")
        else:
            values.append(body)
        check_limit(len(objects) + len(values), MAX_OBJECTS, "or more variables and fields")
    if not len(matrix):
        return [False]
    _check_parts(values, len(matrix), order)
    return [*objects, bool(struct.unpack(order + "II", values[0])[0] & _COMPLEX_FLAG)]


def _check_parts(values: list[memoryview], n_bytes: int, order: str) -> None:
    flags, _ = struct.unpack(order + "II", values[0])
    matlab_class, is_complex = flags & 0xFF, bool(flags & _COMPLEX_FLAG)
    by_class = {_CELL: 3, _STRUCT: 5, _OBJECT: 6, _SPARSE: 6 + is_complex, _FUNCTION: 3, _OPAQUE: 4}
    if not 1 <= matlab_class <= _OPAQUE or len(values) != by_class.get(
        matlab_class, 4 + is_complex
    ):
        raise _Damaged("a variable lacks one of its parts")
    if matlab_class in (_SPARSE, _OPAQUE):
        return
    lengths = np.frombuffer(values[1], order + "u4").tolist()
    if not 2 <= len(lengths) <= MAX_NESTING or math.prod(lengths) > n_bytes:
        raise _Damaged("a variable declares more values than it holds")
