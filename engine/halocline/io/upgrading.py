"""What a project of format 1 must know about how its recording is read today."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from halocline.io.mapping.assembly import sample_range
from halocline.io.mapping.drafts import draft_import
from halocline.io.opening import container_of
from halocline.io.options import ImportOptions
from halocline.io.readers.containers.tree import Container, unit_beside, walk
from halocline.io.readers.formats import file_format, in_natural_order
from halocline.io.recordings import Segment, SoundRecording

# The only names in which format 1 found a start time.
_FORMAT_1_NAME = re.compile(
    r"(?<!\d)(19|20)\d\d([-_.]?\d\d){2}[T_ .-]?\d\d([-_.:]?\d\d){2}(?!\d)"
    r"|(?<![\d.])\d+\.\d{12}(?!\d)"
)


def level_drop_db(paths: Sequence[Path], kind: str, options: Mapping[str, Any]) -> float:
    """How much lower the samples read than in format 1, which left some integers as counts.

    A saved calibration stays right once this is taken from its gain, or added to its full scale.
    Raises InputError if the files cannot be read.
    """
    container = container_of(paths, kind) if paths and kind != "cameras" else None
    if container is None:
        return 0.0
    dataset = draft_import(container, kind, ImportOptions.from_values(options), {}).dataset
    if dataset is None:
        return 0.0
    has_fill = bool({"_FillValue", "missing_value"} & dataset.attributes.keys())
    were_counts = container.is_matlab or has_fill or dataset.content == "complex"
    return 20 * math.log10(sample_range(dataset)[1]) if were_counts else 0.0


def timeline_s(recording: SoundRecording, format_1_s: float) -> float:
    """Where the sound that format 1 had at this time lies on today's timeline.

    It joined files end to end unless it could read their names, and knew no pauses within them.
    """
    by_file = _segments_by_file(recording)
    if not by_file:
        return format_1_s
    starts, files = by_file
    place = format_1_s * recording.rate_hz
    number = max(bisect_right(starts, place) - 1, 0)
    offset, segments = place - starts[number], files[number]
    segment = segments[max(bisect_right(segments, offset, key=lambda s: s.file_offset) - 1, 0)]
    return (segment.start + offset - segment.file_offset) / recording.rate_hz


@lru_cache(1)
def _segments_by_file(recording: SoundRecording) -> tuple[list[int], list[list[Segment]]] | None:
    """Each file's start in format 1, and its segments today. None if nothing has moved."""
    if not recording.paths or file_format(recording.paths[0]) == "miniseed":
        return None
    segments: dict[Path, list[Segment]] = {}
    for segment in recording.segments:
        segments.setdefault(segment.path or Path(), []).append(segment)
    first = recording.paths[0]
    container = container_of([first], "sound")
    if _FORMAT_1_NAME.search(first.stem) or (container and _had_a_start(container)):
        return [own[0].start for own in segments.values()], list(segments.values())
    files = [segments[path] for path in in_natural_order(segments)]
    lengths = [own[-1].file_offset + own[-1].samples.shape[0] for own in files]
    return list(accumulate(lengths[:-1], initial=0)), files


def _had_a_start(container: Container) -> bool:
    root = container.node("/")
    if root is not None and "start_time" in root.attributes:
        return True
    return any(" since " in unit_beside(node.attributes) for node in walk(container))
