"""Integral imaging: refocus a camera array, and read the coded light that it sees."""

from typing import TYPE_CHECKING, Any

from halocline.optics.cameras.alignment import AlignedArray, Mounting
from halocline.optics.cameras.depth import DepthMap, depth_map
from halocline.optics.cameras.focus import FocusCurve, focus_curve
from halocline.optics.cameras.refocusing import REFOCUS_METHODS, refocus
from halocline.optics.cameras.rig import Rig
from halocline.optics.cameras.rig_fit import RigFit
from halocline.optics.cameras.self_calibration import measure_rig
from halocline.optics.decoders.dispatch import decode
from halocline.optics.decoders.settings import METHODS, DecodeSettings
from halocline.optics.decoding import CameraFault, Decoding
from halocline.optics.evaluation.eye import eye_diagram
from halocline.optics.evaluation.metrics import KnownMessage
from halocline.optics.evaluation.takes import errors_against_snr
from halocline.optics.exports import Focusing
from halocline.optics.link.framing import bits_to_hex, bits_to_text, text_to_bits
from halocline.optics.link.message import Message, Source
from halocline.optics.link.modulations import MODULATIONS
from halocline.optics.simulation import LinkScene, simulate

if TYPE_CHECKING:
    from halocline.optics.receiver.stream import Receiver

__all__ = [
    "METHODS",
    "MODULATIONS",
    "REFOCUS_METHODS",
    "AlignedArray",
    "CameraFault",
    "DecodeSettings",
    "Decoding",
    "DepthMap",
    "FocusCurve",
    "Focusing",
    "KnownMessage",
    "LinkScene",
    "Message",
    "Mounting",
    "Receiver",
    "Rig",
    "RigFit",
    "Source",
    "bits_to_hex",
    "bits_to_text",
    "decode",
    "depth_map",
    "errors_against_snr",
    "eye_diagram",
    "focus_curve",
    "measure_rig",
    "refocus",
    "simulate",
    "text_to_bits",
]


def __getattr__(name: str) -> Any:
    """`Receiver` brings in the compiler, which a program that only loads results can do without."""
    if name != "Receiver":
        raise AttributeError(f"module 'halocline.optics' has no attribute {name!r}")
    from halocline.optics.receiver.stream import Receiver

    return Receiver
