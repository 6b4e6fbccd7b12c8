"""Three clocks: the timeline, which keeps gaps; a file's own samples; and the files end to end.

Raven and Audacity use the last. Annotations are stored in the second.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from halocline.array_types import Float64s
from halocline.io.recordings import SoundRecording


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class PlacedFile:
    path: Path | None
    joined_s: float  # where its first sample lies when the files are end to end
    duration_s: float
    run_offsets_s: Float64s  # where each unbroken run of its sound begins in the file
    run_starts_s: Float64s  # and on the timeline

    def timeline_s(self, offsets_s: Float64s | float, *, ending: bool = False) -> Float64s:
        """Something `ending` at a break in the sound ends before the break."""
        runs = self.run_offsets_s.searchsorted(offsets_s, "left" if ending else "right")
        runs = np.maximum(runs - 1, 0)
        return self.run_starts_s[runs] + (offsets_s - self.run_offsets_s[runs])


class FileClock:
    def __init__(self, recording: SoundRecording) -> None:
        rate_hz, segments = recording.rate_hz, recording.segments
        runs: dict[Path | None, list[tuple[int, int, int]]] = {}  # offset, start, length
        offsets = []
        for segment in segments:
            own = runs.setdefault(segment.path, [])
            offsets.append(max(segment.file_offset, own[-1][0] + own[-1][2] if own else 0))
            own.append((offsets[-1], segment.start, segment.stop - segment.start))
        placed, self.joined_duration_s = {}, 0.0
        for path, own in runs.items():
            offsets_s, starts_s, lengths_s = np.transpose(own) / rate_hz
            placed[path] = PlacedFile(
                path=path,
                joined_s=self.joined_duration_s,
                duration_s=float(offsets_s[-1] + lengths_s[-1]),
                run_offsets_s=offsets_s,
                run_starts_s=starts_s,
            )
            self.joined_duration_s += placed[path].duration_s
        self.files = list(placed.values())
        self._files = [placed[segment.path] for segment in segments]
        self._starts_s = np.array([segment.start for segment in segments]) / rate_hz
        self._ends_s = np.array([segment.stop for segment in segments]) / rate_hz
        self._offsets_s = np.array(offsets) / rate_hz
        self._joined_s = np.array([file.joined_s for file in self._files])

    def locate(self, timeline_s: float) -> tuple[PlacedFile, float]:
        """Return the file at a time, and the offset into it. A gap belongs to the next file."""
        run, offset_s = self._runs_at(timeline_s)
        return self._files[int(run)], float(offset_s)

    def joined_s(self, timeline_s: float) -> float:
        file, offset_s = self.locate(timeline_s)
        return file.joined_s + offset_s

    def joined_times_s(self, timeline_s: Float64s | float, *, ending: bool = False) -> Float64s:
        runs, offsets_s = self._runs_at(timeline_s, ending=ending)
        return self._joined_s[runs] + offsets_s

    def files_in(self, start_s: float, end_s: float) -> list[PlacedFile]:
        """Those that a span of joined time touches. One that ends on a join ends before it."""
        first = max(bisect_right(self.files, start_s, key=lambda file: file.joined_s) - 1, 0)
        stop = bisect_left(self.files, end_s, key=lambda file: file.joined_s)
        return self.files[first : max(stop, first + 1)]

    def timeline_span(self, start_s: float, end_s: float) -> tuple[float, float]:
        """Place a span of joined time."""
        files = self.files_in(start_s, end_s)
        begins_s = float(files[0].timeline_s(start_s - files[0].joined_s))
        ends_s = float(files[-1].timeline_s(end_s - files[-1].joined_s, ending=True))
        return begins_s, max(ends_s, begins_s)

    def _runs_at(
        self, timeline_s: Float64s | float, *, ending: bool = False
    ) -> tuple[np.ndarray, Float64s]:
        """Each time's run of sound, and its offset in that run's file."""
        if ending:
            runs = np.maximum(self._starts_s.searchsorted(timeline_s) - 1, 0)
        else:
            runs = np.minimum(self._ends_s.searchsorted(timeline_s, "right"), len(self._files) - 1)
        heard_s = np.minimum(np.maximum(timeline_s, self._starts_s[runs]), self._ends_s[runs])
        return runs, self._offsets_s[runs] + (heard_s - self._starts_s[runs])
