import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QImage

from halocline_app.domains import DOMAINS
from halocline_app.importing.dialog import ImportDialog
from halocline_app.shell.manual import Manual
from halocline_app.shell.preferences import recent_sources


def test_a_dropped_file_brings_up_its_tab_and_becomes_recent(window, settle, write_tone, tmp_path):
    path = write_tone(tmp_path / "Tromsø" / "南海 é" / "<b>a b.wav")
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path)])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, dropped, *buttons))
    settle(window)
    assert window.tab_bar.tabText(window.tab_bar.currentIndex()) == "Lofargram"
    assert window.workspace.tab.recording.paths == (path,)
    assert recent_sources()[0].paths == (path,)


def test_a_new_tab_comes_up_unless_the_user_has_turned_back(window, settle):
    workspace = window.workspace
    workspace.show_tab("lofar")
    window.tab_bar.setCurrentIndex(2)
    window.tab_bar.setCurrentIndex(1)
    workspace.cancel()
    settle(window)
    assert workspace.current == "lofar" and window.tab_bar.currentIndex() == 1
    window.tab_bar.setCurrentIndex(2)
    workspace.cancel()
    assert workspace.current == "optics" and workspace.tab.isVisible()


def test_many_channels_are_offered_as_an_array(window, settle, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.zeros((2000, 4)), 1000)
    window.documents.open_paths([path])
    settle(window)
    assert window.workspace.current == "lofar" and not window.findChildren(ImportDialog)
    window.workspace.tab.banner.remedy.click()
    assert window.findChild(ImportDialog).choice().kind == "array"
    window.findChild(ImportDialog).reject()

    window.workspace.show_tab("oawrs")
    window.workspace.cancel()
    window.documents.open_paths([path])
    settle(window)
    assert window.workspace.current == "oawrs"
    assert window.findChildren(ImportDialog)[-1].isVisible()
    window.findChildren(ImportDialog)[-1].reject()


def test_a_damaged_file_gives_a_plain_message_and_leaves_the_open_work(
    window, settle, write_tone, tmp_path
):
    window.documents.open_paths([write_tone(tmp_path / "good.wav")])
    settle(window)
    before = window.workspace.snapshot()
    (damaged := tmp_path / "bad.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(200))
    window.documents.open_paths([damaged])
    settle(window)
    assert window.banner.isVisible() and "bad.h5" in window.banner.label.text()
    assert window.workspace.snapshot() == before
    assert window.workspace.tab.model.listing.rows.value


def test_an_export_never_replaces_the_recording(window, settle, write_tone, tmp_path):
    path = write_tone(tmp_path / "a.wav")
    original = path.read_bytes()
    window.documents.open_paths([path])
    settle(window)
    tab = window.workspace.tab
    tab.export("Picture", path)
    settle(window)
    assert "never overwritten" in tab.banner.label.text()
    assert path.read_bytes() == original
    tab.export("Picture", tmp_path / "a.png")
    settle(window)
    assert "halocline_version" in QImage(tmp_path / "a.png").text("halocline")


def test_a_screenshot_shows_the_results_and_never_replaces_a_view(tmp_path):
    for number in range(9):
        noise = np.random.default_rng(number).integers(0, 255, (48, 64), np.uint8)
        cv2.imwrite(str(tmp_path / f"view{number}.png"), noise)
    original = (view := tmp_path / "view4.png").read_bytes()
    command = [Path(sys.executable).with_name("halocline"), tmp_path, "--screenshot"]
    refused = subprocess.run([*command, view], capture_output=True, text=True)
    assert (refused.returncode, view.read_bytes()) == (2, original)
    (line,) = refused.stderr.splitlines()
    assert "never overwritten" in line
    subprocess.run([*command, shot := tmp_path / "shot.png"], check=True)
    assert "disparity_px" in QImage(shot).text("halocline")


def test_closing_the_window_does_not_wait_for_a_job_that_cannot_be_stopped(tmp_path):
    code = """if True:
        import pathlib, sys, threading
        from PySide6.QtCore import QTimer
        from PySide6.QtWidgets import QApplication
        from halocline.io.writing.output import atomic_path
        from halocline_app.shell.launch import start_window
        from halocline_app.shell.safety import end_promptly

        def for_ever(_):
            with atomic_path(pathlib.Path(sys.argv[1])) as scratch:
                scratch.touch()
                begun.set()
                threading.Event().wait()

        window, begun = start_window(None, "lofar"), threading.Event()
        window.show()
        window.workspace.tab.new_job("Stuck").submit(for_ever, print)
        begun.wait()
        QTimer.singleShot(0, window.close)
        sys.exit(end_promptly(QApplication.exec()))"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.json"], check=True, timeout=240)
    assert list(tmp_path.iterdir()) == []


def test_the_manual_opens_on_the_current_tabs_page(window):
    window.workspace.current = "optics"
    window.menus.show_manual()
    manual = window.findChild(Manual)
    assert "camera" in manual.page.toPlainText()
    manual.page.anchorClicked.emit(QUrl("files.md#limits"))
    assert manual.page.path.name == "files.md" and manual.page.verticalScrollBar().value() > 1000
    manual.search.setText("hybrid millidecade")
    manual.search.returnPressed.emit()
    assert manual.page.textCursor().selectedText().lower() == "hybrid millidecade"


@pytest.mark.parametrize(
    ("imported", "unwanted"),
    [
        ("cli.main", "numpy PySide6"),
        (
            "shell.launch oawrs.tab lofar.tab optics.tab",
            "torch scipy.signal numba",
        ),
    ],
)
def test_slow_libraries_do_not_load_at_the_start(imported, unwanted):
    modules = ", ".join(f"halocline_app.{name}" for name in imported.split())
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(unwanted.split()) & set(loaded) == set()


@pytest.mark.parametrize("name", DOMAINS)
def test_f5_finishes_what_was_cancelled(window, settle, name):
    workspace = window.workspace
    workspace.show_tab(name)
    workspace.cancel()  # the simulation
    workspace.shown.connect(workspace.cancel)  # and, once that is made again, its analysis
    workspace.refresh()
    settle(window)
    workspace.shown.disconnect(workspace.cancel)
    assert workspace.tab.recording is not None
    assert any(job.state.value.stale for job in workspace.jobs)
    workspace.refresh()
    settle(window)
    assert [job.title for job in workspace.jobs if job.state.value.stale] == []
