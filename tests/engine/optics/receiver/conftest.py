"""Small recordings of a Gaussian lamp over a rough wall, for which every answer is known."""

from dataclasses import dataclass

import numpy as np
import pytest

from halocline.optics.receiver import Framing


@dataclass(frozen=True)
class Link:
    """3 x 3 views of 48 x 36 pixels. Noise is 2 grey levels."""

    x_px: float = 25.3
    y_px: float = 16.6
    disparity_px: float = 6.4

    def exposures(self, *parts, frames_per_chip=1.0, framing=None):
        """The lit share of each frame. A part is a payload, or a number of dark chips."""
        framing = framing or Framing()
        chips = np.concatenate(
            [np.zeros(p) if np.isscalar(p) else framing.spread(framing.frame(p)) for p in parts]
        )
        return self.keyed(chips, frames_per_chip)

    def keyed(self, chips, frames_per_chip):
        """The same for plain chips, which may each have their own length."""
        lengths = np.broadcast_to(frames_per_chip, len(chips))
        edges, lit = (np.append(0, np.cumsum(each)) for each in (lengths, lengths * chips))
        return np.diff(np.interp(np.arange(int(edges[-1] + 1e-6) + 1), edges, lit))

    def lamp(self, sigma_px=1.0, right_px=0.0, down_px=0.0):
        steps = self.disparity_px * np.arange(-1, 2)[:, None]
        down = np.exp(-0.5 * ((np.arange(36) - self.y_px - down_px + steps) / sigma_px) ** 2)
        across = np.exp(-0.5 * ((np.arange(48) - self.x_px - right_px + steps) / sigma_px) ** 2)
        return down[:, None, :, None] * across[None, :, None, :]

    def record(self, exposures, *, peak=30.0, sigma_px=1.0, open_views=1.0, extra=0.0, seed=0):
        rng = np.random.default_rng(seed)
        lamp = peak * self.lamp(sigma_px) * np.asarray(open_views)[..., None, None]
        light = (exposures[:, None, None, None, None] * lamp + extra).astype(np.float32)
        light += rng.uniform(50, 90, lamp.shape) + 2 * rng.standard_normal(light.shape, np.float32)
        return light.round().clip(0, 255).astype(np.uint8)

    def film(self, exposures, peak=30.0):
        """One camera's 12 x 12 pixels round the lamp."""
        rng = np.random.default_rng(0)
        light = peak * exposures[:, None, None] * self.lamp()[1, 1, 11:23, 19:31]
        return (60 + light + 2 * rng.standard_normal(light.shape))[:, None, None]

    def bits(self, count, seed=0):
        return np.random.default_rng(seed).integers(0, 2, count).tolist()


@pytest.fixture
def link():
    return Link()
