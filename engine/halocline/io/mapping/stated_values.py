"""Finds the values that a foreign file states: rate, pitch, sound speed, pulse, place and start."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from halocline.io.mapping.time_vectors import epoch_time, is_time_vector
from halocline.io.readers.containers.tree import Node, shared_depth, unit_beside
from halocline.io.timeline.time_texts import parse_time
from halocline.io.units import split_quantity, split_unit, unit_scale

# In lower case, without separators or units.
_USUAL_NAMES = {
    "sample_rate_hz": "fs sr srate rate fsamp fsample samprate samplerate samplingrate samplefreq "
    "samplingfreq samplefrequency samplingfrequency outputdatarate samplespersecond",
    "sample_interval_s": "dt delta deltat sampleinterval samplinginterval sampleperiod "
    "samplingperiod timestep wfincrement",
    "element_spacing_m": "elementspacing elementpitch sensorspacing channelspacing pitch dx "
    "spacing hydrophonespacing spatialsamplinginterval receiverspacing arraypitch",
    "sound_speed_mps": "c c0 soundspeed speedofsound soundvelocity phvelocity",
    "centre_frequency_hz": "fc centrefreq centerfreq centrefrequency centerfrequency "
    "carrierfrequency",
    "bandwidth_hz": "b bw bandwidth fractionalbandwidth",
    "pulse_s": "tp pulselength pulseduration pulsewidth",
    "start_s": "t0",
    "frame_rate_hz": "fps framerate",
    "latitude_deg": "lat latitude",
    "longitude_deg": "lon longitude",
}
_FIELD_OF_NAME = {name: field for field, names in _USUAL_NAMES.items() for name in names.split()}
# Much has a rate or a spacing, so these count only on the samples or a group that holds them.
_VAGUE_NAMES = {"rate", "delta", "dx", "spacing"}
# A short name outside these ranges means something else, or has another unit.
_PLAUSIBLE = {"sound_speed_mps": (200.0, 2e4), "start_s": (-1e3, 1e3), "pulse_s": (0.0, 1e2)}
_PLAUSIBLE |= {"centre_frequency_hz": (1.0, 1e9), "bandwidth_hz": (1.0, 1e9)}
_PLAUSIBLE |= {"latitude_deg": (-90.0, 90.0), "longitude_deg": (-180.0, 360.0)}
_PULSE = ("pulse_s", "centre_frequency_hz", "bandwidth_hz")
_PER_CENT = ("%", "percent", "pct")
_START_NAMES = (  # the surest first
    "partstarttime starttime timecoveragestart iso8601timestamp gpstimestamp startdatetime "
    "recordingstart timestamp time t0"
)
_ABOUT_THE_FILE = ("head", "meta", "param", "info", "config", "setup", "setting")
_OWN_DATA_VALUES = 256


@dataclass(frozen=True, slots=True)
class Stated:
    """One attribute, or one dataset of a single value."""

    value: Any
    source: str  # where in the file
    name: str = ""  # as written
    unit: str = ""
    nearness: float = 0  # the nearest statement to the samples wins
    is_direct: bool = True  # on the samples, or on or in a group that holds them
    is_aside: bool = False  # beside other data, which it may describe

    @property
    def plain_name(self) -> str:
        return split_unit(self.name)[0]


def statements(dataset: Node, nodes: Sequence[Node]) -> list[Stated]:
    others = [
        node
        for node in nodes
        if node.size >= _OWN_DATA_VALUES and node.path != dataset.path and not is_time_vector(node)
    ]
    parents = {node.parent for node in others}
    taken = {node.path for node in others}
    taken |= {path for path in parents if not any(w in path.lower() for w in _ABOUT_THE_FILE)}

    def holds(path: str) -> bool:
        return f"{dataset.path}/".startswith(f"{path.rstrip('/')}/")

    def of(node: Node) -> Iterator[Stated]:
        is_aside = any(path in taken and not holds(path) for path in (node.path, node.parent))
        is_aside = is_aside or (node.size > 1 and node.value is None and not holds(node.path))
        nearness = shared_depth(node.path, dataset.path)
        if node.value is not None:
            unit = unit_beside(node.attributes)
            yield Stated(
                node.value, node.path, node.name, unit, nearness, holds(node.parent), is_aside
            )
        for name, value in node.attributes.items():
            source, unit = f"{node.path.rstrip('/')}@{name}", unit_beside(node.attributes, name)
            yield Stated(value, source, name, unit, nearness, holds(node.path), is_aside)

    return [replace(each, value=_number(each.value)) for node in nodes for each in of(node)]


def is_fibre(said: Sequence[Stated]) -> bool:
    return any(stated.plain_name in ("gaugelength", "numberofloci") for stated in said)


def stated_values(said: Sequence[Stated], fields: Sequence[str]) -> dict[str, list[Stated]]:
    """For each of `fields` that the file mentions: its one value, or what leaves it in doubt.

    A value that cannot be used comes back as text.
    """
    found: dict[str, list[Stated]] = {}
    attitudes = {_holder(stated) for stated in said if stated.plain_name in ("roll", "yaw")}
    for stated in said:
        if stated.name in fields:
            exact = replace(stated, nearness=stated.nearness + 0.25)
            found.setdefault(stated.name, []).append(exact)
        elif stated.plain_name == "pitch" and _holder(stated) in attitudes:
            continue
        elif (recognised := _recognise(stated)) and recognised[0] in fields:
            found.setdefault(recognised[0], []).append(replace(stated, value=recognised[1]))
    if is_fibre(said):  # its pulse is the laser's
        for field in _PULSE:
            found[field] = [stated for stated in found.get(field, []) if stated.name == field]
    chosen = {field: best for field, own in found.items() if (best := _most_credible(own))}
    if len(chosen.get("bandwidth_hz", ())) == 1:
        chosen["bandwidth_hz"] = [_in_hertz(chosen["bandwidth_hz"][0], chosen)]
    return chosen


def stated_start(said: Sequence[Stated]) -> datetime | None:
    """The nearest statement of when the samples begin: a date and time, or a count since 1970."""
    order = _START_NAMES.split()
    named = [each for each in said if each.plain_name in order and not each.is_aside]
    for stated in sorted(named, key=lambda each: (-each.nearness, order.index(each.plain_name))):
        if isinstance(stated.value, str) and ":" in stated.value:
            if time := parse_time(stated.value):
                return time
        elif isinstance(stated.value, int | float):
            unit = stated.unit or split_unit(stated.name)[1]
            if time := epoch_time(stated.value, unit)[1]:
                return time
    return None


def _holder(stated: Stated) -> str:
    return stated.source.removesuffix(stated.name)


def _recognise(stated: Stated) -> tuple[str, float | str] | None:
    """The field that a usual name stands for, and the value in the field's unit."""
    plain, suffix = split_unit(stated.name)
    field, value, unit = _FIELD_OF_NAME.get(plain), stated.value, stated.unit or suffix
    if field and isinstance(value, str) and (quantity := split_quantity(value)):
        value, unit = quantity[0], quantity[1] or unit
    if not field or isinstance(value, bool) or not isinstance(value, int | float):
        return None
    scale = unit_scale(field.rpartition("_")[2], unit)
    if plain == "fractionalbandwidth":
        return field, f"{value * (100 if value <= 2 else 1):g} %"
    if scale is None:
        is_angle = plain == "pitch" and unit.lower().startswith(("deg", "rad"))
        return None if is_angle else (field, f"{value:g} {'%' if unit in _PER_CENT else unit}")
    low, high = _PLAUSIBLE.get(field, (1e-10, 1e10))
    if not low <= value * scale <= high:
        return None
    if field == "sample_interval_s":
        return "sample_rate_hz", float(f"{1 / (value * scale):.7g}")
    return field, value * scale


def _number(value: Any) -> Any:
    """Many programs write every attribute as text."""
    quantity = split_quantity(value) if isinstance(value, str) else None
    return quantity[0] if quantity and not quantity[1] else value


def _most_credible(own: list[Stated]) -> list[Stated]:
    vague = [each for each in own if each.plain_name in _VAGUE_NAMES and not each.is_direct]
    aside = [each for each in own if each.is_aside and each not in vague]
    clear = [each for each in own if each not in vague and not each.is_aside]
    if not clear:
        return []
    nearness = max(each.nearness for each in clear)
    best = [each for each in clear if each.nearness == nearness]
    if not any(each.is_direct for each in best):  # no better placed than what sits with other data
        best += aside
    distinct = {
        f"{each.value:.6g}" if isinstance(each.value, int | float) else str(each.value): each
        for each in reversed(best)
    }
    return list(distinct.values())[::-1]


def _in_hertz(bandwidth: Stated, others: Mapping[str, list[Stated]]) -> Stated:
    """Transducers are often rated in per cent of their centre frequency, with no unit."""
    single = {name: own[0].value for name, own in others.items() if len(own) == 1}
    numbers = {name: value for name, value in single.items() if isinstance(value, int | float)}
    centre_hz, value = numbers.get("centre_frequency_hz"), bandwidth.value
    if centre_hz and isinstance(value, str) and value.endswith(" %"):
        return replace(bandwidth, value=float(value[:-2]) / 100 * centre_hz)
    has_unit = bandwidth.unit or split_unit(bandwidth.name)[1]
    if centre_hz and not has_unit and isinstance(value, int | float):
        is_a_sweep = value * numbers.get("pulse_s", 0) >= 1
        if value <= 200 and centre_hz >= 100 * value and not is_a_sweep:
            return replace(bandwidth, value=f"{value:g}, in hertz or in per cent,")
    return bandwidth
