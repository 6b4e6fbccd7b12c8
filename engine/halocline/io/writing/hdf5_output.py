"""HDF5 files that are written whole or not at all, even on a disk that fills."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any

from halocline.errors import InputError
from halocline.io.writing.output import atomic_path


class _Sink(FileIO):
    """HDF5 crashes once a write has failed, so it is never told: the error is kept for later."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and self.failure is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return size

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return size or 0


@contextmanager
def checked_hdf5(path: Path) -> Iterator[tuple[Any, Callable[[], None]]]:
    """Yield a new `h5py.File`, and a check that ends a long write early if the disk is full."""
    import h5py

    with atomic_path(path) as scratch, _Sink(scratch, "w+") as sink:

        def check() -> None:
            if sink.failure is not None:
                raise InputError(
                    f"{path.name} could not be written: {sink.failure.strerror}. "
                    "Make room, or choose another place."
                ) from sink.failure

        try:
            with h5py.File(sink, "w") as file:
                yield file, check
        finally:
            check()  # the cause of whatever else went wrong


@contextmanager
def new_hdf5(path: Path) -> Iterator[Any]:
    """Yield a new `h5py.File`, which replaces `path` once it is whole."""
    with checked_hdf5(path) as (file, _):
        yield file
