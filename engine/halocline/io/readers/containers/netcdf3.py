"""Classic netCDF, through SciPy. Each read maps the file anew, so none is held open."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import netcdf_file

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.lazy import Box, Fetched
from halocline.io.readers.containers.cf import unpacked
from halocline.io.readers.containers.tree import ListedContainer, plain_attributes
from halocline.io.recordings import LazyArray

_DAMAGE = (ValueError, TypeError, LookupError, OverflowError, MemoryError)


class _File(netcdf_file):
    def __del__(self) -> None:
        """SciPy's warns about the mapping of a file that failed to open, which frees itself."""


class _Netcdf3(ListedContainer):
    def array(self, path: str) -> LazyArray:
        node = self.node(path)
        assert node is not None
        return unpacked(super().array(path), node.attributes, is_netcdf=True)


def open_netcdf3(path: Path, *, version: bytes) -> ListedContainer:
    if version == b"\5":
        raise InputError("It is CDF-5, which is not read. Convert it with nccopy -k nc4.")
    with naming(path, *_DAMAGE), path.open("rb") as stream, _File(stream, mmap=True) as file:
        container = _Netcdf3(path, file._attributes)
        described = [
            (name, each.shape, each.data.dtype, plain_attributes(each._attributes), each.dimensions)
            for name, each in file.variables.items()
        ]
    for name, shape, dtype, attributes, dimensions in described:
        array = Fetched(shape, dtype, partial(_read, path, name))
        container.add(name, array, attributes, dimensions)
    return container


def _read(path: Path, name: str, box: Box) -> NDArray[Any]:
    with naming(path, *_DAMAGE), path.open("rb") as stream, _File(stream, mmap=True) as file:
        return np.array(file.variables[name].data[box])
