"""Gathering lines into contacts, and judging one line among very many."""

import time

import numpy as np
from harness import Race, benchmark


def judged_lines(count, duration_s):
    from halocline import lofar

    places = np.random.default_rng(0).uniform((0, 5), (duration_s - 60, 195), (count, 2))
    return [
        lofar.Annotation(
            start_s=start_s,
            end_s=start_s + 60,
            low_hz=hz - 0.5,
            high_hz=hz + 0.5,
            times_s=start_s + np.arange(60) + 0.5,
            frequencies_hz=np.full(60, hz),
            score=20.0,
            decision="accepted",
        )
        for start_s, hz in places.tolist()
    ]


@benchmark("Contacts, from the lines of six vessels in an hour")
def six_vessels(folder):
    from halocline import lofar
    from halocline.lofar.finding import with_contacts

    sound = lofar.simulate(lofar.SceneSettings(scene="passage", vessels=6, duration_s=3600))
    found = lofar.detect_recording(sound)
    return Race(
        ours=lambda: with_contacts(found, sound, lofar.ContactSettings()),
        remark=lambda _, report: f"{len(report.contacts)} contacts of {len(report.tracks)} lines",
    )


@benchmark("Reject one of 20,000 judged lines, and draw the window again", route="window")
def reject(folder):
    import soundfile
    from PySide6.QtWidgets import QApplication

    from halocline_app.lofar.view_settings import LineSearch
    from halocline_app.shell.window import Window

    soundfile.write(folder / "sea.wav", np.random.default_rng(0).normal(0, 0.01, 400 * 3600), 400)
    application = QApplication.instance() or QApplication([])
    window = Window("lofar")
    window.show()
    tab = window.workspace.tab
    tab.model.search.set(LineSearch(find_lines=False))
    window.documents.open_paths([folder / "sea.wav"])
    while window.workspace.busy:
        application.processEvents()
        time.sleep(0.01)
    tab.model.notebook.add("Import", judged_lines(20_000, 3600))
    tab.table.selectRow(500)
    application.processEvents()

    def press_reject():
        tab.commands["Reject"].trigger()
        for _ in range(2):  # the marks follow in the first turn, and are painted in the second
            application.processEvents()

    return Race(ours=press_reject)
