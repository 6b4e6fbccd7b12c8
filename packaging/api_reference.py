"""Write the manual's API reference from the docstrings: `make reference`."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import halocline
from halocline import io, lofar, oawrs, optics
from halocline.methods import Methods
from halocline.settings import Settings, specs

_FOLDER = Path(__file__).parents[1] / "docs" / "reference"
_PAGES = {"io": (halocline, io), "oawrs": (oawrs,), "lofar": (lofar,), "optics": (optics,)}
_PREFACE = (
    "This page is made from the docstrings, which `help()` also shows. The examples assume "
    "`import halocline`, `import numpy as np` and `from halocline import io, lofar, oawrs, optics`."
)
_LISTS = {"Parameters": "Parameter", "Attributes": "Attribute", "Raises": "Raises"}
_MOST_LISTED = 12  # a longer signature is cut short, since the table below it names them all


def pages() -> dict[Path, str]:
    return {
        _FOLDER / f"api-{name}.md": "\n\n".join(_page(packages)) + "\n"
        for name, packages in _PAGES.items()
    }


def _page(packages: tuple[ModuleType, ...]) -> Iterator[str]:
    yield f"# API: {' and '.join(package.__name__ for package in packages)}"
    yield f"{inspect.getdoc(packages[-1])} {_PREFACE}"
    public = {name: getattr(package, name) for package in packages for name in package.__all__}
    names = sorted(public, key=lambda name: (not inspect.isfunction(public[name]), name))
    yield ", ".join(f"[{name}](#{name.lower()})" for name in names)
    for name in names:
        yield f"## {name}"
        yield from _entry(name, public[name])


def _entry(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, Methods):
        yield _table(("Method", "What it does"), [(f"`{n}`", row.help) for n, row in value.items()])
        return
    if inspect.isfunction(value):
        yield f"`{_call(name, value)}`"
    yield from _docstring(value)
    if inspect.isclass(value) and issubclass(value, Settings):
        defaults = {s.name: "required" if s.required else f"`{s.default!r}`" for s in specs(value)}
        rows = [(f"`{s.name}`", defaults[s.name], s.description) for s in specs(value)]
        yield _table(("Setting", "Default", "Meaning"), rows)
    if inspect.isclass(value) and (members := list(_members(value))):
        yield _table(("Member", "What it gives"), members)


def _call(name: str, function: Any) -> str:
    """The signature without its types, which the descriptions give with their units."""
    parameters = inspect.signature(function).parameters.values()
    words = [
        p.name if p.default is p.empty else f"{p.name}={_default(p.default)}"
        for p in parameters
        if p.name not in ("self", "cls")
    ]
    return f"{name}({', '.join(words if len(words) <= _MOST_LISTED else [*words[:2], '...'])})"


def _default(value: Any) -> str:
    return repr(value) if isinstance(value, str | int | float | tuple | None) else "..."


def _docstring(value: Any) -> Iterator[str]:
    summary, *sections = re.split(r"^(\w+)\n-+\n", inspect.getdoc(value) or "", flags=re.M)
    yield summary.strip()
    for title, body in zip(sections[::2], map(str.strip, sections[1::2]), strict=True):
        if title == "Examples":
            yield f"```pycon\n{body}\n```"
        elif title in _LISTS:
            entries = re.findall(r"^(\S.*)((?:\n +.*)*)", body, re.M)
            yield _table(
                (_LISTS[title], "Meaning"), [(f"`{name}`", text) for name, text in entries]
            )
        else:
            yield f"**{title}:** {body}"


def _members(owner: type) -> Iterator[tuple[str, str]]:
    """The documented methods and properties that Halocline, not Python, gives a class."""
    shared = set(dir(Settings)) | {"summary", "rows", "variables", "draw", "header", "formats"}
    for name in sorted(set(dir(owner)) - shared):
        member = inspect.getattr_static(owner, name)
        function = getattr(member, "__func__", member)
        if name.startswith("_") or not (text := inspect.getdoc(function)):
            continue
        if isinstance(member, property | cached_property):
            yield f"`{name}`", text.partition("\n\n")[0]
        elif inspect.isfunction(function):
            yield f"`{_call(name, function)}`", text.partition("\n\n")[0]


def _table(headings: tuple[str, ...], rows: list[Any]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
