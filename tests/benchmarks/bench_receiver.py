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


@benchmark("Align, steady and decode 9 x 1600 x 1200, loose and shaking rig")
def loose_full_resolution(folder):
    from halocline.optics import decode

    faults = {"loose_rig": True, "shake_px": 10, "turbidity_per_mm": 0.002}
    frames, rig, truth = _recorded(message="Hi", width_px=1600, **faults)
    return Race(lambda: decode(frames, rig), remark=_remark(frames, truth))


@benchmark("Decode UART, 9 x 240 x 180")
def small_uart(folder):
    from halocline.optics import decode

    frames, rig, truth = _recorded(message="Depth 12 m", modulation="uart")
    return Race(lambda: decode(frames, rig, modulation="uart"), remark=_remark(frames, truth))


def _depth_race(width_px):
    from depth_scores import semi_global

    from halocline import optics

    made = optics.simulate(optics.LinkScene(width_px=width_px, plant=False, turbidity_per_mm=0.001))
    views = made.frames[0]
    stones_px = optics.Rig.of(made.setup).disparity_px(1520)
    return Race(
        lambda: optics.depth_map(views).disparity_px,
        {"OpenCV's semi-global matching": lambda: semi_global(views, (0, 1.5 * stones_px))},
        accuracy=lambda found: f"median error {np.nanmedian(abs(found - stones_px)):.2f} px",
    )


@benchmark("Depth map, 9 x 240 x 180")
def small_depth_map(folder):
    return _depth_race(240)


@benchmark("Depth map, 9 x 1600 x 1200")
def large_depth_map(folder):
    return _depth_race(1600)
