import json
import subprocess
import sys

import av
import cv2
import h5py
import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QLabel

import halocline
from halocline.optics import LinkScene, Mounting, refocus, simulate
from halocline.optics.receiver import text_to_bits
from halocline_app.optics.pages import ENERGY, FOCUS, RIG, ROC

RECORDER = """
import sys, h5py, numpy
with h5py.File(sys.argv[1], "r+") as file:
    for frame in numpy.load(sys.argv[2]):
        file["frames"].resize(len(file["frames"]) + 1, axis=0)
        file["frames"][-1] = frame
        file.flush()
"""


@pytest.fixture
def opened(window, settle):
    def open_path(path):
        window.documents.open_paths([path])
        settle(window)
        return window.workspace.tab

    return open_path


def page(tab, index):
    tab.pages.setCurrentIndex(index)
    return tab.pages.currentWidget().currentWidget()


def click(qtbot, pane, x, y):
    place = pane.canvas.mapFromScene(pane.view.mapViewToScene(QPointF(x, y)))
    qtbot.mouseClick(pane.canvas.viewport(), Qt.MouseButton.LeftButton, pos=place)


def test_a_file_opens_decoded_and_focused_on_its_source(opened, save, tank, window, settle):
    made, frames = tank
    tab = opened(save(frames))
    (message,) = tab.messages.table.rows
    assert message.bits == text_to_bits("Hi")
    assert tab.pictures.depth_bar.depth_box.value == pytest.approx(1300, rel=0.02)
    energy = page(tab, ENERGY).picture
    assert energy.at(*made.truth["source"][:2]) > 0.5 * energy.values.max()
    assert message.source.blocked[1, 1]

    assert tab.readout.text.text() == "Hi"

    tab.model.index.set(0)
    tab.messages.table.selectRow(0)
    settle(window)
    index = tab.model.index.value
    assert index == made.truth["bit_edges"][0, 0] + 2  # a 0 is first lit in its third chip
    expected = refocus(frames[index], tab.model.disparity_px.value)
    np.testing.assert_array_equal(tab.pictures.refocused.picture.values, expected)


def test_bits_appear_as_the_video_plays_and_never_before_their_frames(opened, save, tank, qtbot):
    made, frames = tank
    tab, seen = opened(save(frames)), {}
    tab.transport.step(1)
    assert tab.readout.text.text() == ""
    tab.model.index.listen(lambda: seen.update({tab.model.index.value: tab.readout.text.text()}))
    tab.transport.speed.setCurrentText("8×")
    qtbot.mouseClick(tab.transport.play_button, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: not tab.transport.playing.value, timeout=60_000)
    assert seen[len(frames) - 1] == "Hi"

    edges, counts = made.truth["bit_edges"][0], []
    for index in range(len(frames)):
        heard = tab.model.reception.heard_at(index)
        counts.append(len(heard.bits) if heard else 0)
        assert counts[-1] <= np.sum(edges[:-1] <= index)
    assert {12, 14, 16} <= set(counts)


def test_depth_is_typed_slid_and_clicked(opened, save, tank, window, settle, qtbot):
    tab = opened(save(tank[1]))
    bar, rig = tab.pictures.depth_bar, tab.model.array.value.rig
    bar.depth_box.selectAll()
    qtbot.keyClicks(bar.depth_box, "2000\r")
    settle(window)
    assert tab.model.player.shown.value.request.disparity_px == rig.disparity_px(2000)
    bar.slider.setValue(bar.slider.value() + 100)
    assert bar.depth_box.value > 2000
    assert not bar.on_source.isChecked()

    click(qtbot, tab.pictures.refocused, 36, 26)  # on a blade, 180 mm before the lamp
    settle(window)
    assert tab.model.disparity_px.value == pytest.approx(rig.disparity_px(1120), abs=0.3)
    assert tab.pages.currentIndex() == FOCUS
    assert page(tab, FOCUS).title.text().startswith("Sharpest at 11")
    bar.on_source.click()
    assert bar.depth_box.value == pytest.approx(1300, rel=0.02)


def test_nine_stills_without_geometry_focus_in_signed_pixels(opened, tmp_path, window, settle):
    noise = np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8)
    texture = cv2.GaussianBlur(noise, (0, 0), 1)
    for row, col in np.ndindex(3, 3):
        view = np.roll(texture, (3 * (row - 1), 3 * (col - 1)), (0, 1))
        cv2.imwrite(str(tmp_path / f"view_{row}_{col}.png"), view)
    tab = opened(tmp_path)
    assert tab.pictures.depth_bar.disparity_box.isVisible()
    assert not tab.controls.section("Decoding").isVisible()
    tab.pictures.refocused.clicked.emit(45, 45)
    settle(window)
    assert tab.pictures.depth_bar.disparity_box.value == pytest.approx(-3, abs=0.1)
    shown = tab.pictures.refocused.picture.values
    assert np.abs(shown.astype(int) - texture[..., ::-1])[5:-5, 5:-5].max() <= 1


def test_a_camera_that_is_off_leaves_the_picture(opened, save, tank, window, settle):
    frames = tank[1].copy()
    frames[:, 0, 0] = 255 * (np.arange(len(frames)) % 2)[:, None, None]
    tab = opened(save(frames))
    tab.model.index.set(1)
    tab.switches.buttons[1].click()
    settle(window)
    cameras = np.arange(9).reshape(3, 3) > 0
    expected = refocus(tank[1][1], tab.model.disparity_px.value, cameras=cameras)
    np.testing.assert_array_equal(tab.pictures.refocused.picture.values, expected)
    assert tab.model.messages[0].bits == text_to_bits("Hi")


def test_a_light_without_the_code_is_no_signal_but_is_traced(opened, save, window, settle):
    blinks = np.repeat([0, 1, 0, 1, 0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 0, 0], 9)
    frames = np.random.default_rng(0).integers(40, 44, (len(blinks), 1, 1, 48, 64), np.uint8)
    frames[:, 0, 0, 10:16, 30:36] += 100 * blinks.astype(np.uint8)[:, None, None]
    tab = opened(save(frames))
    assert tab.readout.status.text().startswith("No signal")
    assert ((tab.series.trace.traces[0].y > 0.5) == blinks).all()
    tab.pictures.refocused.clicked.emit(32, 12)
    tab.trace_point.trigger()
    settle(window)
    np.testing.assert_allclose(tab.series.trace.traces[0].y, 41.5 + 100 * blinks, atol=2)


def test_a_growing_file_is_followed_to_the_end_of_its_message(
    opened, save, tank, qtbot, window, settle
):
    frames = tank[1]
    tab = opened(path := save(frames[:10]))
    tab.follow.trigger()
    qtbot.waitUntil(lambda: tab.model.reception.decoding.value is not None, timeout=60_000)
    np.save(rest := path.with_suffix(".npy"), frames[10:])
    subprocess.run([sys.executable, "-c", RECORDER, path, rest], check=True)
    qtbot.waitUntil(lambda: tab.readout.text.text() == "Hi", timeout=60_000)
    qtbot.waitUntil(lambda: tab.transport.count == len(frames), timeout=60_000)
    tab.follow.trigger()
    settle(window)
    assert [message.settled for message in tab.model.messages] == [True]


def test_known_bits_are_scored_and_the_results_export(opened, save, tank, window, settle, tmp_path):
    tab = opened(path := save(tank[1]))
    tab.model.known.set(tab.model.known.value.updated({"known_text": "Ho"}))
    assert page(tab, ROC).title.text().startswith("2 of 16 bits wrong")
    names = {
        "Decoding as JSON": "a.json",
        "Decoding as a table of bits": "a.csv",
        "Views as a refocused video": "a.mp4",
    }
    for title, name in (names | {"Views as a focal stack": "a.tif"}).items():
        tab.export(title, tmp_path / name)
    settle(window)
    assert json.loads((tmp_path / "a.json").read_text())["messages"][0]["text"] == "Hi"
    assert len((tmp_path / "a.csv").read_text("utf-8").splitlines()) == 17
    with av.open(tmp_path / "a.mp4") as video:
        assert video.streams.video[0].frames == len(tank[1])
    middle_plane = tifffile.imread(tmp_path / "a.tif")[20]
    np.testing.assert_array_equal(middle_plane, tab.pictures.refocused.picture.values)

    tab.export("Decoding as JSON", path)
    settle(window)
    with h5py.File(path) as file:
        assert len(file["frames"]) == len(tank[1])


def test_a_bad_calibration_is_named_and_keeps_the_results(opened, save, tank, window, settle):
    tab = opened(save(tank[1][:, 1:2, ::2]))
    good = tab.model.mounting.value
    tab.model.mounting.set(good.updated({"calibration": ("missing.yml",)}))
    settle(window)
    assert "missing.yml" in tab.banner.errors[0].message
    assert len(tab.messages.table.rows) == 1
    tab.model.mounting.set(good)
    settle(window)
    assert not tab.banner.errors


def test_a_typed_message_is_simulated_and_stays_text(window, settle):
    window.workspace.show_tab("optics")
    scene = window.workspace.slots["optics"].scene
    scene.set(scene.value.updated({"message": "<b>x", "code": "1110010", "width_px": 96}))
    settle(window)
    tab = window.workspace.tab
    assert tab.score.text().startswith("0 of 32 bits wrong")
    tab.model.index.set(tab.transport.count - 1)
    assert tab.readout.text.text() == "<b>x"
    assert "&lt;" in tab.readout.bytes.text()


def test_the_sweep_and_training_dialogs_open_from_the_tab(
    open_dialog, opened, save, tank, window, settle
):
    tab = opened(path := save(tank[1][:20]))
    assert open_dialog(tab, "Train").settings.value.recordings == (str(path),)
    sweep = open_dialog(tab, "Turbidity")
    small = {"turbidities_per_mm": (0.005,), "trials": 2, "methods": ("correlation",)}
    sweep.settings.set(sweep.settings.value.updated(small | {"views": ("array",)}))
    sweep.start()
    settle(window)
    assert [chart.curves[0].y for chart in sweep.charts] == [[1.0], [0.0]]


def test_a_message_with_unsure_ends_is_pointed_out(opened, save, tank, window, settle):
    made, frames = tank
    unlit = frames.copy()
    start = int(made.truth["bit_edges"][0, 0])
    unlit[start : start + 7] = frames[:7]
    tab = opened(save(unlit[:, :1]))
    tab.model.decode.set(tab.model.decode.value.updated({"message_bits": 16}))
    settle(window)
    assert "may have gained or lost" in tab.banner.label.text()


def test_a_mirrored_rig_is_pointed_out_and_mended_by_the_flips(opened, save, tank, window, settle):
    tab = opened(save(tank[1][:, ::-1, ::-1]))
    assert "check the flips" in tab.banner.label.text()
    tab.model.mounting.set(Mounting(flip_rows=True, flip_columns=True))
    settle(window)
    assert tab.banner.label.text() == ""
    assert tab.pictures.depth_bar.depth_box.value == pytest.approx(1300, rel=0.02)


def test_a_stored_result_is_shown_without_decoding(opened, save, tank, window, settle, tmp_path):
    tab = opened(path := save(tank[1][:, :1]))
    tab.result().save(tmp_path / "a.json")
    stored = halocline.load(tmp_path / "a.json")
    assert stored.origin.paths == (path,)
    tab.open(stored.origin.open())
    tab.show_result(stored)
    settle(window)
    assert tab.model.messages is stored.messages
    assert tab.readout.text.text() == "Hi"
    tab.model.decode.set(tab.model.decode.value.updated({"message_bits": 16}))
    assert tab.result() is None
    settle(window)
    assert tab.result().messages[0] is not stored.messages[0]


def test_a_second_file_gets_its_own_levels_numbers_and_slider(opened, save, tank, tmp_path):
    opened(save(257 * tank[1][:2].astype(np.uint16)))
    wall = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (200, 300), "u1"), (3, 3), 0)
    (folder := tmp_path / "stills").mkdir()
    for row, col in np.ndindex(3, 3):
        cv2.imwrite(str(folder / f"view_{row}_{col}.png"), np.roll(wall, (-row, -col), (0, 1)))
    pictures = opened(folder).pictures
    assert pictures.refocused.scale.levels.value[1] < 400
    assert pictures._marked[0][2] == (200, 300)
    for step, disparity_px in (0, -0.5), (pictures.depth_bar.slider.maximum(), 2.5):
        pictures.depth_bar.slider.setValue(step)
        assert pictures.depth_bar.disparity_box.value == pytest.approx(disparity_px, abs=0.2)


def test_a_known_distance_gives_a_loose_rig_its_depth_map(opened, save, window, settle, tmp_path):
    scene = LinkScene(width_px=128, loose_rig=True, plant=False, turbidity_per_mm=0.002)
    tab = opened(save(simulate(scene).frames[:1]))
    assert "views moved" in page(tab, RIG).findChild(QLabel).text()
    tab.depth_map.trigger()
    settle(window)
    assert tab.model.depth.value.depth_mm is None
    tab.model.set_known_distance(1520)
    settle(window)
    assert np.nanmedian(tab.pictures.depth_pane.picture.values) == pytest.approx(1520, rel=0.02)
    tab.export("Calibration as a saved rig", tmp_path / "a.json")
    settle(window)
    assert np.shape(json.loads((tmp_path / "a.json").read_text())["rig"]["rolls_deg"]) == (3, 3)
