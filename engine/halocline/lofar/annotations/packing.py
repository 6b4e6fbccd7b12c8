"""Annotations and contacts as JSON's own types, and back with every value checked."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any, TypeVar

import msgspec
import numpy as np

from halocline.errors import InputError
from halocline.io.writing.output import plain

Packed = TypeVar("Packed")


def packed(item: Any) -> dict[str, Any]:
    """Every field of a dataclass. An array is Base64 text, which is quick to save."""
    return {each.name: _packed(getattr(item, each.name)) for each in fields(item)}


def unpacked(kind: type[Packed], values: Mapping[str, Any]) -> Packed:
    """Arrays may be Base64 text or lists. Unknown keys are passed over."""
    try:
        return msgspec.convert(values, kind, dec_hook=_array)
    except msgspec.ValidationError as error:
        raise InputError(f"{str(error).rstrip('.')}.") from error


def _packed(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return b64encode(value.astype("<f8").tobytes()).decode()
    return value.isoformat() if isinstance(value, datetime) else plain(value)


def _array(_kind: object, stored: Any) -> Any:
    if isinstance(stored, str):
        return np.frombuffer(b64decode(stored, validate=True), "<f8")
    array = np.array(stored, float)
    if array.ndim != 1:
        raise TypeError("Expected a list of numbers")
    return array
