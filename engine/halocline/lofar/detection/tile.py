"""What a detection method is given, and what it gives back.

Methods know neither hertz nor seconds. Frequency is counted in cells, and time in steps of one
over a cell, so that one method serves every band, rate and resolution.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from halocline.array_types import Complexes, Floats, Mask
from halocline.lofar.detection.frontend.frames import spectrogram

TILE_STEPS = 128


@dataclass(frozen=True, kw_only=True, eq=False)
class Tile:
    """A stretch of one band at complex baseband. Its cells run from 0 to `width`."""

    samples: Complexes
    width: int  # cells, and so also samples in a step
    origin: int  # how many cells lie between 0 Hz and cell 0
    heard: slice  # the cells that hold sound: not the filter's skirts, nor past 0 Hz or Nyquist
    searched: slice
    present: Floats  # [step]: the share that is not a gap
    log_colour: Floats | None = None  # [cell]: a guess at the floor's shape, from the whole band
    unit: float = 1.0  # what a sample of 1 is in the recording; it keeps squares in range

    @property
    def steps(self) -> int:
        return len(self.present)

    def searches(self, cells: Floats) -> Mask:
        """Which of these frequencies lie in the searched band."""
        return (cells > self.searched.start - 0.5) & (cells < self.searched.stop - 0.5)

    def spectrogram(self, points_per_cell: int = 1) -> Floats:
        """Hann power [half step, point]; row k is centred on k / 2 steps. White noise reads as
        its variance."""
        return spectrogram(self.samples, self.width, points_per_cell)

    def presence(self, starts: Floats, stops: Floats) -> Floats:
        """How many steps of sound lie between each of some times and another."""
        so_far = np.concatenate([[0], np.cumsum(self.present)])
        edges = np.arange(len(so_far))
        return np.interp(stops, edges, so_far) - np.interp(starts, edges, so_far)

    @cached_property
    def row_presence(self) -> Floats:
        """The share of each row of the spectrogram that is not a gap."""
        halves = np.pad(np.repeat(self.present, 2), 1)
        return (halves[:-1] + halves[1:]) / 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Line:
    steps: Floats  # rising times
    cells: Floats
    span: tuple[float, float]  # its birth and death
    score: float  # on the method's own scale
    share: float = 1.0  # of that score that is its own, and not that of its fellow harmonics
    coherence_steps: float = 1.0  # how long its phase can be foreseen


@dataclass(frozen=True, kw_only=True, eq=False)
class Cloud:
    """The probability of a line in each of some frames, at each of some frequencies."""

    probability: Floats  # [frame, frequency]
    frame_steps: float  # frame k covers k to k + 1 of these
    cells: Floats  # [frequency], or [frame, frequency]
    exclusive: bool = True  # the frequencies are rival places of one line, so their chances add


@dataclass(kw_only=True)
class TileFindings:
    score: float
    lines: list[Line] = field(default_factory=list)
    clouds: list[Cloud] = field(default_factory=list)
    # Lines that are too faint to stand alone, but complete a family of the others.
    harmonics: list[Line] = field(default_factory=list)
    sequel: Callable[[Line], Line | None] | None = None  # looks in what is left, along a guide


Finder = Callable[[Tile], TileFindings]
