"""Recordings of arrays, hydrophones and cameras: opened from files, or made from NumPy arrays."""

from halocline.io.faults import NeedsMapping
from halocline.io.opening import open_recording
from halocline.io.options import ImportOptions
from halocline.io.recordings import ArrayRecording, CameraRecording, Recording, SoundRecording
from halocline.io.setups import ArraySetup, CameraSetup
from halocline.io.writing.layouts import write_recording

__all__ = [
    "ArrayRecording",
    "ArraySetup",
    "CameraRecording",
    "CameraSetup",
    "ImportOptions",
    "NeedsMapping",
    "Recording",
    "SoundRecording",
    "open_recording",
    "write_recording",
]
