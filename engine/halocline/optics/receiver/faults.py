"""Notice cameras that go blank or repeat a frame."""

import numpy as np

from halocline.array_types import Float32s, Mask

_NOISY_FRAMES = 8
_NOISY_SHARE = 0.7  # Sensor noise changes most cells in each frame, and a video codec few.


class FaultWatch:
    """Views are [view, y, x], of the cameras that are on."""

    def __init__(self, views: int, size: tuple[int, int]) -> None:
        self.blank = np.zeros(views, bool)
        self._previous = np.zeros((views, *size), np.float32)
        self._level = np.zeros(views)
        self._noisy_for = np.zeros(views, int)
        self._textured, self._coded = False, np.zeros(views, bool)

    def check(self, views: Float32s, unreadable: Mask) -> dict[str, Mask]:
        """Which cameras begin each kind of fault in this frame."""
        level = views.mean(axis=(1, 2))
        was_blank, self.blank = self.blank, self._looks_blank(views, level) | unreadable
        change = np.where(self._level == 0, 1, 1 / 16) * (level - self._level)
        self._level += np.where(self.blank, 0, change)

        changed = np.count_nonzero(views != self._previous, axis=(1, 2)) / views[0].size
        noisy = (self._noisy_for >= _NOISY_FRAMES) & ~self._coded
        repeated = noisy & (changed == 0) & ~self.blank & changed.any()
        # A codec repeats what hardly changes, so a view that it has once held still proves nothing.
        self._coded |= (changed > 0) & (changed < _NOISY_SHARE / 2) & ~self.blank
        self._noisy_for = (self._noisy_for + 1) * (changed > _NOISY_SHARE)
        self._previous = views
        return {"blank": self.blank & ~was_blank, "repeated a frame": repeated}

    def _looks_blank(self, views: Float32s, level: Float32s) -> Mask:
        # A clean picture of a dark room is uniform too, until the lamp lights a small part of it.
        if not self._textured:
            self._textured = bool(np.count_nonzero(np.diff(views)) > views.size / 4)
        uniform, usual = self._textured & (np.ptp(views, axis=(1, 2)) == 0), self._level
        if uniform.all():
            return uniform & (level < usual)  # A flash may saturate every view.
        others_lit = (level > usual / 2).mean() > 0.5
        return uniform | (self._textured & others_lit & (usual > 0) & (level < usual / 10))
