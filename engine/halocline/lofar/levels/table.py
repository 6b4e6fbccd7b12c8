"""The levels of every minute, packed so that a year of them fits in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Self

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Float64s, Floats, Indices
from halocline.lofar.levels.bands import Bands

STEP_DB = 0.01
_MOST_STEPS = 32767
_MOST_BYTES_IN_MEMORY = 2**29
_CHUNK_CELLS = 2**18


@dataclass(frozen=True, kw_only=True, eq=False)
class LevelTable:
    """Uncalibrated, so that a calibration costs no new pass. A row without sound is not read."""

    bands: Bands
    starts_s: Float64s
    sound_s: Float32s
    clipped_s: Float32s
    steps: NDArray[np.int16]  # [row, band]: the density in dBFS/Hz, in steps of STEP_DB

    @classmethod
    def blank(cls, bands: Bands, starts_s: Float64s) -> Self:
        shape = len(starts_s), len(bands)
        if 2 * shape[0] * shape[1] > _MOST_BYTES_IN_MEMORY:
            with TemporaryFile() as file:
                steps = np.asarray(np.memmap(file, np.int16, "w+", shape=shape))
        else:
            steps = np.zeros(shape, np.int16)
        sound_s, clipped_s = np.zeros((2, shape[0]), np.float32)
        return cls(
            bands=bands, starts_s=starts_s, sound_s=sound_s, clipped_s=clipped_s, steps=steps
        )

    def __len__(self) -> int:
        return len(self.starts_s)

    def part(self, rows: slice) -> "LevelTable":
        """Some rows as they stand now: one that is computed later stays without sound."""
        return LevelTable(
            bands=self.bands,
            starts_s=self.starts_s[rows],
            sound_s=self.sound_s[rows].copy(),
            clipped_s=self.clipped_s[rows].copy(),
            steps=self.steps[rows],
        )

    def chunks(self) -> Iterator[slice]:
        """The rows, as many at a time as stay in the cache."""
        size = max(_CHUNK_CELLS // len(self.bands), 1)
        return (slice(first, first + size) for first in range(0, len(self), size))

    def density(self, rows: slice, bands: slice = slice(None)) -> Float32s:
        """Return [row, band] in full scale squared a hertz."""
        exponents = self.steps[rows, bands] * np.float32(STEP_DB * np.log(10) / 10)
        return np.exp(exponents, out=exponents)

    def mean_density(self) -> Float64s:
        """Return [band]. Each row counts for the seconds that stand behind it."""
        total = np.zeros(len(self.bands))
        for rows in self.chunks():
            total += self.sound_s[rows] @ self.density(rows)
        return total / (self.sound_s.sum(dtype=float) or np.nan)

    def full_rows(self) -> Indices:
        """The rows that count in percentiles. A scrap of a minute would widen their spread."""
        heard_s = self.sound_s[self.sound_s > 0]
        return np.flatnonzero(self.sound_s >= (np.median(heard_s) / 2 if len(heard_s) else 1))


def to_steps(levels_db: Floats) -> NDArray[np.int16]:
    """NaN becomes the lowest step."""
    steps = np.fmax(np.rint(levels_db / STEP_DB), -_MOST_STEPS)
    return np.minimum(steps, _MOST_STEPS).astype(np.int16)
