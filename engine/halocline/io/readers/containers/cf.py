"""The CF conventions of netCDF for stored numbers: unsigned types, missing values and packing."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.lazy import Box, Converted
from halocline.io.recordings import LazyArray

# What netCDF leaves where nothing was written. Bytes have no such value, and that of an unsigned
# type is the top of its range, which every saturated pixel reaches.
_DEFAULT_FILLS = {"int16": -32767, "int32": -2147483647, "int64": -9223372036854775806}
_DEFAULT_FLOAT_FILL = 9.969209968386869e36


def declared_type(dtype: np.dtype[Any], attributes: Mapping[str, Any]) -> np.dtype[Any]:
    """netCDF-3 has signed integers only, so an attribute marks the unsigned ones."""
    is_unsigned = dtype.kind == "i" and str(attributes.get("_Unsigned")).lower() == "true"
    return np.dtype(f"u{dtype.itemsize}") if is_unsigned else dtype


def packing(attributes: Mapping[str, Any]) -> tuple[float, float]:
    """The scale and the offset that turn stored numbers into values."""
    scale, offset = (_numbers(attributes, name) for name in ("scale_factor", "add_offset"))
    return scale[0] if scale else 1.0, offset[0] if offset else 0.0


def unpacked(array: LazyArray, attributes: Mapping[str, Any], *, is_netcdf: bool) -> LazyArray:
    """Turn missing and invalid numbers into NaN, and unpack the others."""
    stored = array.dtype
    if stored.kind not in "iufc":
        return array
    dtype = declared_type(stored, attributes)

    def as_declared(*names: str) -> list[float]:
        numbers = _numbers(attributes, *names)
        if dtype != stored:
            return [number % 2 ** (8 * dtype.itemsize) for number in numbers]
        with np.errstate(over="ignore"):
            return np.array(numbers, dtype).tolist() if dtype.kind == "f" else numbers

    missing = as_declared("_FillValue", "missing_value")
    if is_netcdf and "_FillValue" not in attributes and dtype == stored:
        if dtype.name in ("float32", "float64"):
            missing.append(_DEFAULT_FLOAT_FILL)
        elif dtype.name in _DEFAULT_FILLS:
            missing.append(_DEFAULT_FILLS[dtype.name])
    valid = as_declared("valid_range")
    lows, highs = valid[:1] or as_declared("valid_min"), valid[1:2] or as_declared("valid_max")
    scale, offset = packing(attributes)
    if not (missing or lows or highs) and (scale, offset) == (1, 0):
        return array if dtype == stored else Converted(array, lambda block, _: block, dtype)
    result = np.result_type(dtype, np.float32)

    def unpack(block: NDArray[Any], _: Box) -> NDArray[Any]:
        block = block.astype(dtype, copy=False)
        values = block.astype(result)
        for number in missing:
            values[block == number] = np.nan
        for low in lows:
            values[block < low] = np.nan
        for high in highs:
            values[block > high] = np.nan
        return values if (scale, offset) == (1, 0) else values * scale + offset

    return Converted(array, unpack, result)


def _numbers(attributes: Mapping[str, Any], *names: str) -> list[float]:
    values = [attributes.get(name) for name in names]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [item for item in items if isinstance(item, int | float) and not math.isnan(item)]
