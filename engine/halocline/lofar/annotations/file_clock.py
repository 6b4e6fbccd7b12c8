"""Raven and Audacity put files end to end; the timeline keeps the gaps between them."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from halocline.io.recordings import SoundRecording


@dataclass(frozen=True, slots=True, kw_only=True)
class PlacedFile:
    path: Path | None
    timeline_s: float  # where it starts on the timeline
    joined_s: float  # where it starts when the files lie end to end
    duration_s: float


class FileClock:
    """Converts between timeline seconds and seconds into the joined files."""

    def __init__(self, recording: SoundRecording) -> None:
        self.files: list[PlacedFile] = []
        joined_s = 0.0
        for path, group in groupby(recording.segments, key=lambda segment: segment.path):
            segments = list(group)
            duration_s = (segments[-1].stop - segments[0].start) / recording.rate_hz
            start_s = segments[0].start / recording.rate_hz
            self.files.append(
                PlacedFile(path=path, timeline_s=start_s, joined_s=joined_s, duration_s=duration_s)
            )
            joined_s += duration_s
        self.joined_duration_s = joined_s

    def locate(self, timeline_s: float) -> tuple[PlacedFile, float]:
        """Return the file at a time, and the offset into it. A gap belongs to the next file."""
        index = bisect_right(self.files, timeline_s, key=lambda f: f.timeline_s + f.duration_s)
        file = self.files[min(index, len(self.files) - 1)]
        return file, min(max(timeline_s - file.timeline_s, 0), file.duration_s)

    def joined_s(self, timeline_s: float) -> float:
        file, offset_s = self.locate(timeline_s)
        return file.joined_s + offset_s

    def timeline_span(self, start_s: float, end_s: float) -> tuple[float, float]:
        """Place a span of joined time. One that ends on a join ends in the earlier file."""
        starts = [file.joined_s for file in self.files]
        first = max(bisect_right(starts, start_s) - 1, 0)
        last = max(bisect_left(starts, end_s) - 1, first)
        return (
            self.files[first].timeline_s + start_s - starts[first],
            self.files[last].timeline_s + end_s - starts[last],
        )
