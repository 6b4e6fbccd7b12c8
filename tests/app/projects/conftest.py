import csv
from zlib import crc32

import numpy as np
import pytest
import soundfile
from PySide6.QtWidgets import QFileDialog, QMessageBox

from halocline.io.origin import Origin
from halocline.lofar import Annotation
from halocline_app.cli.main import main


@pytest.fixture
def answer(monkeypatch):
    """Sets the button that the user presses, and returns the list of questions asked."""

    def with_button(button):
        asked = []
        monkeypatch.setattr(QMessageBox, "exec", lambda box: asked.append(box.text()) or button)
        return asked

    return with_button


@pytest.fixture
def pick(monkeypatch):
    """Sets the file or folder that the user picks."""

    def path(chosen):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(chosen), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(chosen))

    return path


@pytest.fixture(scope="session")
def write_noise():
    """Writes 20 s of noise that no other file has, unless `seed` says so."""

    def write(path, seed=None):
        chance = np.random.default_rng(crc32(str(path).encode()) if seed is None else seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, chance.normal(0, 0.05, 10_000), 500)
        return path

    return write


class Analyst:
    """Someone at a window, who works in the Lofargram tab."""

    def __init__(self, window, qtbot):
        self.window, self.workspace, self.documents = window, window.workspace, window.documents
        self._qtbot = qtbot

    @property
    def tab(self):
        return self.workspace.tab

    @property
    def annotations(self):
        return self.tab.model.notebook.annotations

    @property
    def labels(self):
        return sorted(each.label for each in self.annotations)

    @property
    def told(self):
        return "\n".join(self.window.banner.lines + self.tab.banner.lines)

    def wait(self):
        self._qtbot.waitUntil(lambda: not self.workspace.busy, timeout=180_000)
        failures = [job.state.value.failure for job in self.workspace.jobs]
        assert not [failure.details for failure in failures if failure and failure.details]
        return self

    def open(self, path, *, search=False, **overrides):
        typed = {} if search else {"find_lines": False}
        self.documents.open(Origin(paths=(path,), overrides=overrides), typed)
        return self.wait()

    def box(self, label, start_s=10, **details):
        mark = Annotation(
            start_s=start_s, end_s=start_s + 2, low_hz=40, high_hz=60, label=label, **details
        )
        self.tab.model.notebook.add("Add box", [mark])
        return self

    def change(self, key, **values):
        self.tab.settings[key].set(self.tab.settings[key].value.updated(values))
        return self.wait()

    def save(self, path=None):
        assert self.documents.save_as(path) if path else self.documents.save()
        return self.documents.path


@pytest.fixture
def analyst(new_window, qtbot):
    """Makes one, at a new window."""
    return lambda: Analyst(new_window(), qtbot)


@pytest.fixture
def exported(tmp_path):
    """A project's rows from `halocline export`, by label."""

    def rows(project):
        assert main(["export", str(project), "-o", str(tmp_path / "exported.csv")]) == 0
        with (tmp_path / "exported.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row.get("label") or row.get("name"): row for row in csv.DictReader(file)}

    return rows
