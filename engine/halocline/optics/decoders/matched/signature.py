"""How strongly each channel follows a known waveform, once the clutter is out of the way."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halocline.array_types import Float32s, Float64s, Indices
from halocline.optics.decoders.matched.channels import Channels
from halocline.optics.decoders.matched.search import energies, slow_basis, strongest

SPOT_STRENGTH = 6.0  # Noise alone reaches about 4.5 in the best of all the cells.
_CLUTTER_CELLS, _CLUTTER_MODES = 800, 12
_FRAMES_PER_MODE = 8
_FLICKER_OVER_NOISE = 4.0  # Below this, the overall brightness may be mostly a wide halo.


@dataclass(frozen=True, eq=False)
class Signature:
    strength: Float32s  # [channel]: the waveform's amplitude over its standard error
    clutter: Indices  # restless sharp cells that do not follow the waveform: leaves, other lamps
    inverted: bool  # Only a lamp's brightening tells the code from its complement.

    @classmethod
    def measured(cls, rows: Float32s, waveform: Float64s, channels: Channels) -> Self:
        """Measure it in frames [time, channel]."""
        slow = slow_basis(len(rows))
        coded = _unit(waveform, slow)
        projections, left = energies(rows, np.vstack([slow, coded]))
        follows = projections[-1, channels.sharp] ** 2 > 0.15 * left[channels.sharp]
        clutter = strongest(left[channels.sharp] * ~follows, _CLUTTER_CELLS)
        clutter = clutter[~follows[clutter]]
        pool = rows[:, clutter] - slow.T @ projections[:-1, clutter]
        modes, overall = (pool @ clutter_modes(pool)).T, rows[:, channels.coarse].sum(axis=1)
        if overall.var() * len(rows) > _FLICKER_OVER_NOISE * left[channels.coarse].sum():
            modes = np.vstack([modes, _unit(overall, slow)])
        unrelated = abs(modes @ coded) < 0.5
        # The rows past `slow` span the unrelated modes and, last, what is left of the waveform.
        basis, triangle = np.linalg.qr(np.vstack([slow, modes[unrelated], coded]).T)
        extra = basis.T[len(slow) :] @ rows
        amplitude = extra[-1] * np.sign(triangle[-1, -1])
        left += projections[-1] ** 2 - np.einsum("bc,bc->c", extra, extra)
        variance = np.maximum(left, 0) / max(len(rows) - basis.shape[1], 1)

        floor = 1e-6 * float(np.max(amplitude**2)) + 1e-24
        # A bright source's own fading and timing are not noise.
        excess = variance - 0.5 * amplitude**2 / len(rows)
        strength = np.zeros_like(amplitude)
        for cells, group in (channels.sharp, channels.sharp), (channels.coarse, channels.blurred):
            live = variance[cells][variance[cells] > 0][::7]
            quiet = max(float(np.median(live)) if len(live) else 0.0, floor)
            strength[group] = amplitude[group] / np.sqrt(np.maximum(excess[group], quiet))
        # A spot has a dark ring, and auto-exposure dims the rest, but the lamp's peak is higher.
        return cls(strength, clutter, -strength.min() > max(strength.max(), SPOT_STRENGTH))


def _unit(trace: Float64s | Float32s, slow: Float32s) -> Float32s:
    fast = trace - (slow @ trace) @ slow
    return (fast / (np.linalg.norm(fast) + 1e-20)).astype(np.float32)


def clutter_modes(pool: Float32s) -> Float32s:
    """The mixtures [cell, mode] of zero-mean cells [time, cell] that move as one, at unit norm."""
    count = min(_CLUTTER_MODES, max(len(pool) // _FRAMES_PER_MODE, 1))
    basis = pool[:, :: max(pool.shape[1] // count, 1)][:, :count]
    for _ in range(2):  # Subspace iteration: a full decomposition would take ten times as long.
        basis = np.linalg.qr(pool @ np.linalg.qr(pool.T @ basis)[0])[0]
    mixing, sizes, _ = np.linalg.svd(pool.T @ basis, full_matrices=False)
    kept = sizes > 1e-4 * sizes.max(initial=0) + 1e-12
    return mixing[:, kept] / sizes[kept]
