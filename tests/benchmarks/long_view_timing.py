"""Opens a deployment in a new window, then pans and zooms it: long_view_timing.py FOLDER

It runs in a process of its own, so that nothing is left over from an earlier opening. Each time is
given by the clock and, since a busy machine stretches that, as processor time.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer

from halocline_app.shell.launch import start_window

_STEPS = 40


def run_until(done, interval_ms=5):
    """Returns the longest time between two turns: by the clock, and of the window's thread."""
    loop, timer = QEventLoop(), QTimer(interval=interval_ms)
    beats = [(time.perf_counter(), time.thread_time())]

    def beat():
        beats.append((time.perf_counter(), time.thread_time()))
        if done():
            loop.quit()

    timer.timeout.connect(beat)
    timer.start()
    loop.exec()
    return np.diff(beats, axis=0).max(axis=0)


def main(folder):
    (window := start_window("dark", "lofar")).resize(1366, 768)
    window.show()
    pages = window.workspace.tab.deployment.pages
    run_until(lambda: not window.workspace.busy)
    started = np.array([time.perf_counter(), time.process_time()])
    window.documents.open_paths([folder])
    opening = run_until(lambda: (v := pages.long_view) and v.isVisible() and v.pane.picture)
    window.repaint()
    drawn = np.array([time.perf_counter(), time.process_time()]) - started
    run_until(lambda: not window.workspace.busy)

    pane, length_s = pages.long_view.pane, pages.long_view.places_s[1]
    views = [
        (start * length_s, (start + share) * length_s)
        for share in (0.5, 0.05, 0.002)
        for start in np.linspace(0.1, 0.1 + min(0.4, 3 * share), _STEPS)
    ]
    panning = run_until(lambda: pane.set_view(y=views.pop(0)) if views else True, interval_ms=16)
    window.shut_down()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(
        "drawn after {:.2f} s ({:.2f} s of processor); ".format(*drawn)
        + "longest stall in opening {:.0f} ms ({:.0f}), ".format(*1000 * opening)
        + "in panning {:.0f} ms ({:.0f}); ".format(*1000 * panning)
        + f"{peak_mb:.0f} MB"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
