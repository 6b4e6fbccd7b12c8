import csv
import json
import re
import sys
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtWidgets import QLineEdit

from halocline import lofar
from halocline_app.cli.main import main
from halocline_app.lofar.display import pictures
from halocline_app.lofar.display.pictures import View
from halocline_app.lofar.display.time_axis import clock_text

RATE_HZ = 1000
TONES_HZ = (40, 80, 120)
NAME_COLUMN, START_COLUMN = 0, 3


def write_sound(path, duration_s=48, *, impulses=0, limit=1.0):
    """Three harmonics of peak 0.01 in noise, which a 4-bladed propeller modulates at 2.5 Hz."""
    rng, time_s = np.random.default_rng(1), np.arange(duration_s * RATE_HZ) / RATE_HZ
    beats = sum(m * np.cos(5 * np.pi * h * time_s) for h, m in ((1, 0.15), (2, 0.15), (4, 0.4)))
    samples = (1 + beats) * rng.normal(0, 0.01, len(time_s))
    samples += sum(0.01 * np.sin(2 * np.pi * tone_hz * time_s) for tone_hz in TONES_HZ)
    samples[rng.integers(len(samples), size=impulses)] += rng.normal(0, 2, impulses)
    soundfile.write(
        path, np.clip(samples / limit, -1, 1) if limit < 1 else samples, RATE_HZ, "FLOAT"
    )
    return path


def change(value, **changes):
    value.set(replace(value.value, **changes))


def listed(tab, name):
    """Of every line and box, with the contacts opened."""
    for row in tab.model.listing.contacts:
        tab.table.set_open(row)
    return [getattr(row.item, name) for row in tab.table.rows if not row.lines]


def pixel(pane, frequency_hz, time_s):
    point = QPointF(*pane.layers.oriented(frequency_hz, time_s))
    return pane.canvas.mapFromScene(pane.view.mapViewToScene(point))


@pytest.fixture
def drag(qtbot):
    def drag(pane, start, end):
        surface, first, last = pane.canvas.viewport(), pixel(pane, *start), pixel(pane, *end)
        qtbot.mouseMove(surface, first + QPoint(1, 0))
        qtbot.wait(20)  # pyqtgraph drops moves that come faster than 100 a second
        qtbot.mouseMove(surface, first)
        qtbot.mousePress(surface, Qt.MouseButton.LeftButton, pos=first)
        for point in ((first + last) / 2, last):
            qtbot.wait(20)
            qtbot.mouseMove(surface, point)
        qtbot.mouseRelease(surface, Qt.MouseButton.LeftButton, pos=last)

    return drag


@pytest.fixture
def open_sound(window, settle):
    def open_sound(*paths):
        window.documents.open_paths(paths)
        settle(window)
        return window.workspace.tab

    return open_sound


@pytest.fixture
def tab(open_sound, tmp_path):
    return open_sound(write_sound(tmp_path / "1.250810120000.wav"))


def test_a_file_opens_to_its_lines_and_their_calibrated_levels(tab, window, settle, tmp_path):
    assert sorted(listed(tab, "frequency_hz")) == pytest.approx(TONES_HZ, abs=0.1)
    assert "1 contact, 3 lines in 0 to 200 Hz" in tab.results.summary.text()
    assert tab.table.model().index(0, START_COLUMN).data() == "12:00:00.0"
    assert tab.display.main.picture.at(80, 20) > 10

    change(tab.model.calibration, sensitivity_db=-170)
    change(tab.model.lofargram, normalise=False)
    settle(window)
    assert tab.display.main.unit == "dB re 1 µPa²/Hz"
    (spectrum,) = tab.display.spectrum.traces
    assert np.median(spectrum.y) == pytest.approx(170 + 10 * np.log10(1.1e-4 / 500), abs=0.5)
    tab.model.select((5, 78), (45, 82))
    level = re.search(r"([\d.]+) dB re 1 µPa$", tab.results.summary.text())
    assert float(level[1]) == pytest.approx(127, abs=0.3)
    tab.export("Contacts and lines as JSON", tmp_path / "lines.json")
    settle(window)
    tracks = json.loads((tmp_path / "lines.json").read_text())["tracks"]
    assert [track["level_db"] for track in tracks] == pytest.approx([127] * 3, abs=0.3)


def test_one_click_on_ainp_clears_the_impulses_from_the_picture(
    open_sound, window, settle, tmp_path
):
    tab = open_sound(write_sound(tmp_path / "snaps.wav", impulses=200))
    assert tab.display.shown == [tab.display.before]
    tab.commands["AINP"].trigger()
    settle(window)
    assert tab.display.shown == [tab.display.after]
    assert tab.model.searcher.findings.value.report.detector.suppression == "ainp"
    tab.commands["Compare"].trigger()
    settle(window)
    before, after = (np.median(trace.y) for trace in tab.display.spectrum.traces)
    assert before - after > 15  # the impulses hold 22 dB more power than the noise
    assert tab.display.before.view_range() == tab.display.after.view_range()


def test_decisions_can_be_undone_and_outlive_a_new_search_and_a_restart(
    tab, window, new_window, settle, tmp_path
):
    assert listed(tab, "decision") == ["", "", ""]
    tab.table.selectRow(1)
    tab.commands["Accept"].trigger()  # which moves on to the next row
    tab.commands["Reject"].trigger()
    tab.table.model().setData(tab.table.model().index(3, NAME_COLUMN), "=1+1")
    assert listed(tab, "decision") == ["accepted", "rejected", ""]
    tab.undo_stack.undo()
    assert listed(tab, "label") == ["", "", ""]
    tab.undo_stack.redo()

    change(tab.model.detector, false_alarm=0.001)
    settle(window)
    assert listed(tab, "decision") == ["accepted", "rejected", ""]
    tab.export("Contacts and lines as CSV", tmp_path / "lines.csv")
    window.documents.save_as(tmp_path / "work.halocline")
    settle(window)
    rows = csv.DictReader((tmp_path / "lines.csv").read_text("utf-8-sig").splitlines())
    assert sorted(row["label"] for row in rows) == ["", "", "'=1+1"]

    again = new_window()
    again.documents.open_project(tmp_path / "work.halocline")
    settle(again)
    restored = again.workspace.tab
    assert sorted(listed(restored, "decision")) == ["", "accepted", "rejected"]
    assert "=1+1" in listed(restored, "label")


@pytest.mark.parametrize("layout", ["sideways", "waterfall"])
def test_the_mouse_draws_selects_and_drags_the_comb(tab, window, settle, drag, layout):
    change(tab.model.search, find_lines=False)
    change(tab.model.look, layout=layout)
    settle(window)
    pane = tab.display.main
    tab.commands["Draw"].trigger()
    drag(pane, (80, 10), (80, 40))
    settle(window)
    (line,) = tab.model.notebook.annotations
    assert (line.start_s, line.end_s, line.frequency_hz) == pytest.approx((10, 40, 80), abs=1)
    assert line.level_dbfs == pytest.approx(-43, abs=1.5)

    tab.commands["Select"].trigger()
    drag(pane, (150, 5), (180, 15))
    tab.commands["Add box"].trigger()
    box = tab.model.notebook.annotations[1]
    assert (box.start_s, box.end_s, box.low_hz, box.high_hz) == pytest.approx(
        (5, 15, 150, 180), abs=1
    )

    tab.commands["Select"].trigger()
    tab.commands["Harmonics"].trigger()
    drag(pane, (3 * tab.model.comb_hz.value, 20), (120, 20))
    assert tab.model.comb_hz.value == pytest.approx(40, abs=0.3)
    assert pane.comb.teeth[2].value() == pytest.approx(80, abs=0.6)


@pytest.mark.parametrize("layout", ["sideways", "waterfall"])
def test_the_spectrum_lines_up_with_the_picture(tab, qtbot, layout):
    change(tab.model.look, layout=layout)
    tab.commands["Harmonics"].trigger()  # its field makes the picture's header taller

    def places(pane):
        points = [pane.canvas.mapToGlobal(pixel(pane, hz, 0)) for hz in (10, 190)]
        return [point.y() if layout == "sideways" else point.x() for point in points]

    def lined_up():
        assert places(tab.display.spectrum) == pytest.approx(places(tab.display.main), abs=2)

    qtbot.waitUntil(lambda: tab.display.main.comb.field.height() < tab.display.main.canvas.y())
    qtbot.waitUntil(lined_up)


def test_a_row_and_its_track_lead_to_each_other(tab, qtbot):
    pane = tab.display.main
    qtbot.mouseClick(pane.canvas.viewport(), Qt.MouseButton.LeftButton, pos=pixel(pane, 121, 20))
    assert [row.item.frequency_hz for row in tab.table.choice] == pytest.approx([120], abs=0.1)
    tab.display.show_view(View((0, 5), (150, 160)))
    tab.table.selectRow(1 + int(np.argmin(listed(tab, "frequency_hz"))))
    assert pane.in_view.band_hz == pytest.approx((35, 45), abs=0.5)


def test_new_results_keep_the_chosen_row_and_a_label_being_typed(tab, window, settle, qtbot):
    assert listed(tab, "label") == ["", "", ""]
    tab.table.selectRow(2)
    tab.table.edit(tab.table.model().index(2, NAME_COLUMN))
    editor = tab.table.findChild(QLineEdit)
    editor.clear()
    qtbot.keyClicks(editor, "pump")
    change(tab.model.detector, false_alarm=0.009)
    settle(window)
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    settle(window)
    assert listed(tab, "label") == ["", "pump", ""]
    assert [row.name for row in tab.table.choice] == ["pump"]


def test_marked_noise_sets_the_threshold_until_it_is_undone(tab):
    tab.model.select((5, 10), (45, 20))
    tab.commands["Mark noise"].trigger()
    assert tab.model.detection_settings().noise_stretch_s == (5, 45)
    tab.undo_stack.undo()
    assert tab.model.detection_settings().noise_stretch_s is None


def test_a_raven_table_goes_out_and_comes_back_once(tab, window, settle, tmp_path):
    tab.export("Contacts and lines as Raven selections", tmp_path / "table.txt")
    settle(window)
    change(tab.model.search, find_lines=False)
    for _ in range(2):
        tab.model.import_annotations(tmp_path / "table.txt")
    settle(window)
    assert listed(tab, "source") == ["imported"] * 3
    (tmp_path / "other.txt").write_text("Not a table")
    tab.model.import_annotations(tmp_path / "other.txt")
    settle(window)
    assert "other.txt" in tab.banner.errors[0].message
    assert len(tab.table.rows) == 3


def test_a_long_timeline_shows_its_start_first_and_sharpens_on_zoom(
    window, open_sound, settle, qtbot, tmp_path, monkeypatch
):
    monkeypatch.setattr(pictures, "_WHOLE_CELLS", 2**13)
    tab = open_sound(write_sound(tmp_path / "short.wav", 8))
    change(tab.model.search, find_lines=False)
    stages = []
    tab.model.recorded.drawn.listen(lambda: stages.append(tab.model.recorded.drawn.value))
    open_sound(*(write_sound(tmp_path / f"1.25081{n}.wav") for n in ("0120000", "0135000")))
    assert [drawn.complete for drawn in stages if drawn] == [False, True]
    assert tab.display.main.in_view.span_s[1] < 1000
    assert stages[-1].picture.pooling != (1, 1)

    tab.display.overview.window_item.setRegion((6590, 6650))
    qtbot.waitUntil(lambda: tab.model.view.span_s[0] > 6000)  # told once the view has settled
    settle(window)
    assert tab.display.main.in_view.span_s == pytest.approx((6590, 6650))
    detail = tab.model.recorded.detail.value
    heard_s = detail.centres()[1][np.isfinite(detail.levels_db[:, 80])]
    assert detail.pooling == (1, 1)
    assert (heard_s[0], heard_s[-1]) == pytest.approx((6600, 6648), abs=1.1)


def test_demon_names_shaft_and_blades(tab, window, settle):
    tab.results.pages.setCurrentIndex(2)
    settle(window)
    assert "Shaft 2.50 Hz (150 rpm)  ·  4 blades" in tab.results.page.spectrum.title.text()


class FakeSpeaker:
    PortAudioError = type("PortAudioError", (Exception,), {})

    def __init__(self, works):
        self.works, self.blocks = works, []

    def OutputStream(self, *_, **__):
        if not self.works:
            raise self.PortAudioError("no device")
        return nullcontext(SimpleNamespace(write=self.blocks.append))


def test_listening_plays_the_selection_or_says_that_it_cannot(tab, window, settle, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", speaker := FakeSpeaker(works=True))
    tab.model.select((8, 70), (40, 90))
    tab.commands["Listen"].trigger()
    settle(window)
    heard = np.concatenate(speaker.blocks)
    assert np.abs(np.fft.rfft(heard)).argmax() * 48_000 / len(heard) == pytest.approx(16 * 80)

    speaker.works = False
    tab.commands["Listen"].trigger()
    settle(window)
    assert "no working sound output" in tab.banner.label.text()
    assert not tab.banner.errors and not tab.commands["Listen"].isChecked()


def test_clipping_silence_and_a_bad_resolution_are_said_plainly(
    open_sound, window, settle, tmp_path
):
    tab = open_sound(write_sound(tmp_path / "loud.wav", 16, limit=0.03))
    assert "clips in 16 of its seconds" in tab.banner.label.text()
    change(tab.model.lofargram, bin_hz=0.01)
    settle(window)
    assert "need 100 s" in tab.banner.errors[0].message
    soundfile.write(tmp_path / "silent.wav", np.zeros(20_000), RATE_HZ)
    open_sound(tmp_path / "silent.wav")
    assert "silent" in tab.banner.label.text()
    assert not tab.table.rows


def test_the_simulated_scene_is_scored_against_its_truth(window, settle):
    window.workspace.show_tab("lofar")
    window.workspace.slot.scene.set(lofar.SceneSettings(duration_s=128))
    settle(window)
    tab = window.workspace.tab
    assert tab.model.searcher.findings.value.score.mean_iou > 0.75
    tab.results.pages.setCurrentIndex(3)
    _, roc = tab.results.page.traces
    assert np.interp(0.01, roc.x, roc.y) > 0.8


def test_fine_tuning_asks_for_annotations_first(open_dialog, tab, tmp_path):
    dialog = open_dialog(tab, "Train")
    dialog.start(tmp_path / "weights.safetensors")
    assert "Accept some tracks" in dialog.banner.errors[0].message


def test_the_sweep_plots_suppression_against_none(open_dialog, tab, window, settle):
    dialog = open_dialog(tab, "Sweep")
    change(dialog.settings, method="hmm", trials=2, msnr_points=2, alpha_points=1)
    dialog.start()
    settle(window)
    assert [len(chart.curves) for chart in dialog.charts] == [2] * 4


def test_the_commands_simulate_a_scene_and_find_its_lines(tmp_path):
    scene = ["--duration-s", "40", "--lines", "2", "--msnr-db", "-10", "--wander-hz", "0"]
    assert not main(["simulate", "lofar", "-o", f"{tmp_path}/scene.h5", *scene])
    assert not main(["lines", f"{tmp_path}/scene.h5", "-o", f"{tmp_path}/lines.json"])
    tracks = json.loads((tmp_path / "lines.json").read_text())["tracks"]
    low_hz, high_hz = sorted(track["frequency_hz"] for track in tracks)
    assert high_hz == pytest.approx(2 * low_hz, abs=0.2)


@pytest.mark.parametrize(
    ("time_s", "spacing_s", "text"),
    [(59.96, 0.1, "00:01:00.0"), (61, 1, "00:01:01"), (600, 60, "00:10"), (0, 3600, "02 Jan")],
)
def test_clock_times_are_as_exact_as_their_spacing(time_s, spacing_s, text):
    assert clock_text(86_400, time_s, spacing_s) == text
