"""A short cut past the HDF5 library, which lets in one thread at a time and is slow to open."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from numpy.typing import NDArray

from halocline.io.lazy import Box, box_shape


@dataclass(frozen=True)
class PlainSamples:
    """A dataset that lies in its file in one piece, just as it would in memory."""

    path: Path
    version: tuple[int, ...]
    first_byte: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, path: Path, dataset: h5py.Dataset) -> Self | None:
        dtype, stored = dataset.dtype, dataset.id
        native = dtype.kind in "iuf" and dtype.isnative
        if not (native and stored.get_type() == h5py.h5t.py_create(dtype)):
            return None
        if stored.get_offset() is None or stored.get_storage_size() != dataset.nbytes:
            return None
        return cls(path, _version(path.stat()), stored.get_offset(), dataset.shape, dtype)

    def read(self, box: Box) -> NDArray[Any] | None:
        """Whole items of the first axis. None for other boxes, or once the file has changed."""
        if not box or box[0].step > 1 or box_shape(box)[1:] != self.shape[1:]:
            return None
        block = np.empty(box_shape(box), self.dtype)
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(self.first_byte + box[0].start * math.prod(self.shape[1:]) * block.itemsize)
            whole = file.readinto(block.data) == block.nbytes
            if whole and _version(os.fstat(file.fileno())) == self.version:
                return block
        return None


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns
