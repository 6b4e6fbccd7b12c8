"""Bit decoding: the link's format, the table of methods, and the streaming matched receiver.

`Receiver` is in `halocline.optics.receiver.stream`, which loads the compiled loops.
"""

from halocline.optics.decoders.dispatch import decode
from halocline.optics.decoders.settings import METHODS, DecodeSettings
from halocline.optics.decoding import CameraFault, Decoding
from halocline.optics.link.framing import (
    Framing,
    bits_to_binary,
    bits_to_hex,
    bits_to_text,
    parse_bits,
    text_to_bits,
)
from halocline.optics.link.message import Message, Source

__all__ = [
    "METHODS",
    "CameraFault",
    "DecodeSettings",
    "Decoding",
    "Framing",
    "Message",
    "Source",
    "bits_to_binary",
    "bits_to_hex",
    "bits_to_text",
    "decode",
    "parse_bits",
    "text_to_bits",
]
