"""A restless user: seeded actions, most of them in the middle of a job."""

import ctypes
import gc
import os
import platform
import random

import psutil
import pytest
import shiboken6
from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from halocline import InputError
from halocline.settings import specs
from halocline_app.cli.main import main
from halocline_app.domains import DOMAINS
from halocline_app.widgets.panes.pane import Pane
from halocline_app.widgets.table import Table

SEED = int(os.environ.get("RANDOM_USE_SEED", "7"))
ACTIONS = 2000 if os.environ.get("CI") else 200  # the full run takes minutes
# Libraries' caches level off after some 150 MB; each half of the run opens 80 recordings.
ALLOWED_GROWTH_BYTES = 400e6
SMALL_SCENES = {"oawrs": [], "lofar": ["--duration-s", "32"], "optics": []}


class User:
    def __init__(self, window, files, qtbot):
        self.window, self.files, self.qtbot = window, files, qtbot
        self.chance = random.Random(SEED)

    @property
    def tab(self):
        return self.window.workspace.tab

    def act(self):
        habits = {
            self.open: 8,
            self.change: 30,
            self.switch: 8,
            self.window.workspace.cancel: 4,
            self.close: 1,
            self.save: 2,
            self.pick_row: 6,
            self.press: 12,
            self.point: 15,
            self.undo: 3,
            self.wait: 12,
        }
        self.chance.choices(list(habits), list(habits.values()))[0]()
        QCoreApplication.processEvents()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def open(self):
        self.window.documents.open_paths([self.chance.choice(self.files)])

    def change(self):
        group = self.chance.choice(list(self.tab.settings.values()))
        spec = self.chance.choice(specs(type(group.value)))
        now = getattr(group.value, spec.name)
        values = [now if spec.required else spec.default]
        if spec.choices:
            values += [choice if spec.length == 0 else (choice,) for choice in spec.choices]
        elif spec.kind is bool:
            values += [not now]
        elif spec.kind is not str and spec.length == 0:
            values += [spec.kind((values[0] or 4) * factor) for factor in (0.5, 2)]
        elif spec.kind is not str:
            values += [sorted(self.chance.sample(range(100), 2))]
        try:
            changed = group.value.updated({spec.name: self.chance.choice(values)})
        except InputError:  # the form would refuse it
            return
        group.set(changed)

    def switch(self):
        self.window.tab_bar.setCurrentIndex(self.chance.randrange(len(DOMAINS)))

    def close(self):
        self.window.documents.new_project()

    def save(self):
        project = self.files[0].with_name("p.halocline")
        assert self.window.documents.save_as(project)
        if self.chance.random() < 0.3:
            self.window.documents.open_project(project)
            assert (
                self.window.banner.errors == []
                and "set aside" not in self.window.banner.label.text()
            )

    def pick_row(self):
        if tables := [table for table in self.tab.findChildren(Table) if table.rows]:
            table = self.chance.choice(tables)
            table.selectRow(self.chance.randrange(len(table.rows)))

    def press(self):
        actions = [*self.tab.tools, *self.tab.toolbar.actions()]
        self.chance.choice([a for a in actions if not a.text().endswith("…")]).trigger()

    def point(self):
        pane = self.chance.choice([pane for pane in self.tab.panes if pane.isVisible()])
        (left, right), (low, high) = pane.view_range()
        x = sorted(self.chance.uniform(left, right) for _ in range(2))
        y = sorted(self.chance.uniform(low, high) for _ in range(2))
        gestures = [
            lambda: pane.set_view(x, y),
            pane.fit,
            lambda: pane.move_cursor(x[0], y[0]),
            lambda: pane.clicked.emit(x[0], y[0]),
            lambda: pane.view.drawing and pane.dragged.emit(x[0], y[0], x[1], y[1], True),
        ]
        self.chance.choice(gestures)()

    def undo(self):
        self.chance.choice([self.tab.undo_stack.undo, self.tab.undo_stack.redo])()

    def wait(self):
        self.qtbot.wait(self.chance.choice([5, 20, 200]))


@pytest.fixture
def files(tmp_path, write_tone):
    for name, options in SMALL_SCENES.items():
        assert main(["simulate", name, "-o", str(tmp_path / f"{name}.h5"), *options]) == 0
    (tmp_path / "damaged.h5").write_bytes((tmp_path / "lofar.h5").read_bytes()[:3000])
    tone = write_tone(tmp_path / "tone.wav")
    assert main(["lines", str(tone), "-o", str(tmp_path / "tone.json")]) == 0
    return [
        *sorted(tmp_path.glob("*.h5")),
        tone,
        tmp_path / "tone.json",
        tmp_path / "absent.wav",
    ]


def test_random_use_raises_nothing_never_hangs_and_does_not_grow(
    window, files, qtbot, settle, monkeypatch, caplog
):
    monkeypatch.setattr(QMessageBox, "exec", lambda box: QMessageBox.StandardButton.Discard)
    user = User(window, files, qtbot)

    def closed_panes():
        gc.collect()
        panes = [each for each in gc.get_objects() if issubclass(type(each), Pane)]
        return sum(not shiboken6.isValid(pane) for pane in panes)

    def footprint_after(actions):
        for count in range(actions):
            user.act()
            if count % 20 == 0:
                gc.collect(1)
        window.workspace.current = "lofar"
        user.close()
        settle(window)
        # A closed tab is let go once its last job has noticed, and takes two collections.
        qtbot.waitUntil(lambda: closed_panes() <= of_other_tests, timeout=120_000)
        if platform.libc_ver()[0] == "glibc":  # it keeps freed memory, by the hundred megabytes
            ctypes.CDLL(None).malloc_trim(0)
        return len(QApplication.allWidgets()), psutil.Process().memory_info().rss

    of_other_tests = closed_panes()
    widgets, resident = footprint_after(ACTIONS // 2)
    later_widgets, later_resident = footprint_after(ACTIONS // 2)
    assert [record.exc_text for record in caplog.records if record.levelname == "ERROR"] == []
    assert later_widgets <= widgets
    assert later_resident - resident < ALLOWED_GROWTH_BYTES
