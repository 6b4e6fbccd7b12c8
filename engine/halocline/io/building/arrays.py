"""Gives pings their geometry, their setup and their navigation."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from halocline.io.building.request import Request
from halocline.io.faults import FileFault
from halocline.io.mapping import assembly
from halocline.io.mapping.drafts import Draft
from halocline.io.readers.positions import read_positions
from halocline.io.recordings import ArrayRecording
from halocline.io.setups import ArraySetup
from halocline.io.timeline.elements import Pings, as_pings
from halocline.io.timeline.stretches import Stretch


def checked_pings(stretches: Sequence[Stretch], request: Request) -> Pings:
    """A missing element would move every later one to the wrong place."""
    if request.notices and stretches[0].samples.shape[1] == 1:
        raise FileFault(request.notices[0].removeprefix("Left out "))
    return as_pings(stretches, request.options, request.rate_hz)


def array_of(pings: Pings, draft: Draft, request: Request, **details: Any) -> ArrayRecording:
    assembly.check_array(pings.samples)
    overrides, notices = dict(request.overrides), list(pings.notices)
    if request.options.positions:
        path, count = Path(request.options.positions), pings.samples.shape[2]
        draft.placement = read_positions(path, count, pings.channel_names, pings.start_time)
        overrides.pop("element_spacing_m", None)
    if draft.placement and draft.placement.centre_deg:
        draft.values["latitude_deg"], draft.values["longitude_deg"] = draft.placement.centre_deg
    is_complex = pings.samples.dtype.kind == "c"
    values = assembly.complete_values(pings.paths[0], draft, overrides, is_complex=is_complex)
    setup = ArraySetup.from_values(values)
    if draft.placement and setup.element_spacing_m:
        notices.append("The element spacing that was given replaces the file's positions.")
    array = ArrayRecording(
        name="",
        paths=pings.paths,
        notices=tuple(notices),
        samples=pings.samples,
        setup=setup,
        element_position_m=(
            draft.placement.positions_m if draft.placement and not setup.element_spacing_m else None
        ),
        start_time=pings.start_time,
        **details,
    )
    navigation = {**array.navigation, **draft.navigation}
    navigation |= draft.pairs.navigation(array) if draft.pairs else {}
    navigation |= {} if pings.time_s is None else {"time_s": pings.time_s}
    return replace(array, navigation={k: v for k, v in navigation.items() if k not in overrides})
