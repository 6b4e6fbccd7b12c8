"""The matched receiver, from frames in memory to bits."""

import numpy as np
from harness import Race, benchmark


def _recorded(**scene):
    from halocline import optics

    recording = optics.simulate(optics.LinkScene(**scene))
    return np.asarray(recording.frames[:]), optics.Rig.of(recording.setup), recording.truth


def _remark(frames, truth):
    def remark(seconds, found):
        right = "right" if found.bits == truth["bits"].tolist() else "WRONG"
        return f"{len(frames) / seconds:.0f} frames a second, bits {right}"

    return remark


def _opencv_trace(frames, x_px, y_px, disparity_px):
    """Refocus each frame and read one patch. Unlike ours, it is told where the source is."""
    import cv2

    trace = []
    for views in frames:
        total = np.zeros(views.shape[2:], np.float32)
        for row, col in np.ndindex(3, 3):
            shift = np.array([[1, 0, (col - 1) * disparity_px], [0, 1, (row - 1) * disparity_px]])
            cv2.accumulate(cv2.warpAffine(views[row, col], shift, total.shape[::-1]), total)
        trace.append(cv2.getRectSubPix(total, (15, 15), (x_px, y_px)).mean())
    return trace


@benchmark("Decode 9 x 240 x 180, unlocked clock and clutter")
def small_field(folder):
    from halocline.optics import decode

    frames, rig, truth = _recorded(field_effects=True)
    return Race(lambda: decode(frames, rig), remark=_remark(frames, truth))


@benchmark("Decode 9 x 1600 x 1200, locked clock")
def full_resolution(folder):
    from halocline.optics import decode

    frames, rig, truth = _recorded(message="A", width_px=1600)
    return Race(
        lambda: decode(frames, rig, frames_per_chip=1),
        {"OpenCV refocus, source given": lambda: _opencv_trace(frames, *truth["source"][:3])},
        _remark(frames, truth),
    )
