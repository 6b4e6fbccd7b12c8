"""Puts stretches of sound from one or many files on one timeline."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.faults import FileFault, NeedsMapping, naming, some_of
from halocline.io.lazy import Box, Converted, Part
from halocline.io.limits import MAX_CHANNELS, MAX_SAMPLES, check_limit
from halocline.io.options import ImportOptions
from halocline.io.recordings import Segment, SoundRecording
from halocline.io.timeline.start_times import Start, start_times
from halocline.io.timeline.stretches import Run, Stretch, in_main_family

_MAX_CLOCK_DRIFT_S = 2.0
_RATE_TOLERANCE = 1e-5
_OFFSET_PROBE_SAMPLES = 1024
_LARGE_OFFSET = 1e3  # times the spread: single precision then leaves the signal 14 bits
_SECOND = timedelta(seconds=1)


def join(
    stretches: Sequence[Stretch], options: ImportOptions, rate_hz: float | None = None
) -> SoundRecording:
    """Order by start time, or as given if none has one. `rate_hz` beats the files' own."""
    notices: list[str] = []
    stretches = _of_one_format(stretches, notices, compare_rates=rate_hz is None)
    rate_hz = rate_hz or stretches[0].rate_hz
    stretches, starts = _in_time_order(stretches, options, rate_hz, notices)
    places = _places(stretches, starts, rate_hz, notices)
    skip = round(options.skip_s * rate_hz)
    segments = [
        segment
        for stretch, (start, following) in zip(stretches, pairwise(places), strict=True)
        for segment in _segments(stretch, start, following - start, skip)
    ]
    with naming(stretches[0].path):
        check_limit(places[-1], MAX_SAMPLES, "samples from its start to its end")
        check_limit(stretches[0].samples.shape[1], MAX_CHANNELS, "channels")
    if not segments:
        raise FileFault(f"{stretches[0].path.name}: Nothing is left after the seconds to skip.")
    segments = _without_large_offset(segments, notices)
    return SoundRecording(
        name=stretches[0].path.name,
        paths=tuple(dict.fromkeys(stretch.path for stretch in stretches)),
        segments=tuple(segments),
        rate_hz=rate_hz,
        start_time=starts[0].time if starts else None,
        notices=(*(notice for stretch in stretches for notice in stretch.notices), *notices),
    )


def without_exports(stretches: Sequence[Stretch], notices: list[str]) -> Sequence[Stretch]:
    """A sound that was exported into a deployment's folder is no part of the deployment."""
    exported = [stretch.is_export for stretch in stretches]
    if all(exported):
        return stretches
    return _leave_out(stretches, exported, "exported from Halocline", notices)


def _leave_out(
    stretches: Sequence[Stretch], unfit: Sequence[bool], reason: str, notices: list[str]
) -> list[Stretch]:
    if names := [each.path.name for each, out in zip(stretches, unfit, strict=True) if out]:
        notices.append(f"Left out {some_of(names)}: {reason}.")
    return [each for each, out in zip(stretches, unfit, strict=True) if not out]


def _of_one_format(
    stretches: Sequence[Stretch], notices: list[str], *, compare_rates: bool
) -> Sequence[Stretch]:
    """A stray file in another format is left out. One of the recorder's own is refused."""
    stretches = without_exports(stretches, notices)

    def unlike(other: Stretch, first: Stretch) -> bool:
        rates_differ = compare_rates and abs(other.rate_hz / first.rate_hz - 1) > _RATE_TOLERANCE
        return rates_differ or other.samples.shape[1] != first.samples.shape[1]

    if not any(unlike(other, stretches[0]) for other in stretches):
        return stretches
    main = in_main_family([stretch.path for stretch in stretches])
    first = stretches[main.index(True)]
    unfit = [unlike(other, first) for other in stretches]
    for other, is_main, differs in zip(stretches, main, unfit, strict=True):
        if is_main and differs:
            raise FileFault(
                f"{other.path.name}: It has {_format(other)}, but {first.path.name} has "
                f"{_format(first)}. Open together only the files of one recorder."
            )
    return _leave_out(stretches, unfit, f"the others have {_format(first)}", notices)


def _format(stretch: Stretch) -> str:
    channels = stretch.samples.shape[1]
    return f"{channels} channel{'s' * (channels != 1)} at {stretch.rate_hz:g} Hz"


def _in_time_order(
    stretches: Sequence[Stretch], options: ImportOptions, rate_hz: float, notices: list[str]
) -> tuple[Sequence[Stretch], list[Start]]:
    """Return the stretches with their starts, or with none if they are to follow one another."""
    assumed: list[str] = []
    found = start_times(stretches, options, assumed)
    main = in_main_family([stretch.path for stretch in stretches])
    spans = [
        start and (start.time, start.time + _SECOND * min(stretch.span / rate_hz, 1e9))
        for stretch, start in zip(stretches, found, strict=True)
    ]
    taken = sorted(span for span, is_main in zip(spans, main, strict=True) if span and is_main)
    if all(start.is_weak for start in found if start) and (
        not all(found) or any(_overlap_s(*pair) > _MAX_CLOCK_DRIFT_S for pair in pairwise(taken))
    ):
        found, spans, taken = [None] * len(found), [None] * len(found), []
    unfit = [
        not is_main and (bool(span) != bool(taken) or bool(span and _clashes(span, taken)))
        for span, is_main in zip(spans, main, strict=True)
    ]
    found = [start for start, out in zip(found, unfit, strict=True) if not out]
    stretches = _leave_out(stretches, unfit, "no place on the others' timeline", notices)
    if not taken:
        if len({stretch.path for stretch in stretches}) > 1 and not options.time_pattern:
            notices.append(
                "No start times were found, so the files are joined in name order. "
                "If the names hold times, give their pattern."
            )
        return stretches, []
    timed = []
    for stretch, start in zip(stretches, found, strict=True):
        if start is None:
            raise NeedsMapping(
                f"{stretch.path.name}: Its name has no start time, unlike those of the other "
                "files. Leave it out, or give --time-pattern."
            )
        timed.append((start, stretch))
    timed.sort(key=lambda pair: pair[0].time)
    notices += dict.fromkeys(assumed)
    if options.time_pattern:
        shown = [f"{s.path.name} starts at {t.time:%Y-%m-%d %H:%M:%S} UTC" for t, s in timed]
        notices.append(f"By the pattern, {' and '.join(dict.fromkeys((shown[0], shown[-1])))}.")
    return [stretch for _, stretch in timed], [start for start, _ in timed]


def _overlap_s(one: tuple[datetime, datetime], other: tuple[datetime, datetime]) -> float:
    return (min(one[1], other[1]) - max(one[0], other[0])) / _SECOND


def _clashes(span: tuple[datetime, datetime], taken: list[tuple[datetime, datetime]]) -> bool:
    after = bisect(taken, span)
    return any(_overlap_s(span, other) > 0.5 for other in taken[max(after - 1, 0) : after + 1])


def _places(
    stretches: Sequence[Stretch], starts: Sequence[Start], rate_hz: float, notices: list[str]
) -> list[int]:
    """Where each stretch begins on the timeline, and where the last one ends.

    A sample clock that runs fast makes files overlap a little; true times matter more.
    """
    places, shortened, most_s = [0], [], 0.0
    for number, (earlier, later) in enumerate(pairwise(stretches), 1):
        place = places[-1] + earlier.span
        if starts:
            stated = round((starts[number].time - starts[0].time) / _SECOND * rate_hz)
            resolution_s = max(starts[number].resolution_s, starts[0].resolution_s)
            slack, overlap_s = max(resolution_s * rate_hz - 1, 1), (place - stated) / rate_hz
            too_much = resolution_s and overlap_s > max(_MAX_CLOCK_DRIFT_S, resolution_s)
            if stated < place - slack and (stated <= places[-1] or too_much):
                raise FileFault(
                    f"{later.path.name}: It overlaps {earlier.path.name} by {overlap_s:g} s. Open "
                    "together only the files of one recorder, each once, or open them as an array."
                )
            if stated < place - slack:
                shortened.append(earlier.path.name)
                most_s = max(most_s, overlap_s)
            place = stated if abs(stated - place) > slack else place
        places.append(place)
    if shortened:
        notices.append(
            f"Cut short by up to {most_s:.3g} s, to fit the next file: {some_of(shortened)}."
        )
    return [*places, places[-1] + stretches[-1].span]


def _segments(stretch: Stretch, start: int, room: int, skip: int) -> Iterator[Segment]:
    length = stretch.samples.shape[0]
    for run in stretch.runs or (Run(0, length, 0),):
        first = max(run.first, skip - stretch.file_offset)
        stop = min(run.stop, run.first + room - run.place)
        if first < stop:
            whole = stop - first == length
            yield Segment(
                start=start + run.place + first - run.first,
                samples=stretch.samples if whole else Part(stretch.samples, first, stop),
                scale=stretch.scale,
                path=stretch.path,
                file_offset=stretch.file_offset + first,
            )


def _without_large_offset(segments: list[Segment], notices: list[str]) -> list[Segment]:
    """Analysis is in single precision, where a pressure sensor's offset would swamp its signal."""
    dtype = segments[0].samples.dtype
    if np.can_cast(dtype, np.float32) or dtype.kind == "c":
        return segments
    probe = np.ma.masked_invalid(segments[0].samples[:_OFFSET_PROBE_SAMPLES].astype(np.float64))
    level, spread = probe.mean(axis=0).filled(0), probe.std(axis=0).filled(0)
    offsets = np.where((spread > 0) & (np.abs(level) > _LARGE_OFFSET * spread), level, 0)
    if not offsets.any():
        return segments
    notices.append(f"A steady offset of up to {np.abs(offsets).max():.6g} was removed.")

    def centre(block: NDArray[Any], box: Box) -> NDArray[Any]:
        return block - offsets[box[1]]

    return [replace(s, samples=Converted(s.samples, centre, np.float64)) for s in segments]
