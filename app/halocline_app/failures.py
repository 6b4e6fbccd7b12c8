"""Errors in plain words, for the window and the command line alike."""

import traceback
from dataclasses import dataclass

from halocline.errors import InputError


@dataclass(frozen=True)
class Failure:
    message: str  # one line
    details: str = ""  # a traceback, only if the fault is ours and not the input's


def explain(error: BaseException, *, unexpected: bool = False) -> Failure:
    """Bad input raises InputError or OSError. Other errors, and `unexpected` ones, are ours."""
    if isinstance(error, MemoryError):
        return Failure("There is not enough memory. Choose a coarser grid or a shorter stretch.")
    if isinstance(error, OSError) and error.filename and error.strerror:
        return Failure(f"{error.filename}: {error.strerror}. Check the path and the disk.")
    text = " ".join(str(error).split())
    if isinstance(error, InputError | OSError) and not unexpected:
        return Failure(text)
    details = "".join(traceback.format_exception(error))
    return Failure(
        f"Something went wrong inside Halocline ({type(error).__name__}: {text}).", details
    )
