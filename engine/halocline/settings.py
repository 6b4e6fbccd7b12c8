"""Settings are declared once; forms, options, file attributes and saved values derive from that."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Self, cast, get_args, get_type_hints

# Longer suffixes come first, so that `_per_mm` is not read as `_mm`.
_UNITS = {
    "_hz_per_s": "Hz/s",
    "_db_per_km": "dB/km",
    "_per_mm": "/mm",
    "_wavelengths": "λ",
    "_mps": "m/s",
    "_deg": "°",
    "_hz": "Hz",
    "_db": "dB",
    "_km": "km",
    "_mm": "mm",
    "_ms": "ms",
    "_um": "µm",
    "_px": "px",
    "_m": "m",
    "_s": "s",
    "_v": "V",
}
_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def setting(
    default: Any = MISSING,
    *,
    help: str,
    low: float | None = None,
    high: float | None = None,
    choices: Iterable[str] | Mapping[str, str] = (),
    label: str | None = None,
    unit: str | None = None,
    advanced: bool = False,
    file: str | None = None,
    unset: str = "auto",
) -> Any:
    """Declare a field of a `Settings` class.

    `low` and `high` are inclusive. `choices` may map each choice to its explanation. The label and
    unit follow from the field's name unless given. `file` marks text as a path and holds its
    filter, such as "Weights (*.safetensors)". `unset` is the word that a form shows for None.
    """
    explained = dict(choices) if isinstance(choices, Mapping) else dict.fromkeys(choices, "")
    declared = {"help": help, "low": low, "high": high, "choices": explained, "label": label}
    declared |= {"unit": unit, "advanced": advanced, "file": file, "unset": unset}
    return field(default=default, metadata=declared)


@dataclass(frozen=True, kw_only=True)
class Spec:
    """All that is known about one setting."""

    name: str
    kind: type  # bool, int, float or str; for a tuple, the kind of its items
    length: int | None  # 0 for a single value, None for a tuple of any length
    optional: bool
    default: Any  # dataclasses.MISSING when a value must be given
    help: str
    low: float | None
    high: float | None
    choices: dict[str, str]
    label: str
    unit: str
    advanced: bool
    file: str | None
    unset: str

    @property
    def required(self) -> bool:
        return self.default is MISSING

    @property
    def option(self) -> str:
        return "--" + self.name.replace("_", "-")

    def checked(self, value: Any) -> Any:
        """Return `value` as plain Python of the declared type, or raise ValueError."""
        if hasattr(value, "tolist"):
            value = value.tolist()
        if value is None and self.optional:
            return None
        if self.length == 0:
            return self._checked_item(value)
        if not isinstance(value, list | tuple) or self.length not in (None, len(value)):
            raise ValueError(
                f"{self.label} takes {self.length or 'a list of'} values, not {value}."
            )
        return tuple(self._checked_item(item) for item in value)

    def _checked_item(self, value: Any) -> Any:
        if self.kind in (bool, str):
            fits = isinstance(value, self.kind)
        else:
            fits = isinstance(value, Real) and not isinstance(value, bool) and value == value
            if fits and self.kind is int:
                fits = isinstance(value, Integral) or float(value).is_integer()
            elif fits and math.isinf(value):
                fits = value in (self.low, self.high)
        if not fits:
            raise ValueError(f"{self.label} must be {_KIND_NAMES[self.kind]}, not {value!r}.")
        if self.choices and value not in self.choices:
            raise ValueError(
                f"{self.label} must be one of {', '.join(self.choices)}, not {value!r}."
            )
        unit = f" {self.unit}".rstrip()
        if self.low is not None and value < self.low:
            raise ValueError(f"{self.label} must be at least {self.low:g}{unit}, not {value:g}.")
        if self.high is not None and value > self.high:
            raise ValueError(f"{self.label} must be at most {self.high:g}{unit}, not {value:g}.")
        return self.kind(value)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of every group of settings. An instance is always valid.

    A subclass with rules across fields extends `__post_init__`.
    """

    def __post_init__(self) -> None:
        for spec in specs(type(self)):
            object.__setattr__(self, spec.name, spec.checked(getattr(self, spec.name)))

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Build from the entries of `values` that name a field; the others are ignored."""
        missing = [s.option for s in specs(cls) if s.required and s.name not in values]
        if missing:
            raise ValueError(f"A value is missing: give {', '.join(missing)}.")
        return cls(**cls._own(values))

    def updated(self, values: Mapping[str, Any]) -> Self:
        """A copy with the entries of `values` that name a field; the others are ignored."""
        return replace(self, **self._own(values))

    def values(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def _own(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        return {spec.name: values[spec.name] for spec in specs(cls) if spec.name in values}


def specs(group: type[Settings]) -> tuple[Spec, ...]:
    """The settings of a group, in the order of their declaration."""
    return _specs(cast(Hashable, group))


def files_named(*groups: Settings) -> list[Path]:
    """The files that these settings point at."""
    named = [getattr(g, spec.name) for g in groups for spec in specs(type(g)) if spec.file]
    listed = (value if isinstance(value, tuple) else (value,) for value in named)
    return [Path(name) for names in listed for name in names if name]


@cache
def _specs(group: Any) -> tuple[Spec, ...]:
    hints, found = get_type_hints(group), []
    for declared in fields(group):
        hint = hints[declared.name]
        optional = isinstance(hint, UnionType)
        if optional:
            (hint,) = set(get_args(hint)) - {NoneType}
        items = get_args(hint)
        suffix = next((end for end in _UNITS if declared.name.endswith(end)), "")
        details = dict(declared.metadata)
        if details["label"] is None:
            details["label"] = declared.name.removesuffix(suffix).replace("_", " ").capitalize()
        if details["unit"] is None:
            details["unit"] = _UNITS.get(suffix, "")
        found.append(
            Spec(
                name=declared.name,
                kind=items[0] if items else hint,
                length=None if ... in items else len(items),
                optional=optional,
                default=declared.default,
                **details,
            )
        )
    return tuple(found)
