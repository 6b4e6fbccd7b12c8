"""Works out how to read a container: as far as it says, and what a person has to add."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.mapping.axes import ROLES, describe_shape, name_axes
from halocline.io.mapping.start_times import parse_time
from halocline.io.mapping.stated_values import (
    Stated,
    element_spacing,
    is_time_vector,
    read_clock,
    stated_values,
    time_vector,
)
from halocline.io.mapping.transmit_pairs import TransmitPairs, find_pairs
from halocline.io.options import SETUPS, ImportOptions
from halocline.io.readers.containers import Container, Node, walk
from halocline.settings import specs

_OUR_DATASETS = ("/samples", "/frames")
_MIN_VALUES = 32
_CLEARLY_LARGEST = 4
_LISTED = 6


@dataclass(kw_only=True)
class Draft:
    """The steps are dataset, kind, axes and values; `question` stops at the first open one."""

    dataset: Node | None = None
    kind: str | None = None
    axes: tuple[str, ...] | None = None
    values: dict[str, Any] = field(default_factory=dict)  # what the file states of the setup
    sources: dict[str, str] = field(default_factory=dict)  # where, if not under our own name
    doubts: dict[str, str] = field(
        default_factory=dict
    )  # what it states in two ways, or as no number
    start_time: datetime | None = None
    pairs: TransmitPairs | None = None
    positions_m: NDArray[np.float64] | None = None  # [element, 2 or 3]
    is_ours: bool = False
    question: str = ""


def draft_import(
    container: Container, kind: str | None, options: ImportOptions, overrides: Mapping[str, Any]
) -> Draft:
    with naming(container.path):
        root = container.node("/")
        assert root is not None
        draft = Draft(kind=kind, dataset=_named_dataset(container, kind, options.dataset))
        ours = {"format_version", "sample_rate_hz", "frame_rate_hz"} & root.attributes.keys()
        is_our_name = draft.dataset is not None and draft.dataset.path in _OUR_DATASETS
        draft.is_ours = is_our_name and bool(ours)
        nodes = [root] if draft.is_ours else [root, *walk(container)]
        dataset = draft.dataset = draft.dataset or _largest_dataset(nodes, draft)
        if dataset is None:
            return draft
        _check_is_data(dataset)
        if is_our_name and container.node("/element_position_m") and kind in (None, "array"):
            kind, draft.positions_m = "array", container.array("/element_position_m")[...]
        draft.kind = kind or _evident_kind(dataset, {**root.attributes, **overrides}, draft)
        if draft.kind is None:
            draft.question = "Say what it holds, with --tab oawrs, lofar or optics."
            return draft
        _fill(draft, container, nodes, options, has_our_name=is_our_name)
    return draft


def kind_of_values(values: Mapping[str, Any]) -> str | None:
    """The kind that a pitch or a lens gives away."""
    if values.get("element_spacing_m") is not None:
        return "array"
    return "cameras" if any(values.get(s.name) for s in specs(SETUPS["cameras"])) else None


def _named_dataset(container: Container, kind: str | None, name: str | None) -> Node | None:
    if name is None:
        names = _OUR_DATASETS[::-1] if kind == "cameras" else _OUR_DATASETS
        found = (container.node(path) for path in names)
        return next((node for node in found if node is not None and node.shape is not None), None)
    path = "/" + (name.replace(".", "/") if container.is_matlab else name).strip("/")
    node = container.node(path)
    if node is None or node.shape is None:
        known = _listing(candidates(walk(container)))
        raise InputError(f"It has no dataset named {name}. It has: {known or 'none with samples'}.")
    return node


def candidates(nodes: Iterable[Node]) -> list[Node]:
    """The datasets that could be recordings, largest first."""
    arrays = [n for n in nodes if n.numeric and n.size >= _MIN_VALUES and not is_time_vector(n)]
    return sorted(arrays, key=lambda node: -node.size)


def _listing(nodes: list[Node]) -> str:
    listed = [f"{node.path} ({describe_shape(node.shape or ())})" for node in nodes[:_LISTED]]
    return ", ".join(listed + ["…"] * (len(nodes) > _LISTED))


def _largest_dataset(nodes: list[Node], draft: Draft) -> Node | None:
    arrays = candidates(nodes)
    if not arrays:
        held = [f"{n.path} ({n.size:,} × {n.content})" for n in nodes if n.shape is not None]
        raise InputError(
            f"It holds no recording: no array has {_MIN_VALUES} numbers or more. "
            f"It has: {', '.join(held[:_LISTED]) or 'nothing'}."
        )
    if len(arrays) == 1 or arrays[0].size >= _CLEARLY_LARGEST * arrays[1].size:
        return arrays[0]
    draft.question = f"Choose the samples with --dataset: {_listing(arrays)}."
    return None


def _check_is_data(dataset: Node) -> None:
    if not dataset.numeric:
        raise InputError(f"{dataset.path} holds {dataset.content}, not numbers. Choose another.")
    if dataset.size <= 1:
        raise InputError(f"{dataset.path} holds no samples.")


def _evident_kind(dataset: Node, values: Mapping[str, Any], draft: Draft) -> str | None:
    if dataset.path == "/frames":
        return "cameras"
    if kind := kind_of_values(values):
        return kind
    if dataset.path == "/samples" and len(dataset.long_axes) == 1:
        return "sound"
    if draft.is_ours:
        only_arrays = len(dataset.shape or ()) > 2 or dataset.content.startswith("complex")
        return "array" if only_arrays or "sound_speed_mps" in values else "sound"
    return None


def _fill(
    draft: Draft,
    container: Container,
    nodes: list[Node],
    options: ImportOptions,
    *,
    has_our_name: bool,
) -> None:
    dataset, kind = draft.dataset, draft.kind
    assert dataset is not None and kind is not None
    shape = dataset.shape or ()
    fields = [spec.name for spec in specs(SETUPS[kind])]
    stated = stated_values(dataset, nodes, fields)
    if draft.is_ours:  # attributes that a user added must not pass for ours
        stated = {name: found for name, found in stated.items() if name in nodes[0].attributes}
    vector = time_vector(dataset, nodes)
    time_axis = shape.index(vector.size) if vector and shape.count(vector.size) == 1 else None
    draft.axes = name_axes(dataset, kind, options, time_axis=time_axis, is_ours=has_our_name)
    if draft.axes is None:
        remedy = "--time-axis" if len(dataset.long_axes) == 2 and kind != "cameras" else "--axes"
        draft.question = (
            f"The axis order of {dataset.path} ({describe_shape(shape)}) is not evident. "
            f"Give {remedy}; its axes may be {', '.join(ROLES[kind])}."
        )
    lengths = dict(zip(draft.axes or (), shape, strict=False))
    draft.start_time = parse_time(str(nodes[0].attributes.get("start_time", "")))
    if vector and vector.size == lengths.get("time") and (clock := read_clock(container, vector)):
        rate = "frame_rate_hz" if kind == "cameras" else "sample_rate_hz"
        stated.setdefault(rate, [Stated(clock.rate_hz, clock.source)])
        draft.start_time = draft.start_time or clock.start_time
        if kind == "array" and clock.start_time is None and 0 < abs(clock.first_s) < 1e3:
            stated.setdefault("start_s", [Stated(clock.first_s, clock.source)])
    if "element" in lengths:
        draft.pairs = find_pairs(container, dataset, lengths["element"])
        count = draft.pairs.n_elements if draft.pairs else lengths["element"]
        if spacing := element_spacing(container, nodes, count):
            stated.setdefault("element_spacing_m", [spacing])
        if draft.pairs:
            stated.setdefault("pulse_s", [Stated(0.0, "pulse-echo pairs")])
    for name, found in stated.items():
        if len(found) > 1 or isinstance(found[0].value, str | list):
            draft.doubts[name] = " and ".join(f"{s.value} in {s.source}" for s in found[:_LISTED])
            continue
        draft.values[name] = found[0].value
        if not found[0].source.endswith(f"@{name}"):
            draft.sources[name] = found[0].source
