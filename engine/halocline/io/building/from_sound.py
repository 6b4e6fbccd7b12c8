"""Sound files, SEED and SAC, as a sound or as an array."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from halocline.io.building.request import Request, each_of
from halocline.io.readers.folders import Gathered
from halocline.io.readers.sound.sac import read_sac
from halocline.io.readers.sound.sound_files import read_sound_file
from halocline.io.recordings import (
    Recording,
)
from halocline.io.timeline.elements import as_channels
from halocline.io.timeline.joining import join
from halocline.io.timeline.stretches import Stretch
from halocline.progress import silent

_FEW_FILES = 100


def open_sound(found: Gathered, request: Request) -> Recording:
    files, options = found.files, request.options
    has_geometry = options.positions or request.overrides.get("element_spacing_m") is not None
    is_array = request.kind == "array" or (not request.kind and bool(has_geometry))
    if found.format == "miniseed":
        stretches = _read_miniseed(files, request, is_array=is_array)
    elif found.format == "sac":
        stretches = each_of(files, read_sac, request)
    else:
        are_few = len(files) <= _FEW_FILES
        read = partial(read_sound_file, damage=request.damage, check_length=are_few)
        stretches = each_of(files, read, request)
    if is_array:
        from halocline.io.building.arrays import array_of, checked_pings
        from halocline.io.mapping.drafts import Draft

        pings = checked_pings(stretches, request)
        rate_hz = next(each.rate_hz for each in stretches if each.path == pings.paths[0])
        return array_of(pings, Draft(kind="array", values={"sample_rate_hz": rate_hz}), request)
    if found.format == "sac" and len({each.start_time for each in stretches}) < len(stretches):
        return replace(as_channels(stretches, options, request.rate_hz)[0], name="")
    return replace(join(stretches, options, request.rate_hz), name="")


def _read_miniseed(files: list[Path], request: Request, *, is_array: bool) -> list[Stretch]:
    from halocline.io.readers.sound.miniseed import read_miniseed

    stretches = read_miniseed(files, request.damage, request.progress)
    if is_array and len(stretches[0].channel_names) == 1:  # only the files' names tell them apart
        apart = each_of(files, lambda path: read_miniseed([path], request.damage, silent), request)
        return [replace(stretch, channel_names=()) for own in apart for stretch in own]
    return stretches
