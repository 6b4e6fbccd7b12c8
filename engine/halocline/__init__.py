"""Models and simulators for line-array imaging, weak-line detection and optical links."""

__version__ = "0.1.0"
