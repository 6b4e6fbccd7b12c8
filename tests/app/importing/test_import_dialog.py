import threading

import cv2
import h5py
import numpy as np
import pytest
import soundfile
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog
from scipy.io import savemat

from halocline.io import ImportOptions, open_recording
from halocline.io.readers.containers.hdf5 import Hdf5Container
from halocline_app.importing.dialog import ImportDialog

PING = np.random.default_rng(0).normal(size=(400, 8, 2)) @ [1, 1j]


@pytest.fixture
def show(qtbot):
    def show(path, kind=None, **overrides):
        dialog = ImportDialog(path, kind, ImportOptions(), overrides, None)
        qtbot.addWidget(dialog)
        dialog.show()
        dialog.activateWindow()
        settle(qtbot, dialog)
        return dialog

    return show


def settle(qtbot, dialog):
    qtbot.waitUntil(lambda: not dialog.job.busy, timeout=20_000)


def box(dialog, name):
    return dialog.forms[dialog.choice().kind].editors[name].boxes[0]


def type_in(qtbot, dialog, name, text):
    box(dialog, name).setFocus()
    box(dialog, name).selectAll()
    qtbot.keyClicks(box(dialog, name), text)


def press_open(qtbot, dialog, path):
    with qtbot.waitSignal(dialog.accepted, timeout=20_000):
        dialog.accept()
    kind, options, overrides = dialog.choice()
    return open_recording(path, kind=kind, options=options, overrides=overrides)


def sonar(path, length=400, fs=40_000):
    savemat(path, {"run": {"data": PING[:length], "fs": fs, "c": 1480, "fc": 100_000}})
    return path


def foreign(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)
        file.attrs["fs"] = 100
    return path


def row(qtbot, dialog, name):
    def find():
        return dialog.tree.findItems(name, Qt.MatchFlag.MatchRecursive)

    qtbot.waitUntil(lambda: bool(find()))
    return find()[0]


def test_a_matlab_ping_is_prefilled_and_opens_once_its_pitch_is_typed(qtbot, show, tmp_path):
    dialog = show(path := sonar(tmp_path / "a.mat"))
    assert (dialog.choice().kind, box(dialog, "sample_rate_hz").value) == ("array", 40_000)
    assert row(qtbot, dialog, "data").text(1) == "400 × 8"
    assert dialog.tree.currentItem().text(0) == "data"
    np.testing.assert_allclose(dialog.preview.channels.picture.values, 20 * np.log10(abs(PING.T)))
    dialog.accept()
    assert dialog.isVisible() and "Type the element spacing" in dialog.status.text()
    type_in(qtbot, dialog, "element_spacing_m", "0.0375")
    array = press_open(qtbot, dialog, path)
    assert dialog.choice().overrides == {"element_spacing_m": 0.0375}
    np.testing.assert_array_equal(array.samples[0], PING)


def test_enter_commits_the_value_and_opens(qtbot, show, tmp_path):
    dialog = show(sonar(tmp_path / "a.mat"))
    type_in(qtbot, dialog, "element_spacing_m", "0.5")
    with qtbot.waitSignal(dialog.accepted):
        qtbot.keyClick(box(dialog, "element_spacing_m"), Qt.Key.Key_Return)
    assert dialog.choice().overrides == {"element_spacing_m": 0.5}


@pytest.mark.parametrize("text", ["-3", "fast"])
def test_a_bad_value_keeps_the_dialog_open(qtbot, show, tmp_path, text):
    dialog = show(sonar(tmp_path / "a.mat"), element_spacing_m=0.5)
    type_in(qtbot, dialog, "sound_speed_mps", text)
    dialog.accept()
    settle(qtbot, dialog)
    assert dialog.isVisible() and text in dialog.status.text() + dialog.forms["array"].error.text()


def test_a_mapping_returns_for_the_same_shape_but_never_hides_a_new_value(qtbot, show, tmp_path):
    first = show(path := sonar(tmp_path / "a.mat"))
    type_in(qtbot, first, "element_spacing_m", "0.0375")
    type_in(qtbot, first, "sample_rate_hz", "41000")
    press_open(qtbot, first, path)
    second = show(path := sonar(tmp_path / "b.mat", length=300, fs=20_000))
    assert second.recalled.isVisible()
    setup = press_open(qtbot, second, path).setup
    assert (setup.element_spacing_m, setup.sample_rate_hz) == (0.0375, 20_000)
    other = show(foreign(tmp_path / "c.h5", data=PING.real), "array")
    assert "element_spacing_m" in other.inspection.missing


def test_dataset_and_axes_can_be_chosen(qtbot, show, tmp_path):
    square = PING.real.reshape(80, 40)
    dialog = show(path := foreign(tmp_path / "a.h5", big=np.ones(5000), **{"g/<b>x": square}))
    assert dialog.preview.currentWidget() is dialog.preview.waveform
    row(qtbot, dialog, "g").setExpanded(True)
    assert "&lt;b&gt;x" in row(qtbot, dialog, "<b>x").toolTip(0)
    dialog.tree.setCurrentItem(row(qtbot, dialog, "<b>x"))
    settle(qtbot, dialog)
    assert [axis.currentText() for axis in dialog.axes.boxes] == ["time", "channel"]
    dialog.axes.boxes[1].setCurrentText("time")
    sound = press_open(qtbot, dialog, path)
    np.testing.assert_allclose(sound.read(0, 40, 5), square[5], rtol=1e-6)


def test_frames_in_matlab_order_get_a_suggestion_and_a_mosaic(qtbot, show, tmp_path):
    frames = np.random.default_rng(0).integers(0, 255, (5, 3, 3, 12, 16), np.uint8)
    dialog = show(path := foreign(tmp_path / "a.h5", cube=frames.transpose(3, 4, 1, 2, 0)))
    mosaic = dialog.preview.views.picture.values
    np.testing.assert_array_equal(mosaic[12:24, 32:], frames[0, 1, 2])
    np.testing.assert_array_equal(press_open(qtbot, dialog, path).frames[:], frames)


def test_a_wav_opens_as_an_array(qtbot, show, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", PING.real / 9, 48_000)
    dialog = show(path)
    assert not dialog.tree.isVisible()
    dialog.kinds.setCurrentIndex(dialog.kinds.findData("array"))
    settle(qtbot, dialog)
    type_in(qtbot, dialog, "element_spacing_m", "0.03")
    type_in(qtbot, dialog, "sound_speed_mps", "343")
    setup = press_open(qtbot, dialog, path).setup
    assert (setup.sample_rate_hz, setup.element_spacing_m, setup.sound_speed_mps) == (
        48e3,
        0.03,
        343,
    )


def test_the_file_is_read_off_the_windows_thread(qtbot, show, tmp_path, monkeypatch):
    threads, describe = set(), Hdf5Container._describe

    def watched(*arguments):
        threads.add(threading.current_thread())
        return describe(*arguments)

    monkeypatch.setattr(Hdf5Container, "_describe", watched)
    row(qtbot, show(foreign(tmp_path / "a.h5", **{"g/data": PING.real})), "data")
    assert threads and threading.main_thread() not in threads


def test_a_damaged_file_gives_a_message_and_cannot_be_accepted(show, tmp_path):
    path = foreign(tmp_path / "a.h5", data=PING.real)
    path.write_bytes(path.read_bytes()[:3000])
    dialog = show(path)
    dialog.accept()
    assert "cut short" in dialog.status.text()
    assert dialog.result() != QDialog.DialogCode.Accepted


def edit_option(qtbot, dialog, name, value):
    editor = dialog.extras.editors[name]
    editor.show_value(value)
    editor.edited.emit()
    settle(qtbot, dialog)


def test_a_pattern_for_the_names_shows_the_times_that_it_gives(qtbot, show, tmp_path):
    (folder := tmp_path / "sound").mkdir()
    for day in (5, 6):
        soundfile.write(folder / f"0{day}Mar2024 0630.wav", PING.real[:, 0] / 9, 100)
    dialog = show(folder)
    assert {row.start for row in dialog.inspection.times} == {"no time found"}
    edit_option(qtbot, dialog, "time_pattern", "%d%b%Y %H%M")
    edit_option(qtbot, dialog, "utc_offset_h", 2.0)
    model = dialog.times.model()
    assert dialog.times.isVisible() and model.index(1, 1).data() == "2024-03-06 04:30:00 UTC"
    assert press_open(qtbot, dialog, folder).duration_s == 86_404


def test_views_that_make_no_square_ask_for_their_grid(qtbot, show, tmp_path):
    (folder := tmp_path / "views").mkdir()
    for camera in range(6):
        cv2.imwrite(str(folder / f"cam{camera}.png"), np.full((8, 8), camera, np.uint8))
    dialog = show(folder)
    assert dialog.choice().kind == "cameras" and "6 views" in dialog.status.text()
    edit_option(qtbot, dialog, "grid", (2, 3))
    assert press_open(qtbot, dialog, folder).frames[0, 1, :, 0, 0].tolist() == [3, 4, 5]


def test_axes_that_are_only_a_guess_are_said_to_be(show, tmp_path):
    dialog = show(foreign(tmp_path / "a.h5", data=np.zeros((100, 800))), "sound")
    assert "does not say which axis" in dialog.status.text()
