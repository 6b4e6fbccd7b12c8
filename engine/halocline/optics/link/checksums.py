"""The checks that may close a message: our own two, and the catalogued CRCs."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np

from halocline.errors import InputError

# Width and polynomial. Both start from all ones, and take a payload of any number of bits.
_OWN = {"crc-8": (8, 0x07), "crc-16": (16, 0x1021)}


def check_width(name: str) -> int:
    """The bits that a checksum adds. A catalogued one is sent in whole bytes."""
    if name == "none":
        return 0
    return _OWN[name][0] if name in _OWN else 8 * _catalogued(name).bytewidth()


def checks_of(name: str, payload: Sequence[int]) -> list[list[int]]:
    """The bits that may follow a payload, the usual ones first. Empty if none can."""
    if name == "none":
        return [[]]
    if name in _OWN:
        width, polynomial = _OWN[name]
        register = mask = (1 << width) - 1
        for bit in payload:
            carry = (register >> (width - 1)) ^ int(bit)
            register = ((register << 1) & mask) ^ (polynomial * carry)
        return [list(map(int, f"{register:0{width}b}"))]
    if len(payload) % 8:
        return []
    crc = _catalogued(name)
    check = crc.calcbytes(np.packbits(np.array(payload, np.uint8)).tobytes())
    # The catalogue does not fix the order of the bytes, and transmitters use both.
    orders = (check[::-1], check) if crc.reflect_output() else (check, check[::-1])
    return [np.unpackbits(np.frombuffer(each, np.uint8)).tolist() for each in orders]


@cache
def _catalogued(name: str) -> Any:
    from crccheck.crc import ALLCRCCLASSES

    known = {alias.lower(): crc for crc in ALLCRCCLASSES for alias in crc._names}
    if name not in known:
        near = get_close_matches(name, known, n=3) or ["crc-8/smbus", "crc-16/modbus", "crc-32"]
        raise InputError(f"No checksum is called {name!r}. Try {', '.join(near)}, or none.")
    return known[name]
