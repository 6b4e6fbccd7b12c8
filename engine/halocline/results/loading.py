"""Reads a stored result back, whichever job made it."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import msgspec

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.origin import Origin
from halocline.io.writing.output import FORMAT_VERSION, plain

if TYPE_CHECKING:
    from halocline.results.result import BaseResult

# Each is called as reader(path, stored, origin). `stored` is all of a JSON file, or the header of
# an HDF5 or netCDF file. They are named, not imported, so that only one domain loads.
READERS = {
    "image": "halocline.oawrs.storing:read_result",
    "lines": "halocline.lofar.storing:read_result",
    "levels": "halocline.lofar.levels.level_files:read_result",
    "decode": "halocline.optics.storing:read_result",
}
HEADER_ATTRIBUTE = "halocline_result"  # holds `BaseResult.header` as JSON text

# Release 0.1 did not name the job, but each job's file has a part that the others lack.
_JOB_BY_PART = {"polar": "image", "tracks": "lines", "messages": "decode"}


def load(path: str | PathLike[str]) -> "BaseResult":
    """Read a result that a command, a batch, the window or `save` wrote. Nothing is computed.

    Parameters
    ----------
    path
        A JSON, HDF5 or netCDF result. Tables and pictures hold only a part of one.

    Returns
    -------
    The result. `result.origin.open()` opens the recording that it was made from.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 0.01, 60_000)
    >>> lofar.band_levels(io.SoundRecording.from_samples(noise, 1000)).save("levels.nc")
    >>> halocline.load("levels.nc").job
    'levels'
    """
    path = Path(path)
    with naming(path, msgspec.ValidationError):
        stored = stored_header(path)
        if stored is None:
            raise InputError(
                "It is not a whole Halocline result. Load the JSON, HDF5 or netCDF output."
            )
        if msgspec.convert(plain(stored["format_version"]), int) > FORMAT_VERSION:
            raise InputError("It comes from a newer Halocline. Upgrade to open it.")
        read = resolve_name(READERS[stored["job"]])
        try:
            return read(path, stored, _origin(stored))
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise OSError(f"a part of it cannot be read: {error!r}") from error


def stored_header(path: Path) -> dict[str, Any] | None:
    """The stored values, with their `job`, if the file is a result. OSError if it is damaged."""
    import h5py

    from halocline.io.readers.containers.hdf5_files import open_hdf5

    if h5py.is_hdf5(path):
        with open_hdf5(path) as file:
            if HEADER_ATTRIBUTE in file.attrs:
                return _parsed(file.attrs[HEADER_ATTRIBUTE])
            stored, parts = dict(file.attrs), set(file)
    else:
        with path.open("rb") as text:
            if text.read(1) != b"{":
                return None
        stored = _parsed(path.read_bytes())
        parts = set(stored)
    job = stored.get("job") or next((j for p, j in _JOB_BY_PART.items() if p in parts), None)
    return stored | {"job": job} if str(job) in READERS and "format_version" in stored else None


def _parsed(text: str | bytes) -> dict[str, Any]:
    try:
        return json.loads(text)
    except (RecursionError, ValueError) as error:
        raise OSError(str(error)) from error


def _origin(stored: Mapping[str, Any]) -> Origin:
    return msgspec.convert(stored.get("origin", {}), Origin, dec_hook=lambda kind, text: kind(text))
