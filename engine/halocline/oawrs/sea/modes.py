"""The normal modes that water of one depth traps above a fluid seabed."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.maps.geometry import rebin

DEPTH_STEPS = 200
_STEPS_A_WAVELENGTH = 14
_SEABED_WAVELENGTHS = 8  # a mode that reaches deeper into the seabed is lost within a kilometre
_NEPERS_PER_DB = np.log(10) / 20


@dataclass(frozen=True, kw_only=True)
class Seabed:
    speed_mps: float
    density_ratio: float  # over the water's
    loss_db_per_wavelength: float


@dataclass(frozen=True, kw_only=True)
class SpeedProfile:
    """Sound speed against depth. The last speed holds below the last depth."""

    depth_m: tuple[float, ...]
    speed_mps: tuple[float, ...]

    def at(self, depth_m: Float64s) -> Float64s:
        return np.interp(depth_m, self.depth_m, self.speed_mps)


@dataclass(frozen=True, kw_only=True, eq=False)
class Modes:
    """From the flattest mode to the steepest."""

    wavenumber: Float64s  # horizontal, in radians a metre
    decay_per_m: Float64s  # of amplitude, in nepers
    slowness: Float64s  # of the group, in seconds a metre
    intensity: Float64s  # [one of DEPTH_STEPS in the water, mode]: the normalised shape, squared


@lru_cache(maxsize=128)
def trapped_modes(
    frequency_hz: float, depth_m: float, profile: SpeedProfile, seabed: Seabed
) -> Modes:
    """Solve the depth equation by finite differences. Losses are a first-order perturbation."""
    from scipy.linalg import eigh_tridiagonal

    omega = 2 * np.pi * frequency_hz
    wavelength_m = min(profile.speed_mps) / frequency_hz
    in_water = max(round(depth_m / wavelength_m * _STEPS_A_WAVELENGTH), 32)
    step_m = depth_m / in_water
    # Points lie in the middle of their steps, so that the seabed begins exactly between two.
    index = np.arange(in_water + round(_SEABED_WAVELENGTHS * wavelength_m / step_m))
    wet = index < in_water
    speed_mps = np.where(wet, profile.at((index + 0.5) * step_m), seabed.speed_mps)
    density = np.where(wet, 1.0, seabed.density_ratio)
    coupling = 2 / (density[:-1] + density[1:]) / step_m**2
    diagonal = (omega / speed_mps) ** 2
    diagonal -= density * (np.r_[2 / step_m**2, coupling] + np.r_[coupling, 0])
    squares, vectors = eigh_tridiagonal(
        diagonal,
        coupling * np.sqrt(density[:-1] * density[1:]),
        select="v",
        select_range=((omega / seabed.speed_mps) ** 2, (2 * np.pi / wavelength_m) ** 2),
        lapack_driver="stemr",
    )
    wavenumber, share = np.sqrt(squares[::-1]), vectors[:, ::-1] ** 2
    seabed_db_per_m = seabed.loss_db_per_wavelength * frequency_hz / seabed.speed_mps
    loss_db_per_m = np.where(wet, absorption_db_per_km(frequency_hz) / 1000, seabed_db_per_m)
    return Modes(
        wavenumber=wavenumber,
        decay_per_m=_NEPERS_PER_DB * omega / wavenumber * ((loss_db_per_m / speed_mps) @ share),
        slowness=omega / wavenumber * (speed_mps**-2 @ share),
        intensity=layer_means(share[wet] / step_m, DEPTH_STEPS),
    )


def layer_means(intensity: Float64s, layers: int) -> Float64s:
    """[layer, mode], from even steps of depth to equal shares of the water."""
    edges = np.linspace(0, len(intensity), layers + 1)
    return rebin(intensity, np.arange(len(intensity) + 1.0), edges, axis=0) / edges[1]


def absorption_db_per_km(frequency_hz: float) -> float:
    """Thorp's formula for sea water."""
    square = (frequency_hz / 1000) ** 2
    return 0.11 * square / (1 + square) + 44 * square / (4100 + square) + 2.75e-4 * square + 0.003
