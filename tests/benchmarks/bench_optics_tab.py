"""Refocusing beside OpenCV, and the Optics tab at the paper's full resolution."""

import numpy as np
from bench_window import new_window, settle
from harness import Race, benchmark

DISPARITY_SHARE = 0.171  # of the width: a source about 1.3 m from the paper's rig


def _random_frames(width, count):
    return np.random.default_rng(0).integers(0, 256, (count, 3, 3, width * 3 // 4, width), "u1")


def _warped(views, disparity_px):
    import cv2

    for row, col in np.ndindex(3, 3):
        shift = np.array([[1, 0, (col - 1) * disparity_px], [0, 1, (row - 1) * disparity_px]])
        yield cv2.warpAffine(views[row, col], shift, views.shape[:1:-1])


def _opencv_mean(views, disparity_px):
    import cv2

    total = np.zeros(views.shape[2:], np.float32)
    for view in _warped(views, disparity_px):
        cv2.accumulate(view, total)
    return total / 9


def _opencv_median(views, disparity_px):
    return np.median(list(_warped(views, disparity_px)), axis=0)


def _refocus_race(width, count, method, peer):
    from halocline.optics import refocus

    frames, disparity_px = _random_frames(width, count), DISPARITY_SHARE * width

    def each_frame(work, **options):
        return lambda: [work(views, disparity_px, **options).shape for views in frames]

    return Race(
        each_frame(refocus, method=method),
        {"OpenCV warpAffine": each_frame(peer)},
        lambda seconds, _: f"{1e3 * seconds / count:.2f} ms a frame",
    )


@benchmark("Refocus by mean, 9 x 240 x 180, 200 frames")
def small_mean(folder):
    return _refocus_race(240, 200, "mean", _opencv_mean)


@benchmark("Refocus by mean, 9 x 1600 x 1200, 10 frames")
def large_mean(folder):
    return _refocus_race(1600, 10, "mean", _opencv_mean)


@benchmark("Refocus by median, 9 x 1600 x 1200, 3 frames")
def large_median(folder):
    return _refocus_race(1600, 3, "median", _opencv_median)


@benchmark("Click to focus, 9 x 1600 x 1200")
def click_to_focus(folder):
    from halocline import optics

    made = optics.simulate(optics.LinkScene(width_px=1600))
    views, rig = made.frames[0], optics.Rig.of(made.setup)
    return Race(lambda: optics.focus_curve(views, rig, x_px=500, y_px=400))


def _full_size_file(folder):
    """Two letters at the paper's resolution: 181 frames, 3 GB."""
    from halocline import optics
    from halocline.io import write_recording

    path = folder / "full-size.h5"
    if not path.exists():
        write_recording(path, optics.simulate(optics.LinkScene(message="Hi", width_px=1600)))
    return path


def _open_window(path):
    (window := new_window()).documents.open_paths([path])
    settle(window)
    return window


@benchmark("Read, refocus, decode and draw every frame, 9 x 1600 x 1200", route="window")
def playback(folder):
    window = _open_window(_full_size_file(folder))
    tab = window.workspace.tab
    model, count = tab.model, tab.transport.count

    def play():
        shown = set()

        def advance():  # as playback does when it is behind, but skipping nothing
            shown.add(model.player.shown.value.request.index)
            model.index.set(min(set(range(count)) - shown, default=count - 1))

        model.reception.start(model.array.value, model.decode.value, None)
        stop = model.player.shown.listen(advance)
        model.playing.set(True)
        settle(window)
        stop()
        assert len(shown) == count
        model.playing.set(False)
        settle(window)
        return tab.readout.text.text()

    return Race(play, remark=lambda seconds, text: f"{count / seconds:.0f} a second, read {text!r}")


@benchmark("Depth slider, 20 moves, 9 x 1600 x 1200", route="window")
def depth_slider(folder):
    window = _open_window(_full_size_file(folder))

    def slide():
        for step in range(600, 1000, 20):
            window.workspace.tab.pictures.depth_bar.slider.setValue(step)
            settle(window)

    return Race(slide, remark=lambda seconds, _: f"{50 * seconds:.0f} ms a move")
