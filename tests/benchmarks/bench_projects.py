"""A project with 20,000 judged tracks: judging one more, saving, opening and exporting."""

import itertools
import time
from functools import partial

import numpy as np
import soundfile
from bench_window import new_window, settle
from harness import Race, benchmark
from inputs import halocline

_TRACKS, _FILES, _FILE_S, _RATE_HZ = 20_000, 20, 600, 500


def judged(folder):
    """A window on a folder of recordings, saved with its tracks as `folder`/p.halocline."""
    from halocline.io.origin import Origin
    from halocline.lofar import Annotation

    chance, window = np.random.default_rng(0), new_window()
    (site := folder / "site").mkdir(exist_ok=True)
    for number in range(_FILES):
        noise = chance.normal(0, 0.05, _FILE_S * _RATE_HZ)
        soundfile.write(site / f"{number:02}.wav", noise, _RATE_HZ)
    window.documents.open(Origin(paths=(site,)), {"find_lines": False})
    settle(window)
    starts_s = np.sort(chance.uniform(0, _FILES * _FILE_S - 32, _TRACKS)).tolist()
    tracks = [
        Annotation(
            **{"start_s": start_s, "end_s": start_s + 32, "low_hz": hz - 1, "high_hz": hz + 1},
            times_s=start_s + np.arange(32) + 0.5,
            frequencies_hz=chance.normal(hz, 0.1, 32),
            decision="accepted",
        )
        for start_s, hz in zip(starts_s, chance.uniform(10, 190, _TRACKS).tolist(), strict=True)
    ]
    window.workspace.tab.model.notebook.add("Import", tracks)
    settle(window)
    window.documents.save_as(folder / "p.halocline")
    return window


def _longest_stall_s(seconds):
    from PySide6.QtCore import QEventLoop, QTimer

    loop, timer, beats = QEventLoop(), QTimer(interval=2), [time.thread_time()]
    timer.timeout.connect(lambda: beats.append(time.thread_time()))
    timer.start()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()
    return float(np.diff(beats).max())


@benchmark("Reject one of 20,000 judged tracks", route="window")
def _reject(folder):
    model, places = judged(folder).workspace.tab.model, itertools.count()

    def remark(seconds, result):
        return (
            f"its recovery copy then takes {1000 * _longest_stall_s(1):.0f} ms of the window's time"
        )

    return Race(
        lambda: model.editor.decide([model.listing.rows.value[next(places)]], "rejected"),
        remark=remark,
    )


@benchmark("Save a project of 20,000 tracks", route="window")
def _save(folder):
    return Race(judged(folder).documents.save)


@benchmark("Open a project of 20,000 tracks", route="window")
def _open(folder):
    window = judged(folder)
    return Race(lambda: (window.documents.open_project(folder / "p.halocline"), settle(window)))


@benchmark("`export`, 20,000 tracks", route="command")
def _export(folder):
    judged(folder).shut_down()
    return Race(partial(halocline, "export", folder / "p.halocline", "-o", folder / "work.csv"))
