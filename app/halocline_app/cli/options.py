"""Command-line options built from the declarations of settings."""

import argparse
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from halocline.errors import InputError
from halocline.settings import Settings, Spec, specs


class Parser(argparse.ArgumentParser):
    """Options that are not given are absent from the result, so that other values show through."""

    def __init__(self, command: str, usage: str, description: str) -> None:
        program = f"halocline {command}".strip()
        super().__init__(program, f"{program} {usage} [options]", description, allow_abbrev=False)
        self._declared: set[str] = set()

    def add_output(self, meaning: str, metavar: str = "OUT") -> None:
        self.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=meaning)

    def add_settings(self, title: str, *groups: type[Settings]) -> None:
        section = self.add_argument_group(title)
        for spec in (spec for group in groups for spec in specs(group)):
            if spec.name not in self._declared:
                self._declared.add(spec.name)
                section.add_argument(spec.option, default=argparse.SUPPRESS, **_details(spec))

    def values(self, words: Sequence[str]) -> dict[str, Any]:
        return vars(self.parse_intermixed_args(words))

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def choose(words: Sequence[str], command: str, choices: Collection[str]) -> str:
    """The first word, which decides what the other options are."""
    if words and words[0] in choices:
        return words[0]
    usage = f"halocline {command} {'|'.join(choices)} ..."
    if words and words[0] in ("-h", "--help"):
        print(f"usage: {usage}\n\nAdd --help after the choice to list its options.")
        raise SystemExit(0)
    raise InputError(f"Say what to {command}: {usage}")


def given(values: Mapping[str, Any], groups: Iterable[type[Settings]]) -> dict[str, Any]:
    """The entries of `values` that belong to `groups`, each checked."""
    known = (spec for group in groups for spec in specs(group) if spec.name in values)
    return {spec.name: spec.checked(values[spec.name]) for spec in known}


def _details(spec: Spec) -> dict[str, Any]:
    notes = [f"One of {', '.join(spec.choices)}."] if spec.choices else []
    if not spec.required:
        default = spec.unset if spec.default is None else spec.default
        shown = " ".join(map(str, default)) if isinstance(default, tuple) else str(default)
        notes.append(f"Default: {shown or 'none'}.")
    text = " ".join([spec.help, *notes]).replace("%", "%%")
    if spec.kind is bool:
        return {"action": argparse.BooleanOptionalAction, "help": text}
    metavar = "FILE" if spec.file else {int: "N", float: "X", str: "TEXT"}[spec.kind]
    count = "*" if spec.length is None else spec.length or None
    return {"type": spec.kind, "nargs": count, "metavar": metavar, "help": text}
