"""Look for a coded light among everything that changes in the recent frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from halocline.array_types import Float32s, Float64s, Indices
from halocline.optics.decoders.matched.channels import Channels

_SLOW_FRAMES = 40  # What takes longer than this to rise and fall is clutter.
_POOL = 600
_PARTNER_SIGMAS = 4.0
_SHARP_ROUNDS, _SHARP_PICKS, _BLURRED_ROUNDS = 3, 6, 5


@dataclass(frozen=True, eq=False)
class Candidate:
    channel: int
    fast: Float64s  # without what is slow, and without the picks before it
    whole: Float64s


def slow_basis(frames: int) -> Float32s:
    """Orthonormal rows that span an offset and its slow drift."""
    orders = np.arange(1 + 2 * frames // _SLOW_FRAMES)[:, None]
    basis = np.cos(np.pi * orders * (np.arange(frames) + 0.5) / frames)
    return (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)


def energies(rows: Float32s, basis: Float32s) -> tuple[Float32s, Float32s]:
    """Return each channel's projections on `basis`, and the energy that is left in it."""
    projections = basis @ rows
    total = np.einsum("tc,tc->c", rows, rows)
    left = total - np.einsum("bc,bc->c", projections, projections)
    return projections, np.maximum(left, 1e-6 * total)  # Rounding leaves about this much.


def strongest(values: Float32s, count: int) -> Indices:
    count = min(count, len(values))
    return np.argpartition(values, -count)[-count:]


def candidates(
    rows: Float32s, channels: Channels, known: Sequence[Float64s] = ()
) -> Iterator[Candidate]:
    """Yield the liveliest channels of frames [time, channel].

    Each is taken out of all that follow, so flicker, a swaying leaf or another lamp hides the
    source for a few picks only. The `known` traces are taken out of them all.
    """
    slow = slow_basis(len(rows))
    for trace in known:
        if (direction := _remainder(trace.astype(np.float32), slow)) is not None:
            slow = np.vstack([slow, direction])
    energy = energies(rows, slow)[1]
    yield from _blurred(rows, channels, slow, energy)
    yield from _sharp(rows[:, channels.sharp], slow, energy[channels.sharp])


def _blurred(
    rows: Float32s, channels: Channels, basis: Float32s, energy: Float32s
) -> Iterator[Candidate]:
    for removed in range(_BLURRED_ROUNDS):
        # Every width gets its turn before any is taken out, since all may be the one faint halo.
        picks = [g.start + int(energy[g].argmax()) for g in (*channels.blurs, channels.coarse)]
        picks.sort(key=lambda channel: -energy[channel])
        for channel in picks[: 2 if removed else None]:
            if (direction := _remainder(rows[:, channel], basis)) is not None:
                yield Candidate(channel, *np.array([direction, rows[:, channel]], np.float64))
        direction = _remainder(rows[:, picks[0]], basis)
        if direction is None or energy[picks[0]] < 3 * np.median(energy[channels.coarse]):
            return
        basis = np.vstack([basis, direction])
        energy[channels.blurred] -= (direction @ rows[:, channels.blurred]) ** 2


def _sharp(rows: Float32s, basis: Float32s, energy: Float32s) -> Iterator[Candidate]:
    # Reading every cell is slow, so each round of picks is made within a pool of the liveliest.
    known, noise = len(basis), np.median(energy[::7])
    for _ in range(_SHARP_ROUNDS):
        energy -= np.sum((basis[known:] @ rows) ** 2, axis=0)
        known, pool = len(basis), strongest(energy, _POOL)
        pooled, left = rows[:, pool], energy[pool]
        for _ in range(_SHARP_PICKS):
            direction = _remainder(pooled[:, left.argmax()], basis)
            if direction is None or left.max() < 1.6 * noise:
                break
            # Cells that vary with it, such as its images in other views, make a cleaner trace.
            overlaps, spread = direction @ pooled, np.maximum(left, 1e-3 * left.max())
            partners = overlaps**2 > min(_PARTNER_SIGMAS**2 / len(rows), 0.5) * spread
            whole = pooled @ (partners * overlaps / spread)
            joint = _remainder(whole, basis)
            direction = direction if joint is None else joint
            yield Candidate(int(pool[left.argmax()]), *np.array([direction, whole], np.float64))
            basis = np.vstack([basis, direction])
            left -= (direction @ pooled) ** 2
        if len(basis) == known:
            return


def _remainder(trace: Float32s, basis: Float32s) -> Float32s | None:
    """The part of a trace that the basis does not span, at unit norm."""
    rest = trace - (basis @ trace) @ basis
    norm = np.linalg.norm(rest)
    return rest / norm if norm > 1e-3 * np.linalg.norm(trace) else None
