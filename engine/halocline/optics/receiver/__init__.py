"""Bit decoding: the link's format, the table of methods, and the streaming matched receiver.

`Receiver` is in `halocline.optics.receiver.stream`, which loads the compiled loops.
"""

from halocline.optics.receiver.decoding import decode
from halocline.optics.receiver.framing import (
    Framing,
    bits_to_binary,
    bits_to_hex,
    bits_to_text,
    parse_bits,
    text_to_bits,
)
from halocline.optics.receiver.results import CameraFault, Decoding, Message, Source
from halocline.optics.receiver.settings import METHODS, DecodeSettings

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
