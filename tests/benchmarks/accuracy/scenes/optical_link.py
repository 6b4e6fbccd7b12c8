"""Seeded benchmark recordings: a 3x3 camera array watching a coded LED through turbid water.

Axes are x right, y down, z forward, in mm from the centre camera; depths are apparent (pinhole)
depths. View (row, col) sits at ((col - 1) * pitch, (row - 1) * pitch) and its image is upright.
A receiver gets the frames, the geometry, CODE, the payload length and whether the clock is locked.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray

Floats = NDArray[np.floating]

CODE = (1, 1, 0, 0, 1, 0, 1)  # Bit 1; bit 0 is the complement; the LED is dark when idle.
CONDITIONS = ("tank", "field", "empty")  # `empty` is `field` without a transmitter.
PAPER_LEVELS = (0.0047, 0.0114, 0.0182, 0.0250, 0.0318)  # 1/mm; third and fourth interpolated.
HARDER_LEVELS = (0.036, 0.040, 0.045, 0.050)

LED_ELECTRONS = 1.15e4  # The calibrated constant: per view and frame, clear water, 1300 mm away.
AMBIENT_ELECTRONS = 14.0  # Per frame and 4.5 um pixel; a larger pixel collects proportionally more.
READ_ELECTRONS = 2.0  # Rms, per 4.5 um pixel.
AMBIENT_DN = 60.0  # The camera gain puts the ambient light at this grey level.
WATER_MM = 250.0
FORWARD_SHARE = 0.8  # Share of the extinction that is small-angle scattering...
SCATTER_RAD = 0.1  # ...by this rms angle per axis and event.
LED_SIGMA_MM = 2.5
PLANE_MM = 768  # Side of the textured planes.
OFFSETS = np.array([-1.0, 0.0, 1.0])


@dataclass(frozen=True)
class Geometry:
    pixel_pitch_um: float
    frame_rate_hz: float = 20.0
    focal_length_mm: float = 20.0
    camera_pitch_mm: float = 80.0


@dataclass(frozen=True)
class Truth:
    """What was sent. Without a transmitter the lists are empty and the rest is None."""

    bits: list[int]
    bit_edges: list[float]  # len(bits) + 1 boundaries, in frames as recorded.
    start_frame: int | None = None
    x_mm: float | None = None  # Mean position; in the field the source drifts around it.
    y_mm: float | None = None
    depth_mm: float | None = None


@dataclass(frozen=True)
class Recording:
    frames: NDArray[np.uint8]  # [time, row, col, height, width]
    geometry: Geometry
    truth: Truth


class _Cameras:
    """Pinhole projection into the nine views."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self.geometry = Geometry(pixel_pitch_um=4.5 * 1600 / size[0])
        self.focal_px = 1e3 * self.geometry.focal_length_mm / self.geometry.pixel_pitch_um
        self.centres = OFFSETS * self.geometry.camera_pitch_mm

    def plane(self, texture: Floats, depth: float, shear: float = 0.0) -> Floats:
        """Image a square texture centred on the axis, sheared about its lower edge."""
        (width, height), texel = self.size, PLANE_MM / len(texture)
        step, mid = depth / self.focal_px / texel, (len(texture) - 1) / 2
        out = np.empty((3, 3, height, width), np.float32)
        for row, col in np.ndindex(3, 3):
            u = mid + self.centres[col] / texel - step * (width - 1) / 2
            v = mid + self.centres[row] / texel - step * (height - 1) / 2
            warp = np.array([[step, shear * step, u + shear * (v - 2 * mid)], [0, step, v]])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            cv2.warpAffine(texture, warp, self.size, out[row, col], flags, cv2.BORDER_REFLECT)
        return out

    def lamp(self, position: Floats, tau: float) -> tuple[Floats, Floats]:
        """Ballistic spot and halo of a unit lamp: one Gaussian per Poisson scattering order."""
        order, scale = np.arange(40), self.focal_px / position[2]
        share = np.cumprod(np.r_[np.exp(-tau), FORWARD_SHARE * tau / order[1:]])
        spread = LED_SIGMA_MM**2 + order * (SCATTER_RAD * WATER_MM) ** 2 / 3
        variance = (spread * scale**2 + 1 / 12)[:, None]
        profiles = []
        for centre, n in zip(position[:2], self.size, strict=True):
            offset = np.arange(n) - (n - 1) / 2 - scale * (centre - self.centres)[:, None, None]
            exponent = np.maximum(-(offset**2) / (2 * variance), -25)  # Avoids denormals.
            profiles.append(np.exp(exponent) / np.sqrt(2 * np.pi * variance))
        share = np.maximum(share * (1300 / position[2]) ** 2, 1e-12)
        across = profiles[0].astype(np.float32)
        down = (profiles[1].transpose(0, 2, 1) * share).astype(np.float32)[:, None]
        return down[..., :1] * across[:, :1], down[..., 1:] @ across[:, 1:]


def _texture(rng: Generator, side: int, sigma: float) -> Floats:
    """Smooth random pattern of unit variance."""
    pattern = cv2.GaussianBlur(rng.standard_normal((side, side), np.float32), (0, 0), sigma)
    return pattern / pattern.std()


def _plant(rng: Generator, source: Floats, depth: float, centres: Floats) -> Floats:
    """Leaf cover (1 mm texels) that, at rest, hides the source from the centre view and 3-5 more.

    Drift and sway change which views are open, but never close all of them.
    """
    rays = source[:2, None] * depth / source[2] + centres * (1 - depth / source[2])
    u, v = np.rint(rays + (PLANE_MM - 1) / 2).astype(int)
    while True:
        leaves = np.zeros((PLANE_MM, PLANE_MM), np.uint8)
        for dx, dy in [(0, 0), *rng.normal(0, (45, 60), (24, 2))]:
            axes = int(rng.integers(4, 9)), int(rng.integers(25, 70))
            centre = int(u[1] + dx), int(v[1] + dy)
            cv2.ellipse(leaves, centre, axes, rng.normal(0.4 * dx, 20), 0, 360, 255, -1)
        soft = cv2.blur(leaves, (5, 5))
        moved = np.array([soft[j - 6 : j + 7, i - 9 : i + 10] for j in v for i in u]) / 255
        rest, never_closed = moved[:, 6, 9], (1 - moved).sum(axis=0).min() >= 1.5
        if rest[4] == 1 and (rest > 0.9).sum() >= 4 and (rest < 0.1).sum() >= 3 and never_closed:
            return cv2.GaussianBlur(leaves.astype(np.float32) / 255, (0, 0), 0.8)


def _lit_share(edges: Floats, states: NDArray, frames: NDArray) -> Floats:
    """Share of each one-frame exposure during which an on/off waveform is lit."""
    lit = np.r_[0, np.cumsum(np.diff(edges) * states)]
    return np.interp(frames + 1, edges, lit) - np.interp(frames, edges, lit)


def _expose(clutter: Floats, led: Floats, level: float, area: float, rng: Generator) -> NDArray:
    """Electrons to grey levels: shot noise (Gaussian limit), read noise and 8-bit rounding."""
    mean = clutter + level * led
    noise = np.sqrt(mean + READ_ELECTRONS**2 * area) * rng.standard_normal(mean.shape, np.float32)
    grey = (mean + noise) * (AMBIENT_DN / (AMBIENT_ELECTRONS * area))
    return np.clip(np.rint(grey), 0, 255).astype(np.uint8)


def make(
    condition: str,
    beer_per_mm: float,
    seed: int,
    n_bits: int = 32,
    size: tuple[int, int] = (200, 150),
) -> Recording:
    """Render one recording. `size` is (width, height); field of view and photon totals are fixed.

    The seed alone fixes the scene; payload, timing and noise also vary with condition and level.
    """
    if condition not in CONDITIONS:
        raise ValueError(f"condition must be one of {CONDITIONS}")
    if not 0 <= beer_per_mm <= 0.1 or seed < 0 or n_bits < 1:
        raise ValueError("need 0 <= beer_per_mm <= 0.1, seed >= 0 and n_bits >= 1")
    if size[0] < 80 or 3 * size[0] != 4 * size[1]:
        raise ValueError("size must be 4:3 and at least 80x60")
    field, tau = condition != "tank", float(beer_per_mm) * WATER_MM
    cameras, area = _Cameras(size), (1600 / size[0]) ** 2
    run = [seed, 1 + CONDITIONS.index(condition), round(beer_per_mm * 1e6)]
    scene, rng, sensor = default_rng(seed), default_rng(run), default_rng([*run, 1])

    source = scene.uniform((-70, -40, 1100), (70, 40, 1500))
    plant_depth = source[2] - scene.uniform(130, 190)
    plant = _plant(scene, source, plant_depth, cameras.centres)
    wall = np.exp(0.3 * _texture(scene, 384, 2) + 0.3 * _texture(scene, 384, 12) - 0.1)
    wall = cameras.plane(wall, source[2] + scene.uniform(50, 200))
    veil = cameras.plane(1 + 0.1 * _texture(scene, 96, 8), plant_depth)
    gain = scene.uniform(0.9, 1.1, (3, 3, 1, 1)).astype(np.float32)
    rival = source
    while np.hypot(*(rival - source)[:2]) < 60:
        rival = scene.uniform((-110, -60, 1100), (110, 60, 1500))
    distractor = 3 * LED_ELECTRONS * np.add(*cameras.lamp(rival, tau))

    # Chip edges in camera frames. The field clock wanders by 0.3 % and 0.5 % of frames are lost.
    bits = rng.integers(0, 2, n_bits)
    chips = np.where(bits[:, None], CODE, 1 - np.array(CODE)).ravel()
    lengths, idle = np.ones(len(chips)), rng.integers(10, 50, 2).astype(float)
    if field:
        wander = 0.003 * np.sin(np.arange(len(chips)) / 60 + rng.uniform(0, 2 * np.pi))
        lengths, idle = rng.uniform(2, 3) * (1 + wander), rng.uniform(25, 125, 2)
    edges = idle[0] + np.r_[0, np.cumsum(lengths)]
    ticks = np.arange(int(edges[-1] + idle[1]))
    kept = ticks[rng.random(len(ticks)) >= 0.005 * field]
    levels = _lit_share(edges, chips, kept) * (condition != "empty")
    flips = np.cumsum(rng.uniform(2, 16, len(ticks))) - 16  # Un-coded: 0.1-0.8 s on or off.
    blinks = _lit_share(flips, np.arange(len(flips) - 1) % 2, kept)
    rates = 2 * np.pi / (cameras.geometry.frame_rate_hz * rng.uniform((30, 30, 2), (60, 60, 4)))
    swings = field * np.sin(kept[:, None] * rates + rng.uniform(0, 2 * np.pi, 3))

    frames = np.empty((len(kept), 3, 3, size[1], size[0]), np.uint8)
    flicker, ripple = rng.normal(), _texture(rng, 128, 1.5)
    far, near = float(np.exp(-tau)), float(np.exp(-tau / 4))  # Transmission from wall and plant.
    for index, swing in enumerate(swings):
        if field or index == 0:
            # The source drifts by up to 6 mm per axis and the leaves sway by about 3 mm.
            cover = cameras.plane(plant, plant_depth, 0.008 * swing[2])
            spot, halo = cameras.lamp(source + np.r_[6 * swing[:2], 0], tau)
            led = LED_ELECTRONS * gain * (spot * (1 - cover) + halo * (1 - cover / 2))
            surfaces = far * wall * (1 - cover) + 0.3 * near * cover
            water = veil * (1 - far * (1 - cover) - near * cover)
            clutter = AMBIENT_ELECTRONS * area * (surfaces + water)
            if field:  # 5 % flicker; caustics of 10 % on surfaces and 0.5 % in the veil.
                flicker = 0.8 * flicker + 0.6 * rng.normal()
                ripple = 0.8 * ripple + 0.6 * _texture(rng, 128, 1.5)
                caustics = cameras.plane(ripple, plant_depth) * (0.1 * surfaces + 0.005 * water)
                clutter += AMBIENT_ELECTRONS * area * caustics
                clutter = clutter * (1 + 0.05 * flicker) + float(blinks[index]) * distractor
            clutter *= gain
        frames[index] = _expose(clutter, led, float(levels[index]), area, sensor)

    if condition == "empty":
        return Recording(frames, cameras.geometry, Truth([], []))
    marks = np.interp(edges[:: len(CODE)], kept, np.arange(len(kept))).tolist()
    truth = Truth(bits.tolist(), marks, int(marks[0]), *source.tolist())
    return Recording(frames, cameras.geometry, truth)
