"""Lazy readers, the HDF5 layouts and exporters."""

from halocline.io.faults import NeedsMapping
from halocline.io.opening import open_recording
from halocline.io.options import ImportOptions
from halocline.io.writing.layouts import write_recording

__all__ = ["ImportOptions", "NeedsMapping", "open_recording", "write_recording"]
