"""The link's format: how bits are sent, and the preamble and checksum round them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.optics.link.checksums import check_width, checks_of
from halocline.optics.link.modulations import MODULATIONS
from halocline.settings import Settings, setting

MAX_MESSAGE_BITS = 2048
MIN_CODE_CHIPS, MAX_CODE_CHIPS = 5, 31
MAX_PREAMBLE_BITS = 64


@dataclass(frozen=True, kw_only=True)
class Framing(Settings):
    """What transmitter and receiver agree on."""

    modulation: str = setting("code", help="How the light sends its bits.", choices=MODULATIONS)
    code: str = setting(
        "1100101", help="The chips of bit 1, where 1 is lit. Bit 0 is their complement."
    )
    preamble: str = setting(
        "", help="Bits that open every message, such as 11100010. They pin down where it starts."
    )
    checksum: str = setting(
        "none",
        help="A check that closes every message: none, crc-8 or crc-16 (0x07 or 0x1021, from all "
        "ones), or a catalogued CRC such as crc-8/smbus, crc-16/modbus or crc-32.",
    )
    polarity: str = setting(
        "auto",
        help="Whether the driver swaps lit and dark.",
        choices={
            "auto": "The light's level between messages tells, and so do a preamble and checksum.",
            "normal": "It does not.",
            "inverted": "It does, as an active-low driver does.",
        },
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        code, preamble = (
            parse_bits(self.code, "The code"),
            parse_bits(self.preamble, "The preamble"),
        )
        if not MIN_CODE_CHIPS <= len(code) <= MAX_CODE_CHIPS or len(set(code)) < 2:
            raise InputError(
                f"The code needs {MIN_CODE_CHIPS} to {MAX_CODE_CHIPS} chips, with both 0 and 1, "
                "such as 1100101."
            )
        if len(preamble) > MAX_PREAMBLE_BITS:
            raise InputError(f"The preamble may hold at most {MAX_PREAMBLE_BITS} bits.")
        object.__setattr__(self, "checksum", self.checksum.strip().lower() or "none")
        if self.overhead_bits and self.modulation == "morse":
            raise InputError("Morse has no preamble or checksum. Clear them.")

    @property
    def code_chips(self) -> NDArray[np.int64]:
        return np.array(parse_bits(self.code))

    @property
    def preamble_bits(self) -> list[int]:
        return parse_bits(self.preamble)

    @property
    def overhead_bits(self) -> int:
        return len(self.preamble_bits) + check_width(self.checksum)

    def frame(self, payload: Sequence[int]) -> list[int]:
        """Return the bits as sent: preamble, payload, checksum."""
        checks = checks_of(self.checksum, payload)
        if not checks:
            raise InputError(f"{self.checksum} needs a payload of whole bytes.")
        return [*self.preamble_bits, *map(int, payload), *checks[0]]

    def spread(self, bits: Sequence[int]) -> NDArray[np.int64]:
        """Return the chips of bits as sent, 1 for lit."""
        return np.where(np.array(bits, bool)[:, None], self.code_chips, 1 - self.code_chips).ravel()

    def payload_slice(self, sent_bits: int) -> slice:
        """Return where the payload lies among that many bits as sent."""
        start = min(len(self.preamble_bits), sent_bits)
        return slice(start, max(start, sent_bits - check_width(self.checksum)))

    def checksum_ok(self, sent: Sequence[int]) -> bool | None:
        """Check bits as sent. None means that there is no checksum."""
        if self.checksum == "none":
            return None
        payload = self.payload_slice(len(sent))
        return list(sent[payload.stop :]) in checks_of(self.checksum, sent[payload])


def parse_bits(text: str, name: str = "Bits") -> list[int]:
    """Read typed bits. Spaces, commas and brackets between them are allowed."""
    digits = [character for character in "".join(text.split()) if character not in ",_[]()"]
    if set(digits) - {"0", "1"}:
        raise InputError(f"{name} must be written with 0 and 1 only, not {text!r}.")
    return [int(digit) for digit in digits]


def text_to_bits(text: str) -> list[int]:
    """Return the bits of text in UTF-8, most significant first.

    Examples
    --------
    >>> optics.text_to_bits("A")
    [0, 1, 0, 0, 0, 0, 0, 1]
    """
    return np.unpackbits(np.frombuffer(text.encode(), np.uint8)).tolist()


def bits_to_binary(bits: Sequence[int]) -> str:
    return "".join(map(str, bits))


def bits_to_hex(bits: Sequence[int]) -> str:
    """Return bytes such as `48 69`. A last, partial byte is filled with zeros on the right.

    Examples
    --------
    >>> optics.bits_to_hex([0, 1, 0, 0, 0, 0, 0, 1, 1])
    '41 80'
    """
    return _packed(bits).hex(" ").upper()


def bits_to_text(bits: Sequence[int]) -> str:
    """Read the whole bytes as UTF-8, with a dot for whatever cannot be printed.

    Examples
    --------
    >>> optics.bits_to_text([0, 1, 0, 0, 0, 0, 0, 1, 1])
    'A'
    """
    text = _packed(bits[: len(bits) // 8 * 8]).decode(errors="replace")
    return "".join(c if c.isprintable() and c != "\ufffd" else "·" for c in text)


def _packed(bits: Sequence[int]) -> bytes:
    return np.packbits(np.array(bits, np.uint8)).tobytes()
