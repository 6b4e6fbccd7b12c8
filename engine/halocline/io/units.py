"""Units as files and tables write them, beside a number or in a name."""

import re

_SECONDS = {"s": 1.0, "sec": 1.0, "second": 1.0, "min": 60.0, "minute": 60.0}
_SECONDS |= {"h": 3600.0, "hr": 3600.0, "hour": 3600.0, "d": 86400.0, "day": 86400.0}
_SECONDS |= {"ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3, "ns": 1e-9, "nanosecond": 1e-9}
_SECONDS |= {"us": 1e-6, "usec": 1e-6, "microsecond": 1e-6}
_HERTZ = dict.fromkeys(("hz", "hertz", "1/s", "s-1", "s/s", "sps", "fps", "samples/s"), 1.0)
_HERTZ |= dict.fromkeys(("khz", "kilohertz", "ks/s", "ksps"), 1e3)
_HERTZ |= {"megahertz": 1e6, "millihertz": 1e-3, "ghz": 1e9}
_METRES = {"m": 1.0, "meter": 1.0, "metre": 1.0, "km": 1e3, "cm": 1e-2, "mm": 1e-3, "um": 1e-6}
_METRES |= {"millimeter": 1e-3, "millimetre": 1e-3, "ft": 0.3048, "feet": 0.3048}
_SPEEDS = {"m/s": 1.0, "mps": 1.0, "m s-1": 1.0, "m/sec": 1.0, "km/s": 1e3, "mm/us": 1e3}
_DEGREES = dict.fromkeys(("deg", "degree", "°", "degrees_north", "degrees_east"), 1.0)
_UNITS = {"hz": _HERTZ, "s": _SECONDS, "m": _METRES, "mps": _SPEEDS, "deg": _DEGREES}
# Only the case tells mega from milli.
_BY_CASE = {"MHz": 1e6, "MHZ": 1e6, "Mhz": 1e6, "MS/s": 1e6, "MSPS": 1e6, "Msps": 1e6, "mHz": 1e-3}
_IN_NAME = re.compile(
    r"\s*[(\[]\s*([^)\]]*?)\s*[)\]]\s*$"
    r"|[_ ,/]+(?i:in[_ ])?((?i:[kmg]?hz|[muµn]?s|sec|seconds|[kcm]?m|meters|metres|mps|m/s|deg"
    r"|percent|pct)|%)$"
    r"|(?<=[a-z])([kM]?Hz)$"
)
_QUANTITY = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*([^\d,.].*)?")


def unit_scale(dimension: str, unit: str) -> float | None:
    """What turns `unit` into the `dimension` "hz", "s", "m", "mps" or "deg"; None if unknown."""
    unit = unit.strip()
    if not unit:
        return 1.0
    if dimension == "hz" and unit in _BY_CASE:
        return _BY_CASE[unit]
    known, lowered = _UNITS.get(dimension, {}), re.sub("[µμ]", "u", unit.lower())
    return known.get(lowered, known.get(lowered.removesuffix("s")))


def split_unit(name: str) -> tuple[str, str]:
    """A name in lower case with no separators, and the unit in `fs_khz` or `Rate [Hz]`."""
    match = None if name.lower() == "f_s" else _IN_NAME.search(name)
    stem = name[: match.start()] if match else name
    unit = (match[1] or match[2] or match[3] or "") if match else ""
    # Variable names are often all in lower case, and none is in millihertz then.
    return re.sub(r"[\W_]", "", stem.casefold()), "MHz" if unit == "mhz" else unit


def split_quantity(text: str) -> tuple[float, str] | None:
    """The number and the unit in a text such as `48 kHz`."""
    match = _QUANTITY.fullmatch(text)
    return (float(match[1]), (match[2] or "").strip()) if match else None
