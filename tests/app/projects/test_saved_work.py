import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from halocline.io.writing.output import plain
from halocline_app.domains import DOMAINS
from halocline_app.project import load_project
from halocline_app.shell.documents.recovery import abandoned_work

SAMPLES = Path(__file__).parent / "samples"
Button = QMessageBox.StandardButton


@pytest.fixture
def annotated(window, settle, write_tone, tmp_path):
    """A window in which the user has labelled the line in survey/a.wav."""
    window.documents.open_paths([write_tone(tmp_path / "survey" / "a.wav")])
    settle(window)
    model = window.workspace.tab.model
    model.editor.label(model.listing.rows.value[:1], "=pump")
    return window


def holds(new, old):
    """Whether `new` has all of `old`. A later release may add entries."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def labels(window):
    return [mark.label for mark in window.workspace.tab.model.notebook.annotations]


def test_a_project_brings_back_recording_settings_view_and_work(
    annotated, new_window, settle, tmp_path
):
    model = annotated.workspace.tab.model
    model.lofargram.set(replace(model.lofargram.value, band_hz=(20, 90)))
    settle(annotated)
    annotated.workspace.tab.display.main.set_view((5, 15), (40, 60))
    settle(annotated)
    annotated.documents.save_as(path := tmp_path / "p.halocline")
    (later := new_window()).documents.open_paths([path])
    settle(later)
    assert later.workspace.tab.model.lofargram.value.band_hz == (20, 90)
    assert later.workspace.tab.display.main.view_range() == ((5, 15), (40, 60))
    assert labels(later) == ["=pump"]
    assert later.documents.may_discard()  # nothing changed, so it asks nothing


@pytest.mark.parametrize("version", [1, 2])
def test_a_project_of_every_format_opens_whole(version, window, settle, write_tone, tmp_path):
    sample = Path(shutil.copy(SAMPLES / f"format-{version}.halocline", tmp_path))
    write_tone(tmp_path / "a.wav")
    window.documents.open_paths([sample])
    for name in DOMAINS:
        window.workspace.show_tab(name)
        settle(window)
        assert window.workspace.tab.banner.errors == []
        assert "left out" not in window.workspace.tab.banner.label.text()
    assert window.banner.lines == []
    assert window.workspace.slots["lofar"].tab.display.main.view_range() == ((5, 15), (40, 60))
    assert window.workspace.slots["oawrs"].tab.model.shapes.value[0].points[1] == (900, 700)
    marks = window.workspace.slots["lofar"].tab.model.notebook.annotations
    assert [(m.label, m.start_s, m.end_s) for m in marks] == [("=pump", 0, 32), ("南海", 1, 2)]
    assert marks[0].level_dbfs == pytest.approx(-33.33, abs=0.001) and len(marks[0].times_s) == 32
    stored, live = load_project(sample), window.workspace.snapshot()
    for name, tab in stored.tabs.items():
        assert holds(plain(live.tabs[name].settings), tab.settings)
        assert holds(plain(live.tabs[name].position), tab.position)
    assert len([work for work in live.work if work.marks]) == 2


def test_work_stays_with_its_recording_when_another_is_opened(
    annotated, settle, write_tone, tmp_path
):
    annotated.documents.open_paths([write_tone(tmp_path / "b.wav")])
    settle(annotated)
    assert labels(annotated) == []
    annotated.documents.open_paths([tmp_path / "survey" / "a.wav"])
    settle(annotated)
    assert labels(annotated) == ["=pump"]


def test_a_project_moved_with_its_recordings_finds_them(annotated, tmp_path):
    annotated.documents.save_as(tmp_path / "survey" / "p.halocline")
    moved = (tmp_path / "survey").rename(tmp_path / "archive")
    project = load_project(moved / "p.halocline")
    assert project.tabs["lofar"].source.paths == project.work[0].source.paths == (moved / "a.wav",)


def test_a_missing_recording_loses_nothing_and_can_be_relinked(
    annotated, new_window, settle, tmp_path, monkeypatch
):
    annotated.documents.save_as(path := tmp_path / "p.halocline")
    moved = (tmp_path / "survey" / "a.wav").rename(tmp_path / "renamed.wav")
    (later := new_window()).documents.open_paths([path])
    settle(later)
    assert "a.wav" in later.banner.label.text()
    stored = load_project(path)
    later.documents.save()
    assert load_project(path) == stored
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(moved), ""))
    later.documents.ask_to_relink()
    settle(later)
    assert labels(later) == ["=pump"] and not later.banner.isVisible()


def test_closing_with_unsaved_work_asks_and_can_be_called_off(annotated, answer):
    asked = answer(Button.Cancel)
    assert not annotated.close()
    assert len(asked) == 1 and labels(annotated) == ["=pump"]


def test_a_failed_save_says_so_and_the_work_stays_unsaved(annotated, answer, tmp_path):
    assert not annotated.documents.save_as(tmp_path / "gone" / "p.halocline")
    assert "Not saved" in annotated.banner.label.text()
    answer(Button.Cancel)
    assert not annotated.documents.may_discard()


def test_a_running_windows_work_is_not_offered_to_another(annotated, qtbot):
    qtbot.waitUntil(lambda: annotated.documents.unsaved)
    assert abandoned_work() is None


def test_unsaved_work_comes_back_after_a_kill(new_window, settle, answer, write_tone, tmp_path):
    script = Path(__file__).with_name("annotate_and_die.py")
    died = subprocess.run([sys.executable, script, write_tone(tmp_path / "a.wav")], timeout=300)
    assert died.returncode == -signal.SIGKILL
    answer(Button.Yes)
    (window := new_window()).documents.offer_recovery()
    settle(window)
    assert labels(window) == ["survivor"] and window.isWindowModified()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            {"format": "halocline project", "format_version": 99, "halocline_version": "9.1"},
            "format 99, from Halocline 9.1",
        ),
        ({"format": "halocline project", "format_version": 1}, "not a whole Halocline project"),
        ([1, 2], "not a whole Halocline project"),
    ],
)
def test_a_newer_or_damaged_project_is_refused_and_changes_nothing(
    annotated, answer, tmp_path, content, words
):
    (path := tmp_path / "p.halocline").write_text(json.dumps(content))
    answer(Button.Discard)
    annotated.documents.open_paths([path])
    assert words in annotated.banner.label.text()
    assert labels(annotated) == ["=pump"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forking makes 200 processes quick")
def test_200_kills_during_saves_lose_nothing_that_was_saved(tmp_path):
    script = Path(__file__).with_name("kill_while_saving.py")
    report = subprocess.check_output([sys.executable, script, tmp_path / "p.halocline", "200"])
    rounds = json.loads(report)
    assert len(rounds) == 200
    assert all(found >= confirmed for confirmed, found in rounds)
    assert list(tmp_path.glob(".*.partial.*")), "no kill fell in the middle of a save"
