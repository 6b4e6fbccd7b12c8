"""The window: starting, opening a file until every job is done, and panning."""

import subprocess
import sys
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

from harness import Race, benchmark
from inputs import SCENES, recording

# The real entry point, which leaves as soon as the window has been drawn.
_START = """
import os
from halocline_app.cli.main import main
from halocline_app.shell.window import Window
Window.paintEvent = lambda *_: os._exit(0)
main([])
"""
_SHOW_TABS = """
import os
from bench_window import new_window, settle
window, stalls_s = new_window(), []
for tab in ("oawrs", "lofar", "optics"):
    window.workspace.bring_up(tab)
    stalls_s.append(settle(window))
print(", ".join(f"{1000 * stall_s:.0f}" for stall_s in stalls_s), flush=True)
os._exit(0)
"""
_PAN_STEPS = 60


def new_window():
    from halocline_app.shell.launch import start_window

    (window := start_window("dark", None)).resize(1366, 768)
    window.show()
    return window


def settle(window):
    """Run the window until it is idle. Returns the longest time that it did not respond."""
    from PySide6.QtCore import QEventLoop, QTimer

    loop, timer, beats = QEventLoop(), QTimer(interval=5), [time.perf_counter()]

    def beat():
        beats.append(time.perf_counter())
        if not window.workspace.busy:
            loop.quit()

    timer.timeout.connect(beat)
    timer.start()
    loop.exec()
    timer.stop()
    return max(after - before for before, after in pairwise(beats))


@benchmark("Start until the window is drawn", route="command")
def _start(folder):
    return Race(partial(subprocess.run, [sys.executable, "-c", _START], check=True))


@benchmark("Show each tab for the first time, until its scene's results", route="window")
def _first_showing(folder):
    def in_a_new_process():
        command = [sys.executable, "-c", _SHOW_TABS]
        return subprocess.check_output(command, cwd=Path(__file__).parent, text=True).strip()

    return Race(in_a_new_process, remark=lambda _, stalls_ms: f"longest stalls {stalls_ms} ms")


def _open(name, folder):
    path, window = recording(name, folder), new_window()

    def open_and_wait():
        window.documents.open_paths([path])
        return settle(window)

    return Race(open_and_wait, remark=lambda _, stall_s: f"longest stall {1000 * stall_s:.0f} ms")


def _pan(name, folder):
    from PySide6.QtWidgets import QApplication

    from halocline_app.widgets.panes.image_pane import ImagePane

    (window := new_window()).documents.open_paths([recording(name, folder)])
    settle(window)
    images = [p for p in window.workspace.tab.panes if isinstance(p, ImagePane) and p.isVisible()]
    pane = max(images, key=lambda each: each.width() * each.height())
    (left, right), (low, high) = pane.view_range()

    def pan_and_zoom():
        for step in range(_PAN_STEPS):
            share = 0.6 * step / _PAN_STEPS
            pane.set_view(
                (left + share * (right - left), right), (low, high - share * (high - low))
            )
            QApplication.processEvents()

    return Race(pan_and_zoom, remark=lambda s, _: f"{_PAN_STEPS / s:.0f} frames a second")


for _name in SCENES:
    benchmark(f"Open {_name}, until all results", route="window")(partial(_open, _name))
for _name in list(SCENES)[1::2]:
    benchmark(f"Pan and zoom on {_name}", route="window")(partial(_pan, _name))
