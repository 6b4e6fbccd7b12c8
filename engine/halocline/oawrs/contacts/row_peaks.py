"""The peaks in each row of a bearing-time record that neither noise nor a sidelobe explains."""

import math
from dataclasses import dataclass, replace

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.beamforming.beams import Beams
from halocline.oawrs.contacts.peaks import BeamGrid, vertex

LEAST_HEIGHT = 2.0  # standard deviations
_STEPS_TO_A_BEAM, _MOST_STEPS = 6, 720
_SADDLE_BEAMS = 1.5  # how far a peak's two valleys are looked for
_VALLEY_BIAS = 1.0  # standard deviations by which noise's valleys lie under its mean
_LEAST_SPREAD = 0.03  # the sea's own noise is never more even in bearing than this
_LEAK = 2e-3  # of a source, at any bearing, through errors of gain and phase
_MOST_PEAKS = 40


@dataclass(frozen=True, kw_only=True)
class RowPeak:
    bearing_deg: float
    level: float  # intensity
    rise: float  # over the higher of its valleys
    height: float  # in standard deviations of the noise


class Record:
    """A bearing-time record on even steps of beams, with its noise and its array's sidelobes."""

    def __init__(self, beams: Beams) -> None:
        grid = self._grid = BeamGrid(beams, _STEPS_TO_A_BEAM, 90, _MOST_STEPS)
        self.circle, self.beam_count, steps = grid.circle, grid.beam_count, grid.steps
        self.bearing_deg = grid.bearing_deg
        self.width_deg = beams.width_deg(self.bearing_deg)
        self._reach = min(max(2, round(_SADDLE_BEAMS * steps / self.beam_count)), steps // 2)
        column = np.interp(self.bearing_deg, beams.bearing_deg, np.arange(len(beams.bearing_deg)))
        left = np.minimum(column.astype(int), len(beams.bearing_deg) - 2)
        cbf, share = beams.polar(beams.cbf), column - left
        self.intensity: Float64s = cbf[:, left] * (1 - share) + cbf[:, left + 1] * share
        self.intensity[~(self.intensity > 0).all(axis=1)] = np.nan
        self.floor = np.quantile(self.intensity, 0.25, axis=1)
        self.spread = self._spread(beams)
        self._beams, self._sidelobes = beams, dict[int, Float64s]()

    def column(self, bearing_deg: float) -> int:
        return int(np.abs((self.bearing_deg - bearing_deg + 180) % 360 - 180).argmin())

    def peaks(self, row: int) -> tuple[list[RowPeak], Float64s]:
        """The strongest first, and at each bearing the least rise that could have been seen."""
        values, reach = self.intensity[row], self._reach
        around = np.pad(values, reach, "wrap" if self.circle else "edge")
        columns = np.flatnonzero(
            (values > around[reach - 1 :][: len(values)])
            & (values > around[reach + 1 :][: len(values)])
        )
        valleys = []
        for sign in (-1, 1):
            beside = around[reach + columns[:, None] + sign * np.arange(1, reach + 1)]
            # A valley lies before any higher ground.
            beyond = np.maximum.accumulate(beside, axis=1) > values[columns, None]
            valleys.append(np.where(beyond, np.inf, beside).min(axis=1))
        valley = np.maximum(*valleys)
        height = np.log(values[columns] / valley) / self.spread - _VALLEY_BIAS
        offset, _ = vertex(np.log(around[reach + columns + np.array([[-1], [0], [1]])]))
        top_deg = self._grid.at_deg(columns + offset)
        leaked, found = np.zeros(len(values)), list[RowPeak]()
        for index in np.argsort(-values[columns]).tolist():
            column, rise = columns[index], values[columns[index]] - valley[index]
            if height[index] < LEAST_HEIGHT or rise < leaked[column] or len(found) == _MOST_PEAKS:
                continue
            leaked += (values[column] - self.floor[row]) * self._sidelobes_of(column)
            found.append(
                RowPeak(
                    bearing_deg=float(top_deg[index]),
                    level=float(values[column]),
                    rise=float(rise),
                    height=float(height[index]),
                )
            )
        return found, np.maximum(leaked, values * self.spread * (LEAST_HEIGHT + _VALLEY_BIAS))

    def _spread(self, beams: Beams) -> float:
        """Of the logarithm of a cell. Noise that fills less of the band has fewer looks."""
        expected = 1 / math.sqrt(max(beams.looks or 1, 1))
        change = np.diff(np.log(self.intensity[np.isfinite(self.floor)]), axis=0)
        if len(change) < 3 or self.beam_count < 12:
            return max(expected, _LEAST_SPREAD)
        change -= np.median(change, axis=1, keepdims=True)
        return max(
            expected, 1.4826 * float(np.median(np.abs(change))) / math.sqrt(2), _LEAST_SPREAD
        )

    def _sidelobes_of(self, column: int) -> Float64s:
        """The most that a source can put at each bearing, were all its power at one frequency."""
        if column not in self._sidelobes:
            response, source_deg = self._beams.response, self.bearing_deg[column]
            assert response is not None
            lobes = np.zeros(len(self.bearing_deg))
            off_deg = np.abs((self.bearing_deg - source_deg + 180) % 360 - 180)
            for term in np.unique(np.linspace(0, len(response.share) - 1, 8).astype(int)).tolist():
                one = slice(term, term + 1)
                tone = replace(
                    response,
                    wavelength_m=response.wavelength_m[one],
                    share=np.ones(1),
                    shading=response.shading[one],
                )
                # A tone's main lobe, however wide, makes no second peak.
                beyond = off_deg > np.degrees(1 / tone.beams_per_radian(source_deg))
                pattern = tone.matrix(self.bearing_deg, source_deg)[:, 0]
                lobes = np.maximum(lobes, pattern * beyond)
            wider = np.max([np.roll(lobes, shift) for shift in range(-2, 3)], axis=0)
            self._sidelobes[column] = wider + _LEAK
        return self._sidelobes[column]
