"""Integral imaging: refocus a camera array, and read the coded light that it sees."""

from halocline.optics.cameras.alignment import AlignedArray, Mounting
from halocline.optics.cameras.focus import FocusCurve, focus_curve
from halocline.optics.cameras.refocusing import refocus
from halocline.optics.cameras.rig import Rig
from halocline.optics.receiver import DecodeSettings, Decoding, Message, Source, decode
from halocline.optics.simulation import LinkScene, simulate

__all__ = [
    "AlignedArray",
    "DecodeSettings",
    "Decoding",
    "FocusCurve",
    "LinkScene",
    "Message",
    "Mounting",
    "Rig",
    "Source",
    "decode",
    "focus_curve",
    "refocus",
    "simulate",
]
