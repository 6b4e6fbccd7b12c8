"""What a home-built mount does to the ideal views: pointing, start times, gains and shake."""

import cv2
import numpy as np

from halocline.array_types import Float32s
from halocline.optics.cameras.registration import middle
from halocline.optics.cameras.rig_fit import warp_matrix

MOST_OFFSET_SHARE, MOST_ROLL_DEG, MOST_LATE_FRAMES, MOST_GAIN = 0.04, 1.5, 12, 1.2
_SHAKE_CYCLES = 0.02, 0.1  # in a frame
_SHAKE_WAVES = 8


class Mount:
    """Arrays are [row, col]. A place is x + iy. The centre camera points true."""

    def __init__(
        self, rng: np.random.Generator, width_px: int, loose: bool, shake_px: float
    ) -> None:
        x, y, roll, gain = loose * rng.uniform(-1, 1, (4, 3, 3)) * (np.arange(9) != 4).reshape(3, 3)
        self.offsets_px = MOST_OFFSET_SHARE * width_px * (x + 1j * y)
        self.rolls_deg = MOST_ROLL_DEG * roll
        self.gains = (MOST_GAIN**gain).astype(np.float32)
        late = loose * rng.integers(0, MOST_LATE_FRAMES + 1, (3, 3))
        self.start_frames = late - late.min()
        self._cycles = rng.uniform(*_SHAKE_CYCLES, (_SHAKE_WAVES, 2))
        self._phases = rng.random((_SHAKE_WAVES, 2))
        self._wave_px = shake_px * np.sqrt(2 / _SHAKE_WAVES)

    def seen(self, views: Float32s, index: int) -> Float32s:
        """Ideal views [row, col, y, x] as the cameras record them in one frame."""
        if not (self._wave_px or self.offsets_px.any()):
            return views
        out = np.empty_like(views)
        for at, late in np.ndenumerate(self.start_frames):
            waves = np.sin(2 * np.pi * (self._cycles * (index + late) + self._phases))
            turn, shake_px = np.exp(1j * np.radians(self.rolls_deg[at])), complex(*waves.sum(0))
            offset = self.offsets_px[at] + self._wave_px * shake_px
            matrix = warp_matrix(turn, offset, middle(views.shape))
            size, border = views.shape[:1:-1], cv2.BORDER_REPLICATE
            out[at] = self.gains[at] * cv2.warpAffine(views[at], matrix, size, borderMode=border)
        return out
