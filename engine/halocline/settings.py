"""Settings are declared once; forms, options, file attributes and saved values derive from that."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from difflib import get_close_matches
from functools import cache, wraps
from inspect import Parameter, cleandoc, signature
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, TypeVar, cast, get_args, get_type_hints

from halocline.errors import InputError
from halocline.methods import Method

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

Function = TypeVar("Function", bound=Callable[..., Any])


def setting(
    default: Any = MISSING,
    *,
    help: str,
    low: float | None = None,
    high: float | None = None,
    choices: Iterable[str] | Mapping[str, str | Method] = (),
    label: str | None = None,
    unit: str | None = None,
    advanced: bool = False,
    file: str | None = None,
    unset: str = "auto",
) -> Any:
    """Declare a field of a `Settings` class.

    `low` and `high` are inclusive. `choices` may be a table of methods, or map each choice to its
    explanation. The label and unit follow from the field's name unless given.
    `file` marks text as a path and holds its
    filter, such as "Weights (*.safetensors)". `unset` is the word that a form shows for None.
    """
    listed = dict(choices) if isinstance(choices, Mapping) else dict.fromkeys(choices, "")
    methods = {name: row for name, row in listed.items() if isinstance(row, Method)}
    explained = listed | {name: row.help for name, row in methods.items()}
    declared = {"help": help, "low": low, "high": high, "choices": explained, "label": label}
    declared |= {"unit": unit, "advanced": advanced, "file": file, "unset": unset}
    declared["choice_labels"] = {name: row.label for name, row in methods.items()}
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
    choices: dict[str, str]  # each with its explanation
    choice_labels: dict[str, str]  # of those that are methods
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

    @property
    def description(self) -> str:
        return self.help + (f" One of {', '.join(self.choices)}." if self.choices else "")

    def checked(self, value: Any) -> Any:
        """Return `value` as plain Python of the declared type, or raise InputError."""
        if hasattr(value, "tolist"):
            value = value.tolist()
        if value is None and self.optional:
            return None
        if self.length == 0:
            return self._checked_item(value)
        if not isinstance(value, list | tuple) or self.length not in (None, len(value)):
            raise InputError(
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
            raise InputError(f"{self.label} must be {_KIND_NAMES[self.kind]}, not {value!r}.")
        if self.choices and value not in self.choices:
            raise InputError(
                f"{self.label} must be one of {', '.join(self.choices)}, not {value!r}."
            )
        unit = f" {self.unit}".rstrip()
        if self.low is not None and value < self.low:
            raise InputError(f"{self.label} must be at least {self.low:g}{unit}, not {value:g}.")
        if self.high is not None and value > self.high:
            raise InputError(f"{self.label} must be at most {self.high:g}{unit}, not {value:g}.")
        return self.kind(value)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of every group of settings. An instance is always valid.

    A group that is saved declares the lasting `key` under which it is stored, as in
    `class Calibration(Settings, key="calibration")`. One with rules across fields extends
    `__post_init__`.
    """

    key: ClassVar[str]

    def __init_subclass__(cls, key: str | None = None) -> None:
        if key is not None:
            cls.key = key

    def __new__(cls, **values: Any) -> Self:
        refuse_unknown(values, cls)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for spec in specs(type(self)):
            object.__setattr__(self, spec.name, spec.checked(getattr(self, spec.name)))

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Build from the entries of `values` that name a field; the others are ignored."""
        missing = [s.option for s in specs(cls) if s.required and s.name not in values]
        if missing:
            raise InputError(f"A value is missing: give {', '.join(missing)}.")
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


def refuse_unknown(names: Iterable[str], *groups: type[Settings]) -> None:
    """Raise InputError for a name that is a setting of none of these groups."""
    known = [spec.name for group in groups for spec in specs(group)]
    for name in names:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            remedy = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(known)}."
            raise InputError(f"There is no setting called {name}. {remedy}")


def lists_settings(*groups: type[Settings]) -> Callable[[Function], Function]:
    """Spell out a function's `**settings` for `help()` and completion, and refuse other names.

    The word `{settings}`, on a line of its own in the docstring, becomes their descriptions.
    """

    def decorate(function: Function) -> Function:
        written = signature(function)
        own = {n: p for n, p in written.parameters.items() if p.kind != Parameter.VAR_KEYWORD}
        added = [spec for group in groups for spec in specs(group) if spec.name not in own]

        @wraps(function)
        def checked(*arguments: Any, **named: Any) -> Any:
            refuse_unknown(named.keys() - own.keys(), *groups)
            return function(*arguments, **named)

        spelt = [Parameter(s.name, Parameter.KEYWORD_ONLY, default=s.default) for s in added]
        checked.__dict__["__signature__"] = written.replace(parameters=[*own.values(), *spelt])
        described = "\n".join(f"{spec.name}\n    {spec.description}" for spec in added)
        checked.__doc__ = cleandoc(function.__doc__ or "").replace("{settings}", described)
        return cast(Function, checked)

    return decorate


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
