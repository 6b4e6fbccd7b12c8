"""What the searches for echoes and for ships share: even steps of beams, and a peak's summit."""

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s, Floats, Indices
from halocline.oawrs.beamforming.beams import Beams

_FINE_STEPS = 4096


class BeamGrid:
    """Bearings across an image, that lie closer together where its beams are narrower."""

    def __init__(
        self, beams: Beams, steps_to_a_beam: float, fewest: int = 3, most: int = 1 << 14
    ) -> None:
        assert beams.response is not None
        self.circle, edges_deg = beams.full_circle, beams.bearing_edges_deg
        self._edges_deg = np.linspace(edges_deg[0], edges_deg[-1], _FINE_STEPS + 1)
        if beams.response.is_line:  # its pattern keeps its shape in the sine of bearing
            widths = np.diff(np.sin(np.radians(self._edges_deg))) * beams.response.wavelengths_long
        else:
            widths = np.diff(self._edges_deg) / beams.width_deg(self._edges_deg[1:])
        self._counted = np.r_[0, np.cumsum(np.abs(widths))]
        self.beam_count = float(self._counted[-1])
        self.steps = int(np.clip(round(self.beam_count * steps_to_a_beam), fewest, most))
        self.steps_to_a_beam = self.steps / self.beam_count
        self.bearing_deg = self.at_deg(np.arange(self.steps))

    def at_deg(self, column: ArrayLike) -> Float64s:
        """The bearing at a fractional step."""
        counted = np.add(column, 0.5) / self.steps_to_a_beam
        counted = counted % self.beam_count if self.circle else counted
        return np.asarray(np.interp(counted, self._counted, self._edges_deg))


def summit(
    intensity: Floats, rows: Indices, columns: Indices, *, circle: bool
) -> tuple[Float64s, Float64s, Float64s]:
    """How far down and across from its cell each peak's top lies, and the intensity there."""
    length, width = intensity.shape
    steps = np.array([[-1], [0], [1]])
    beside = (columns + steps) % width if circle else np.clip(columns + steps, 0, width - 1)
    down, rise = vertex(np.sqrt(intensity[np.clip(rows + steps, 0, length - 1), columns]))
    across, further = vertex(np.sqrt(intensity[rows, beside]))
    return down, across, (np.sqrt(intensity[rows, columns]) + rise + further) ** 2


def vertex(three: Floats) -> tuple[Float64s, Float64s]:
    """Of the parabola through [3, peak] values: its offset from the middle one, and its rise."""
    before, at, after = three.astype(float)
    bend = 2 * at - before - after
    offset = np.clip(np.nan_to_num((after - before) / np.where(bend > 0, 2 * bend, np.inf)), -1, 1)
    return offset, np.nan_to_num(offset * (after - before) / 4)
