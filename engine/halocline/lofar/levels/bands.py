"""The standard frequency bands, and how power passes from one set of bands to another."""

import math
from dataclasses import dataclass

import numpy as np

from halocline.array_types import Float64s, Floats

# Martin and others (2021): bands are 1 Hz wide up to 434 Hz. The millidecade that follows, from
# 10^2.638 Hz, is the first that is as wide.
_LAST_LINEAR_HZ, _FIRST_MILLIDECADE = 434, 2638
_LOWEST_DECIDECADE = 10  # centred on 10 Hz: those below it span less than two 1 Hz bands


@dataclass(frozen=True, eq=False)
class Bands:
    centres_hz: Float64s
    edges_hz: Float64s  # one more than the centres

    def __len__(self) -> int:
        return len(self.centres_hz)

    @property
    def bounds_hz(self) -> Float64s:
        """[band, (low, high)]."""
        return np.column_stack([self.edges_hz[:-1], self.edges_hz[1:]])


def hybrid_millidecades(nyquist_hz: float) -> Bands:
    """The bands from 0 Hz up. The last is cut at `nyquist_hz`."""
    linear_hz = np.arange(_LAST_LINEAR_HZ + 1.0)
    numbers = np.arange(_FIRST_MILLIDECADE, 1000 * math.log10(nyquist_hz) + 1)
    lows_hz = np.append(linear_hz - 0.5, 10 ** (numbers / 1000))
    centres_hz = np.append(linear_hz, 10 ** ((numbers + 0.5) / 1000))
    kept = lows_hz < nyquist_hz * (1 - 1e-9)
    return Bands(np.minimum(centres_hz[kept], nyquist_hz), np.append(lows_hz[kept], nyquist_hz))


def lowest_drawn_hz(nyquist_hz: float) -> float:
    """Where a logarithmic axis begins, lest the lowest few bands take a quarter of its height."""
    return min(max(nyquist_hz / 100, 1), 5)


def decidecades(nyquist_hz: float) -> Bands:
    """The base-ten third octaves that lie wholly below `nyquist_hz`."""
    stop = max(math.floor(10 * math.log10(nyquist_hz) + 0.5), _LOWEST_DECIDECADE)
    numbers = np.arange(_LOWEST_DECIDECADE, stop + 1)
    return Bands(10 ** (numbers[:-1] / 10), 10 ** ((numbers - 0.5) / 10))


class Rebanding:
    """Integrates a density over other bands, sharing a band that an edge cuts by its width."""

    def __init__(self, from_edges_hz: Float64s, to_edges_hz: Float64s) -> None:
        # The lowest band is centred on 0 Hz, and a one-sided density has nothing below that.
        edges_hz = np.clip(to_edges_hz, 0, from_edges_hz[-1])
        inner = (from_edges_hz > edges_hz[0]) & (from_edges_hz < edges_hz[-1])
        cuts_hz = np.sort(np.append(edges_hz, from_edges_hz[inner]))
        self._sources = np.searchsorted(from_edges_hz[1:-1], cuts_hz[:-1], "right")
        self._part_widths_hz = np.diff(cuts_hz)
        self._firsts = np.searchsorted(cuts_hz, edges_hz[:-1])
        self.widths_hz = np.diff(edges_hz)

    def power(self, density: Floats) -> Float64s:
        """Return [..., new band] from a density [..., old band]."""
        parts = density[..., self._sources] * self._part_widths_hz
        return np.add.reduceat(parts, self._firsts, axis=-1)
