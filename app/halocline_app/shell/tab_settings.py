"""A tab's settings as a project sees them: the open recording's own, and the shared ones."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from halocline.errors import InputError
from halocline.settings import Settings, specs
from halocline_app.domains import Domain
from halocline_app.project.contents import Groups
from halocline_app.project.marks import Values
from halocline_app.shell.value import Value

_MOST_DESCRIBED = 3


class TabSettings:
    """Of a recording's own settings, only those that differ from what its file states are kept."""

    def __init__(self, held: Mapping[str, Value[Any]], domain: Domain) -> None:
        self._held, self._setup = held, domain.setup
        self._own_groups = {g.key: g for g in domain.work.per_recording if g.key in held}
        self._stated: dict[str, Settings] = {}

    def reset_own(self) -> None:
        for key, group in self._own_groups.items():
            if group is not self._setup:  # which the tab takes from the recording
                self._held[key].set(group())

    def note_stated(self) -> None:
        self._stated = {key: self._held[key].value for key in self._own_groups}

    def own(self) -> Groups:
        changes = {}
        for key, stated in self._stated.items():
            before, now = _values(stated), _values(self._held[key].value)
            if changed := {name: value for name, value in now.items() if value != before[name]}:
                changes[key] = changed
        return changes

    def shared(self) -> Groups:
        return {k: _values(held.value) for k, held in self._held.items() if k not in self._stated}

    def apply(self, groups: Groups, *, own: bool = True) -> list[str]:
        """Take each sound value, and return a sentence about each of the others."""
        problems = [f"Unknown settings were left out: {k}." for k in groups if k not in self._held]
        for key, held in self._held.items():
            if key in groups and (own or key not in self._stated):
                held.set(_updated(held.value, groups[key], problems))
        return problems

    def replace_own(self, groups: Groups) -> list[str]:
        problems: list[str] = []
        for key, stated in self._stated.items():
            self._held[key].set(_updated(stated, groups.get(key, {}), problems))
        return problems

    def apply_typed(self, values: Values) -> None:
        """Options of the command line, which name no group. Raises InputError."""
        for held in self._held.values() if values else ():
            held.set(held.value.updated(values))

    def described(self, groups: Groups) -> str:
        """Such as "sensitivity -170 dB, gain 20 dB"."""
        told = []
        for key, values in groups.items():
            declared = specs(self._own_groups[key]) if key in self._own_groups else ()
            for spec in (spec for spec in declared if spec.name in values):
                value = values[spec.name]
                shown = Path(value).name if spec.file and isinstance(value, str) else value
                text = f"{value:g} {spec.unit}".strip() if isinstance(value, float) else shown
                told.append(f"{spec.label.lower()} {spec.unset if value is None else text}")
        return ", ".join(told[:_MOST_DESCRIBED]) + " and more" * (len(told) > _MOST_DESCRIBED)


def _values(group: Settings) -> dict[str, Any]:
    """With whole paths, which mean the same from any folder."""
    values = group.values()
    for name in (spec.name for spec in specs(type(group)) if spec.file and values[spec.name]):
        if isinstance(values[name], tuple):
            values[name] = tuple(map(_whole, values[name]))
        else:
            values[name] = _whole(values[name])
    return values


def _whole(name: str) -> str:
    return str(Path(name).absolute()) if Path(name).exists() else name


def _updated(group: Settings, values: Values, problems: list[str]) -> Settings:
    known = {spec.name: spec for spec in specs(type(group))}
    sound = {}
    for name, value in values.items():
        try:
            if name not in known:
                raise InputError(f"There is no setting called {name}.")
            sound[name] = known[name].checked(value)
        except InputError as error:
            problems.append(f"A saved setting was left out. {error}")
    try:
        return group.updated(sound)
    except InputError as error:
        problems.append(f"Some saved settings were left out. {error}")
        return group
