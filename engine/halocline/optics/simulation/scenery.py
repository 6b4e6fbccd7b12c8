"""The flat layers of a simulated scene, drawn as the centre camera sees them.

Each layer is larger than a picture by a margin, so that any camera's view is a crop of it.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Float32s, Int64s

WATER_PATH_MM = 250.0  # Between the source and the cameras: the width of the paper's tank.
SCATTERING_ALBEDO = 0.82
SCATTERING_ANGLE_RAD = 0.03
LAMP_RADIUS_MM = 2.5
_DRAWING_BITS = 4  # OpenCV draws at sub-pixel positions given as fixed-point numbers.
_STEPS = np.array([(col - 1, row - 1) for row, col in np.ndindex(3, 3)])


@dataclass(frozen=True, slots=True)
class Layer:
    """A picture at one disparity, whose middle is the middle of the centre view."""

    picture: Float32s
    disparity_px: float

    def seen(self, size_px: tuple[int, int], moved_px: ArrayLike = (0, 0)) -> Float32s:
        """The nine views [row, col, y, x] of (width, height), with the layer moved by (x, y)."""
        middle = (np.array(self.picture.shape[::-1]) - 1) / 2 - np.asarray(moved_px)
        centres = middle + _STEPS * self.disparity_px
        views = [cv2.getRectSubPix(self.picture, size_px, centre) for centre in centres]
        return np.array(views, np.float32).reshape(3, 3, *size_px[::-1])


class Snow:
    """Bright flecks that sink through the pictures, nearer than a lamp of `disparity_px`."""

    def __init__(
        self, rng: np.random.Generator, count: int, size_px: tuple[int, int], disparity_px: float
    ) -> None:
        self._size_px = size_px
        self._places_px = rng.uniform(0, size_px, (count, 2))
        self._speeds_px = size_px[0] * rng.uniform((-0.005, 0.002), (0.005, 0.01), (count, 2))
        self._disparities_px = disparity_px * rng.uniform(1.3, 3, (count, 1))
        self._levels = rng.uniform(0.5, 3, count)

    def add_to(self, views: Float32s, moments: Int64s) -> None:
        """Draw them on views [row, col, y, x], each at its own moment in frames."""
        if not len(self._levels):
            return
        for step, (at, moment) in zip(_STEPS, np.ndenumerate(moments), strict=True):
            places_px = self._places_px + moment * self._speeds_px - self._disparities_px * step
            xs, ys = (places_px % self._size_px).astype(int).T
            flecks, sigma_px = np.zeros_like(views[at]), self._size_px[0] / 200
            flecks[ys, xs] = self._levels * 2 * np.pi * sigma_px**2
            views[at] += cv2.GaussianBlur(flecks, (0, 0), sigma_px)


def lamp(
    shape: tuple[int, int], px_per_mm: float, optical_depth: float
) -> tuple[Float32s, Float32s]:
    """The unscattered spot and the halo of a lamp of unit flux, in the middle of `shape`.

    Light is deflected by Cauchy-distributed small angles at points spread evenly along the path.
    That sum has a closed form in spatial frequency.
    """
    down, across = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])
    cycles_per_px = np.hypot(down, across)
    radius_px = max(LAMP_RADIUS_MM * px_per_mm, 0.8)  # Any finer would alias.
    centring = np.exp(-1j * np.pi * (down * (shape[0] - 1) + across * (shape[1] - 1)))
    spot = centring * np.exp(-2 * (np.pi * radius_px * cycles_per_px) ** 2 - optical_depth)
    spread = 2 * np.pi * SCATTERING_ANGLE_RAD * WATER_PATH_MM * px_per_mm * cycles_per_px + 1e-9
    scattered = np.expm1(SCATTERING_ALBEDO * optical_depth * -np.expm1(-spread) / spread)
    direct, halo = (np.fft.irfft2(part, shape).clip(0) for part in (spot, spot * scattered))
    return direct.astype(np.float32), halo.astype(np.float32)


def clouds(rng: np.random.Generator, shape: tuple[int, int], scale_px: float) -> Float32s:
    """A smooth random pattern of about unit spread, with features `scale_px` across."""
    coarse = rng.standard_normal([int(side / scale_px) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def stones(rng: np.random.Generator, shape: tuple[int, int], px_per_mm: float) -> Float32s:
    """A bank of stones lit from above; its mean reflectance is 1."""
    picture = np.full(shape, 70, np.uint8)
    count = int(shape[0] * shape[1] / px_per_mm**2 / 350)
    axes = np.sort(rng.lognormal(2.4, 0.4, count))[:, None, None] * px_per_mm * (1.3, 0.9)
    # Each stone is four ellipses: its shadow, and three ever smaller, higher and brighter.
    sizes, lifts, lights = np.array(
        [(1.1, 1, 0.8, 0.5), (-0.12, 0, 0.12, 0.3), (0.5, 0.85, 1, 1.1)]
    )
    centres = rng.uniform(0, shape[::-1], (count, 1, 2)) - axes * (0, 1) * lifts[:, None]
    for centre, half, angle_deg, shade in zip(
        _fixed(centres.reshape(-1, 2)).tolist(),
        _fixed((axes * sizes[:, None]).reshape(-1, 2)).tolist(),
        rng.normal(0, 25, count).repeat(4).tolist(),
        np.outer(rng.uniform(90, 190, count), lights).ravel().tolist(),
        strict=True,
    ):
        cv2.ellipse(picture, centre, half, angle_deg, 0, 360, shade, -1, cv2.LINE_8, _DRAWING_BITS)
    picture = np.asarray(cv2.GaussianBlur(picture, (3, 3), 0.6), np.uint8)
    textured = picture * (1 + 0.05 * clouds(rng, shape, 3 * px_per_mm))
    return np.asarray(textured / textured.mean(), np.float32)


def weed(
    rng: np.random.Generator,
    shape: tuple[int, int],
    px_per_mm: float,
    sight_px: NDArray[np.float64],
    parallax_px: float,
) -> Float32s:
    """Cover, 0 to 1, of a tuft that hides a point from the centre camera and at least two more.

    `sight_px` is that point from the layer's middle, and `parallax_px` how much more the tuft
    moves than the point from one camera to the next.
    """
    hidden = (np.array(shape[::-1]) - 1) / 2 + sight_px
    columns, rows = np.rint(hidden + _STEPS * parallax_px).astype(int).T
    root = hidden + px_per_mm * np.array([0, 290])
    along = np.linspace(0, 1, 48)[:, None]
    for _ in range(500):
        cover = np.zeros(shape, np.uint8)
        for blade in range(9):
            foot = root + px_per_mm * np.array([rng.normal(0, 25), 0])
            tip = foot + px_per_mm * rng.uniform((-160, -410), (160, -250))
            wave = np.sin(along * rng.uniform(4, 9) + rng.uniform(0, 7)) * (12 * px_per_mm, 0)
            spine = foot + (tip - foot) * along ** np.array([1.7, 1]) + wave * along
            if blade == 0:
                spine += hidden - spine[34]
            half = np.sin(np.pi * along**1.4) ** 0.6 * (rng.uniform(5, 9) * px_per_mm, 0)
            outline = _fixed(np.vstack([spine - half, (spine + half)[::-1]]))
            cv2.fillPoly(cover, [outline], 255, cv2.LINE_AA, _DRAWING_BITS)
        covered = cover[rows, columns]
        if (covered > 230).sum() >= 3 and (covered < 25).sum() >= 3:
            break
    return np.asarray(cover / 255, np.float32)


def _fixed(points_px: NDArray[np.float64]) -> NDArray[np.int32]:
    return np.rint(points_px * 2**_DRAWING_BITS).astype(np.int32)
