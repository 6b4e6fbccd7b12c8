"""The errors of reading: each is one plain message that begins with the file's name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from halocline.errors import InputError

_LISTED = 4


class FileFault(InputError):
    """A message that already names its file."""


class Damaged(FileFault):
    """The file is there, but the part that was asked for cannot be decoded."""


class NeedsMapping(FileFault):
    """The file opens once a person has chosen or typed something; the message says what.

    Examples
    --------
    >>> np.save("sound.npy", np.zeros(1000))
    >>> try:
    ...     io.open_recording("sound.npy")
    ... except io.NeedsMapping as question:
    ...     question.missing
    ('sample_rate_hz',)
    """

    def __init__(self, message: str, missing: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.missing = missing  # the fields of the setup to type, if that is all it takes


class Unstated(InputError):
    """A question that `naming` turns into `NeedsMapping`."""


@contextmanager
def naming(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """Put the file's name on bad input. `damage` is what a library raises for a broken file.

    Any other exception is a fault of ours, and passes through.
    """
    broken: tuple[type[Exception], ...] = (OSError, *damage)
    try:
        yield
    except FileFault:
        raise
    except Unstated as question:
        raise NeedsMapping(f"{path.name}: {question}") from None
    except InputError as error:
        raise FileFault(f"{path.name}: {error}") from error
    except broken as error:
        if isinstance(error, FileNotFoundError):
            cause = "There is no such file. Check that it has not been moved."
        elif isinstance(error, PermissionError):
            cause = "You have no permission to read it."
        else:
            detail = " ".join(str(error).replace(str(path), path.name).split()).rstrip(".")
            cause = f"It is damaged or cut short ({detail}). Copy it again from its source."
            if getattr(error, "errno", None) is None:  # a decoder's complaint, not the system's
                raise Damaged(f"{path.name}: {cause}") from error
        raise FileFault(f"{path.name}: {cause}") from error


def some_of(names: Sequence[str]) -> str:
    """The first few of a list that may be very long."""
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
