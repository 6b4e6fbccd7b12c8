"""Sound files as an array: a file for each element, for each ping, or for each part of a tow."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.faults import FileFault, some_of
from halocline.io.lazy import Box, Fetched, Stacked, box_shape, indices
from halocline.io.options import ImportOptions
from halocline.io.recordings import LazyArray, Segment, SoundRecording, read_segments
from halocline.io.timeline.joining import join, without_exports
from halocline.io.timeline.start_times import Start, names_of, start_times
from halocline.io.timeline.stretches import Stretch

_FOLLOWING_S = 2.0  # names round to seconds, and clocks drift


@dataclass(frozen=True, kw_only=True, eq=False)
class Pings:
    samples: LazyArray  # [ping, time, element]
    paths: tuple[Path, ...]
    start_time: datetime | None
    time_s: NDArray[np.float64] | None = None  # of each ping, after `start_time`
    channel_names: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


def as_pings(stretches: Sequence[Stretch], options: ImportOptions, rate_hz: float | None) -> Pings:
    """Like files with pauses between them, or with no times, are pings. Others make one ping."""
    notices: list[str] = []
    stretches = without_exports(stretches, notices)
    starts = _ping_starts(stretches, options, notices)
    if starts:
        stretches = sorted(stretches, key=starts.__getitem__)
        options = replace(options, time_pattern="none")
    sound, names = as_channels(stretches, options, rate_hz)
    segments, time_s = sound.segments, None
    skipped, length = segments[0].start, segments[0].stop
    are_alike = all(skipped + each.samples.shape[0] == length for each in segments)
    pause = all(after.start - skipped > before.stop for before, after in pairwise(segments))
    if are_alike and (pause or sound.start_time is None):
        pings = [_unbroken([replace(each, start=skipped)]) for each in segments]
        if sound.start_time and len(pings) > 1:
            time_s = np.array([each.start - skipped for each in segments]) / sound.rate_hz
    elif sound.start_time is None and len(sound.paths) > 1:
        raise FileFault(
            f"{sound.paths[0].name}: The files differ in length and have no start times, so they "
            "are neither the pings nor the parts of one recording. Open them one at a time."
        )
    else:
        pings = [_unbroken(segments)]
    start_time = min(starts.values()) if starts else sound.start_time
    if starts and start_time:
        time_s = np.array([(starts[each] - start_time).total_seconds() for each in stretches])
    return Pings(
        samples=Stacked(pings),
        paths=sound.paths,
        start_time=start_time,
        time_s=time_s,
        channel_names=names,
        notices=(*notices, *(notice for notice in sound.notices if "in name order" not in notice)),
    )


def _ping_starts(
    stretches: Sequence[Stretch], options: ImportOptions, notices: list[str]
) -> dict[Stretch, datetime]:
    """The times of like files that are a ping each, since none follows on from another.

    A ping may be far shorter than the second to which its name is rounded.
    """
    first, assumed = stretches[0], list[str]()
    shapes = {(each.samples.shape, each.rate_hz, each.runs) for each in stretches}
    if len(stretches) == 1 or shapes != {(first.samples.shape, first.rate_hz, ())}:
        return {}
    starts = start_times(stretches, options, assumed) if first.samples.shape[1] > 1 else []
    times = {each: start.time for each, start in zip(stretches, starts, strict=False) if start}
    length_s = first.span / first.rate_hz
    intervals_s = [(b - a).total_seconds() for a, b in pairwise(sorted(times.values()))]
    slack_s = min(_FOLLOWING_S, length_s / 4)
    if len(times) < len(stretches) or any(abs(s - length_s) <= slack_s for s in intervals_s):
        return {}
    notices += assumed
    return times


def as_channels(
    stretches: Sequence[Stretch], options: ImportOptions, rate_hz: float | None
) -> tuple[SoundRecording, tuple[str, ...]]:
    """Put files of one channel side by side, in name order. Returns the channels' names too."""
    notices: list[str] = []
    stretches = without_exports(stretches, notices)
    elements = defaultdict(list)
    for stretch, element in zip(stretches, _element_names(stretches, options), strict=True):
        elements[element].append(stretch)
    if len(elements) == 1 or any(stretch.samples.shape[1] > 1 for stretch in stretches):
        sound = join(stretches, options, rate_hz)
        return replace(sound, notices=(*notices, *sound.notices)), stretches[0].channel_names
    # Names and zones are judged with all the files in view, and not one element at a time.
    timed = dict(zip(stretches, start_times(stretches, options, notices), strict=True))
    sounds = [
        join(
            [_starting(each, timed[each]) for each in own],
            replace(options, time_pattern=None),
            rate_hz,
        )
        for own in elements.values()
    ]
    first, starts = sounds[0], [sound.start_time for sound in sounds if sound.start_time]
    delays = [0] * len(sounds)
    # Files that were split from one recording bear the times at which they were saved.
    is_timed = all(start and not start.is_weak for start in timed.values())
    if is_timed:
        delays = [round((start - min(starts)).total_seconds() * first.rate_hz) for start in starts]
    for sound, delay in zip(sounds, delays, strict=True):
        apart = delay >= delays[0] + first.length or delays[0] >= delay + sound.length
        if apart or abs(sound.rate_hz / first.rate_hz - 1) > 1e-5:
            raise FileFault(
                f"{sound.name}: It has another rate than {first.name}, or no time in common with "
                "it, so they are not channels of one recording. Open them one at a time."
            )
    length = max(delay + sound.length for sound, delay in zip(sounds, delays, strict=True))
    notices.append(f"Each file is a channel, in this order: {some_of([s.name for s in sounds])}.")
    if short := [sound.name for sound in sounds if sound.length < 0.99 * length]:
        notices.append(f"Shorter than the other channels: {some_of(short)}.")

    def fetch(box: Box) -> NDArray[Any]:
        out = np.empty(box_shape(box)[::-1], np.float32)
        for row, number in zip(out, indices(box[1]), strict=True):
            times = range(box[0].start - delays[number], box[0].stop - delays[number], box[0].step)
            read_segments(sounds[number].segments, times, 0, row)
        return out.T

    samples = Fetched((length, len(sounds)), np.float32, fetch)
    together = replace(
        first,
        paths=tuple(path for sound in sounds for path in sound.paths),
        segments=(Segment(start=0, samples=samples, path=first.paths[0]),),
        start_time=min(starts) if is_timed else None,
        notices=(*notices, *(notice for sound in sounds for notice in sound.notices)),
    )
    return together, tuple(
        (*own[0].channel_names, own[0].path.stem)[0] for own in elements.values()
    )


def _starting(stretch: Stretch, start: Start | None) -> Stretch:
    if start is None:
        return stretch
    return replace(
        stretch, start_time=start.time, resolution_s=start.resolution_s, may_be_edit_time=False
    )


def _element_names(stretches: Sequence[Stretch], options: ImportOptions) -> list[object]:
    """Files belong to one element if they name the same channel, or differ only in their times."""
    stated = [(stretch.channel_names, stretch.start_time) for stretch in stretches]
    if all(names for names, _ in stated) and len(set(stated)) == len(stated):
        return [names for names, _ in stated]
    paths = [stretch.path for stretch in stretches]
    names = names_of(paths, options.time_pattern)
    rests = [name.rest if name else path for name, path in zip(names, paths, strict=True)]
    in_folders = len(set(names)) < len(set(paths))  # a folder for each element, with like names
    return [(rest, in_folders and path.parent) for rest, path in zip(rests, paths, strict=True)]


def _unbroken(segments: Sequence[Segment]) -> LazyArray:
    """[time, element] in shares of full scale, with NaN in gaps."""
    dtype = np.complex64 if segments[0].samples.dtype.kind == "c" else np.float32

    def fetch(box: Box) -> NDArray[Any]:
        return read_segments(segments, indices(box[0]), box[1], np.empty(box_shape(box), dtype))

    return Fetched((segments[-1].stop, segments[0].samples.shape[1]), dtype, fetch)
