"""Random scenes for training and validation, and what an array records of them.

Fields are expected intensities on the phase grid. All is drawn with torch's global generator, in
fixed shapes and without waiting for the host, so that a GPU can replay it.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from halocline.oawrs.deconvolution.networks.likelihood import to_lags, toeplitz_root

_AMBIENT_DB = (-40.0, -10.0)
_HALVINGS = 9
_PARTS = 3


@dataclass(frozen=True)
class Features:
    """Flat-topped bumps with Gaussian flanks. Each tensor is [scene, feature, part]."""

    centre_deg: Tensor
    half_width_deg: Tensor
    flank_deg: Tensor
    strength: Tensor  # over the ambient, in intensity; zero where absent


@dataclass(frozen=True)
class SceneMaker:
    count: int
    cells: int
    device: torch.device

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        """[scene, *shape]"""
        return torch.empty(self.count, *shape, device=self.device).uniform_(low, high)

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def normal(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.randn(self.count, *shape, dtype=dtype, device=self.device)

    @property
    def sine(self) -> Tensor:
        """Each cell's sine of bearing at half-wavelength spacing."""
        return (torch.arange(self.cells, device=self.device) * (2 / self.cells) + 1) % 2 - 1

    def paper_fields(self) -> Tensor:
        """[scene, cell]: one to four features on a fractal ambient (the paper's section 2.3)."""
        return self._rendered(self._ambient_db(0.45), self._features(4, 1.0))

    def varied_fields(self) -> Tensor:
        """[scene, cell]: adds hard edges, points, very strong targets, clutter and flat floors."""
        roughness = torch.where(self.chance(0.3, 1), self.uniform(0.45, 0.8, 1), 0.45)
        ambient_db = self._ambient_db(roughness) * self.uniform(-0.5, 1.2, 1).clamp(0, 1)
        fields = self._rendered(ambient_db, self._varied_features())
        unseen = self.chance(0.07, 1) & (self.sine.abs() > self.uniform(0.2, 1, 1))
        floor = fields.amin(1, True) * 10 ** self.uniform(-2, 0.5, 1).clamp(max=0)
        return torch.where(unseen, floor, fields)  # beyond end-fire, at close spacings

    def _ambient_db(self, decay: Tensor | float) -> Tensor:
        """Midpoint displacement, smoothed over ten cells. It starts and ends at end-fire."""
        level = self.uniform(*_AMBIENT_DB, 1).expand(-1, 2)
        for halving in range(_HALVINGS):
            jitter = self.uniform(-10, 10, 2**halving) * decay**halving
            middle = ((level[:, :-1] + level[:, 1:]) / 2 + jitter).clamp(*_AMBIENT_DB)
            woven = torch.stack([level[:, :-1], middle], 2).flatten(1)
            level = torch.cat([woven, level[:, -1:]], 1)
        level = F.interpolate(level[:, None], self.cells + 1, mode="linear", align_corners=True)
        smooth = F.avg_pool1d(F.pad(level[..., :-1], (4, 5), "circular"), 10, 1)
        return smooth[:, 0].roll(self.cells // 2, 1)

    def _features(self, most: int, scale: Tensor | float) -> Features:
        """40 % narrow, 20 % wide, 20 % three wide ones that overlap, 20 % a close narrow pair."""
        each, parts = (most, 1), (most, _PARTS)
        kind, part = self.uniform(0, 1, *each), torch.arange(_PARTS, device=self.device)
        is_pair, is_trio = kind >= 0.8, (kind >= 0.6) & (kind < 0.8)
        is_wide = (kind >= 0.4) & ~is_pair
        half_width = torch.where(is_wide, self.uniform(3, 10, *parts), self.uniform(0, 3, *parts))
        apart = (2 * part - 1) * (half_width + self.uniform(0.25, 2, *each))
        offset = torch.where(is_pair, apart, is_trio * self.uniform(-8, 8, *parts))
        number = torch.arange(most, device=self.device)[:, None]
        present = (number < self.uniform(0, most, 1, 1)) & (part <= is_pair + 2 * is_trio)
        return Features(
            centre_deg=self.uniform(-90, 90, *each) + scale * offset,
            half_width_deg=scale * half_width,
            flank_deg=scale * 10 ** self.uniform(-0.7, 0.8, *parts),
            strength=present * 10 ** self.uniform(0, 3, *parts),
        )

    def _varied_features(self) -> Features:
        most, whole = 8, (1, 1)
        drawn = self._features(most, 10 ** self.uniform(-0.8, 0.5, *whole))
        number = torch.arange(most, device=self.device)[:, None]
        allowed = torch.where(self.chance(0.45, *whole), most, self.uniform(-0.6, 4, *whole))
        alike = drawn.strength[..., :1] * 10 ** self.uniform(-0.3, 0.3, most, _PARTS)
        strength = torch.where(self.chance(0.35, most, 1), alike, drawn.strength)
        contrast = torch.where(self.chance(0.45, *whole), self.uniform(0.3, 1.9, *whole), 1)
        centre_deg = torch.where(  # half of the scenes spread evenly over the grid instead
            self.chance(0.5, *whole), drawn.centre_deg, self._evened(drawn.centre_deg)
        )
        one_cell_deg = 58 / self.cells / centre_deg.deg2rad().cos().clamp(min=0.1)
        half_width_deg = drawn.half_width_deg * ~self.chance(0.15, most, 1)
        return Features(
            centre_deg=centre_deg,
            half_width_deg=half_width_deg.maximum(one_cell_deg),
            flank_deg=drawn.flank_deg * self.chance(0.35, *whole),
            strength=strength**contrast * ((drawn.strength > 0) & (number < allowed)),
        )

    @staticmethod
    def _evened(centre_deg: Tensor) -> Tensor:
        first = centre_deg[..., :1]
        return centre_deg - first + (first / 90).clamp(-1, 1).asin().rad2deg()

    def _rendered(self, ambient_db: Tensor, features: Features) -> Tensor:
        """The paper's equations 7 and 8."""
        from_centre = (self.sine.asin().rad2deg() - features.centre_deg[..., None]).abs()
        beyond = (from_centre - features.half_width_deg[..., None]).clamp(min=0)
        shape = (beyond / (features.flank_deg[..., None] + 1e-4)).square().clamp(max=120)
        bumps = ((-0.5 * shape).exp() * features.strength[..., None]).sum((1, 2))
        return (10 ** (ambient_db / 10) * (1 + bumps)).double()

    def channel_errors(self, elements: int, size: Tensor) -> Tensor:
        """Complex gains [scene, element] of RMS error `size`; some arrays are bowed as well."""
        along = torch.linspace(-1, 1, elements, device=self.device)
        bow = self.uniform(-4, 4, 1) * self.chance(0.3, 1) * along.square()
        scatter = self.normal(2, elements) * 0.5**0.5
        return torch.polar((size * scatter[:, 0]).exp(), size * (scatter[:, 1] + bow))


def speckled(fields: Tensor, looks: float = 10) -> Tensor:
    """The mean intensity of `looks` circular Gaussian draws in each cell."""
    return fields * torch._standard_gamma(torch.full_like(fields, looks)) / looks


def recorded(fields: Tensor, elements: int, looks: Tensor) -> Tensor:
    """Vectors [..., element, element] whose outer products sum to a sample covariance.

    Bartlett's decomposition draws it exactly, at one cost for any `looks` [..., 1].
    """
    root = toeplitz_root(to_lags(fields, elements))
    left = (looks - torch.arange(elements, device=fields.device)).expand(root.shape[:-1])
    diagonal = torch._standard_gamma(left.clamp(min=1)).sqrt()
    triangle = torch.randn_like(root).tril(-1) + torch.diag_embed(diagonal)
    return (root @ (triangle * ((left > 0) / looks.sqrt())[..., None, :])).mT
