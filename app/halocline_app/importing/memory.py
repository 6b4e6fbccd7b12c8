"""Remembers an accepted mapping for the next file of the same shape."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from halocline.io import ImportOptions
from halocline.io.readers.containers.tree import Container, walk
from halocline_app.importing.model import Choice, Inspection, inspect
from halocline_app.shell.preferences import preferences


def shape_key(paths: Sequence[Path], container: Container | None) -> str:
    """Equal for files that differ only in their length and their values."""
    shape: object
    if container is not None:
        shape = sorted((node.path, sorted(node.shape or ())[:-1]) for node in walk(container))
    else:
        plain = inspect(paths, None, Choice(None, ImportOptions(), {}))
        shape = plain.choice.kind, None if plain.preview is None else plain.preview.shape[1:]
    return f"mappings/{hashlib.sha256(repr(shape).encode()).hexdigest()[:24]}"


def remember(key: str, accepted: Inspection) -> None:
    kind, options, overrides = accepted.choice
    stated = {name: accepted.draft.values.get(name) for name in overrides}
    mapping = {"kind": kind, "options": options.values(), "typed": overrides, "stated": stated}
    preferences().setValue(key, json.dumps(mapping))


def recall(
    key: str, paths: Sequence[Path], container: Container | None, given: Choice
) -> Choice | None:
    """What was given now beats what was typed then; so does a value that this file states anew."""
    try:
        mapping = json.loads(str(preferences().value(key)))
        kind, options = mapping["kind"], ImportOptions.from_values(mapping["options"])
        typed, stated_then = mapping["typed"], mapping["stated"]
    except (ValueError, KeyError, TypeError):
        return None
    if given.kind not in (None, kind) or given.options != ImportOptions():
        return None
    stated = inspect(paths, container, Choice(kind, options, {})).draft.values
    kept = {name: value for name, value in typed.items() if stated.get(name) == stated_then[name]}
    return Choice(kind, options, {**kept, **given.overrides})
