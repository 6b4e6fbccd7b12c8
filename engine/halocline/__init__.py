"""Models and simulators for line-array imaging, weak-line detection and optical links."""

from typing import TYPE_CHECKING, Any

from halocline.errors import InputError

if TYPE_CHECKING:
    from halocline.results.loading import load

__all__ = ["InputError", "load"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """`load` brings in NumPy, which `halocline --help` should not wait for."""
    if name != "load":
        raise AttributeError(f"module 'halocline' has no attribute {name!r}")
    from halocline.results.loading import load

    return load
