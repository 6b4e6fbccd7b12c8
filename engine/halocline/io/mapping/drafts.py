"""Works out how to read a container: as far as it says, and what a person has to add."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import naming, some_of
from halocline.io.mapping import geometry
from halocline.io.mapping.axes import ROLES, Evidence, describe_shape, name_axes
from halocline.io.mapping.stated_axes import axis_names, time_axes
from halocline.io.mapping.stated_values import (
    Stated,
    is_fibre,
    stated_start,
    stated_values,
    statements,
)
from halocline.io.mapping.time_vectors import is_time_vector, read_clock, read_times, time_vector
from halocline.io.mapping.transmit_pairs import TransmitPairs, find_pairs
from halocline.io.options import SETUPS, ImportOptions
from halocline.io.readers.containers.tree import Container, Node, walk
from halocline.io.readers.positions import Placement
from halocline.io.timeline.stretches import Run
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
    doubts: dict[str, str] = field(default_factory=dict)  # stated in two ways, or as no number
    start_time: datetime | None = None  # perhaps with no zone
    runs: tuple[Run, ...] = ()  # if its times show pauses
    pairs: TransmitPairs | None = None
    placement: Placement | None = None  # unless the elements make an even line
    navigation: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # on what else was used, or was not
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
        if draft.is_ours and (positions := container.node("/element_position_m")):
            nodes.append(positions)
        has_positions = options.positions or (is_our_name and container.node("/element_position_m"))
        draft.kind = kind or ("array" if has_positions else None)
        draft.kind = draft.kind or _evident_kind(dataset, {**root.attributes, **overrides}, draft)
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
    if len(dataset.long_axes) == 1:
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
    shape, said = dataset.shape or (), statements(dataset, nodes)
    stated = stated_values(said, [spec.name for spec in specs(SETUPS[kind])])
    if draft.is_ours:  # attributes that a user added must not pass for ours
        stated = {name: found for name, found in stated.items() if name in nodes[0].attributes}
        said = [each for each in said if each.name == "start_time"]
    rate_hz = _only_number(stated.get("sample_rate_hz", []))
    pointed_to = time_axes(dataset, nodes, said, rate_hz)
    evidence = Evidence(
        axis_names(dataset, said), pointed_to, rate_hz, is_fibre(said), has_our_name
    )
    draft.axes = name_axes(shape, kind, options, evidence)
    if draft.axes is None:
        remedy = "--time-axis" if len(dataset.long_axes) == 2 and kind != "cameras" else "--axes"
        draft.question = (
            f"The axis order of {dataset.path} ({describe_shape(shape)}) is not evident. "
            f"Give {remedy}; its axes may be {', '.join(ROLES[kind])}."
        )
    lengths = dict(zip(draft.axes or (), shape, strict=False))
    _read_times(draft, container, nodes, lengths, stated)
    draft.start_time = draft.start_time or stated_start(said)
    if "element" in lengths:
        others = [node for node in nodes if node.path != dataset.path]
        _read_geometry(draft, container, others, lengths, stated)
    for name, found in stated.items():
        if len(found) > 1 or isinstance(found[0].value, str | list):
            draft.doubts[name] = " and ".join(f"{s.value} in {s.source}" for s in found[:_LISTED])
            continue
        draft.values[name] = found[0].value
        if not found[0].source.endswith(f"@{name}"):
            draft.sources[name] = found[0].source


def _only_number(found: Sequence[Stated]) -> float | None:
    value = found[0].value if len(found) == 1 else None
    return value if isinstance(value, int | float) and 0 < value < np.inf else None


def _read_times(
    draft: Draft,
    container: Container,
    nodes: list[Node],
    lengths: Mapping[str, int],
    stated: dict[str, list[Stated]],
) -> None:
    assert draft.dataset is not None
    count = lengths.get("ping", lengths.get("block", 1))
    by_ping = time_vector(draft.dataset, nodes, [count]) if 1 < count != lengths["time"] else None
    if by_ping and (times := read_times(container, by_ping)):
        draft.navigation["time_s"], draft.start_time = times
    vector = time_vector(draft.dataset, nodes, [lengths.get("time", -1)])
    if vector is None:
        return
    if (clock := read_clock(container, vector)) is None:
        draft.remarks.append(f"{vector.path} is not used: it is uneven, or its unit is unknown.")
        return
    rate = "frame_rate_hz" if draft.kind == "cameras" else "sample_rate_hz"
    given_hz, timed = _only_number(stated.get(rate, [])), Stated(clock.rate_hz, clock.source)
    if given_hz is None:
        stated[rate] = [timed] if clock.is_unit_known else stated.get(rate, [timed])
    elif abs(given_hz / clock.rate_hz - 1) > 0.01:
        if not clock.is_unit_known:  # it is in some other unit than seconds
            return
        stated[rate].append(timed)
    draft.start_time = draft.start_time or clock.start_time
    if clock.runs and count == 1 and draft.kind != "cameras":
        draft.runs = clock.runs
    elif clock.runs:
        draft.remarks.append(
            f"{vector.path} jumps {len(clock.runs) - 1} time(s), which is ignored."
        )
    if draft.kind == "array" and clock.start_time is None and 0 < abs(clock.first_s) < 1e3:
        stated.setdefault("start_s", [Stated(clock.first_s, clock.source)])


def _read_geometry(
    draft: Draft,
    container: Container,
    nodes: list[Node],
    lengths: Mapping[str, int],
    stated: dict[str, list[Stated]],
) -> None:
    assert draft.dataset is not None
    draft.pairs = find_pairs(container, draft.dataset, lengths["element"])
    if draft.pairs:
        stated.setdefault("pulse_s", [Stated(0.0, "pulse-echo pairs")])
    count, used = draft.pairs.n_elements if draft.pairs else lengths["element"], list[str]()
    if found := geometry.find_placement(container, nodes, count):
        placement, used = found
        spacing_m = geometry.even_spacing_m(placement.positions_m)
        if spacing_m and not placement.centre_deg and used != ["/element_position_m"]:
            stated["element_spacing_m"] = [Stated(spacing_m, used[0])]
        else:
            draft.placement = placement
            stated.pop("element_spacing_m", None)
            draft.remarks.append(f"The elements' positions are in {', '.join(used)}.")
    elif draft.is_ours and len(nodes) > 1:
        raise InputError(
            f"/element_position_m must be 2 or 3 numbers for each of {count} elements."
        )
    rest = [node for node in nodes if node.path not in used]
    for name, (values, source) in geometry.find_navigation(
        container, rest, lengths.get("ping", 1)
    ).items():
        draft.navigation[name] = values
        used.append(source)
    used += [each.source for found_here in stated.values() for each in found_here]
    if unused := geometry.unused_geometry(nodes, used):
        draft.remarks.append(
            f"Not used, though they may hold positions or navigation: {some_of(unused)}."
        )
