"""NumPy's own files. Pickled objects are never loaded."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.lazy import Box, Fetched
from halocline.io.limits import MAX_LOADED_BYTES, check_limit
from halocline.io.readers.containers.tree import ListedContainer

_DAMAGE = (
    ValueError,
    EOFError,
    SyntaxError,
    TokenError,
    MemoryError,
    zipfile.BadZipFile,
    zlib.error,
)


def open_npy(path: Path) -> ListedContainer:
    """Each read maps the file anew, so none is held open."""

    def mapped() -> NDArray[Any]:
        with naming(path, *_DAMAGE):
            try:
                return np.load(path, mmap_mode="r")
            except ValueError as error:
                if "object" in str(error).lower():
                    raise InputError("It holds Python objects. Save a plain array.") from error
                raise

    def fetch(box: Box) -> NDArray[Any]:
        return np.array(mapped()[box])

    container, array = ListedContainer(path), mapped()
    container.add("array", Fetched(array.shape, array.dtype, fetch))
    return container


def open_npz(path: Path) -> ListedContainer:
    """An archive has no random access, so its arrays are held in memory."""
    container = ListedContainer(path)
    with naming(path, *_DAMAGE), zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
        check_limit(sum(each.file_size for each in members), MAX_LOADED_BYTES, "bytes to load")
        for member in members:
            with archive.open(member) as stream:
                try:
                    array = np.lib.format.read_array(stream)
                except ValueError as error:
                    if "pickle" not in str(error):
                        raise
                    array = np.empty(0, object)
            attributes = {}
            if array.dtype.kind == "M" and array.size > 1:
                array = array.astype("M8[ns]").view(np.int64)
                attributes["units"] = "ns since 1970-01-01"
            array = array.astype(
                "U" if array.dtype.kind == "M" else array.dtype.newbyteorder("="), copy=False
            )
            array.flags.writeable = False
            container.add(member.filename.removesuffix(".npy"), array, attributes)
    return container
