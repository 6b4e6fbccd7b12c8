"""Integral imaging: refocus a camera array, and read the coded light that it sees."""

from halocline.optics.rig import Rig

__all__ = ["Rig"]
