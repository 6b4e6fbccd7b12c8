import csv

import h5py
import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPointF, Qt

from halocline.io.recordings import SoundRecording
from halocline_app.cli.main import main


def target(tab, index=1):
    truth = tab.recording.truth
    return np.array([truth["target_east_m"][index], truth["target_north_m"][index]])


def brightest_near(pane, place, reach_m=150):
    picture = pane.picture
    near = np.hypot(picture.x - place[0], picture.y[:, None] - place[1]) < reach_m
    level_db = np.where(near, np.nan_to_num(picture.values, nan=-np.inf), -np.inf)
    rows, columns = np.nonzero(level_db > level_db.max() - 3)
    return np.array([picture.x[columns].mean(), picture.y[rows].mean()]), len(rows)


def on_screen(pane, place):
    return pane.canvas.mapFromScene(pane.view.mapViewToScene(QPointF(*place)))


def type_in(tab, name, value):
    form = tab.forms.form_of(name)
    assert not form.isHidden()
    form.editors[name].show_value(value)
    form.editors[name].edited.emit()


def drag(tab, tool, *points):
    tab.commands[tool].trigger()
    for index, point in enumerate(points[1:], 2):
        tab.images.cbf.dragged.emit(*points[0], *point, index == len(points))


def test_a_file_opens_to_linked_maps_cuts_and_scores(open_scene, window, settle, qtbot):
    tab = open_scene()
    cbf, deconvolved = tab.images.cbf, tab.images.deconvolved
    (before_m, blurred), (after_m, sharp) = (
        brightest_near(p, target(tab)) for p in (cbf, deconvolved)
    )
    np.testing.assert_allclose([before_m, after_m], [target(tab)] * 2, atol=25)  # rows are 37 m
    assert sharp < blurred / 2
    assert cbf.scale is deconvolved.scale

    cbf.set_view(*(target(tab)[:, None] + [-200, 200]))
    np.testing.assert_allclose(deconvolved.view_range(), cbf.view_range(), atol=5)
    qtbot.waitUntil(lambda: deconvolved._detail.picture is not None, timeout=120_000)
    settle(window)
    close_up = deconvolved._detail.picture
    assert np.diff(close_up.x).max() < np.diff(deconvolved.picture.x).min() / 4
    row, column = np.unravel_index(np.nanargmax(close_up.values), close_up.values.shape)
    np.testing.assert_allclose([close_up.x[column], close_up.y[row]], target(tab), atol=45)
    qtbot.mouseClick(cbf.canvas.viewport(), Qt.MouseButton.LeftButton, pos=on_screen(cbf, after_m))
    range_m, bearing_deg, _ = tab.model.cbf.value.beams.frames[0].pose.to_polar(*target(tab))
    assert tab.model.cursor.value == (
        pytest.approx(bearing_deg, abs=0.5),
        pytest.approx(range_m, abs=37),
    )
    before, after = tab.cuts.table.rows
    beam_deg = np.degrees(0.886 / 16) / np.cos(np.radians(bearing_deg))
    assert before.cuts.bearing_width_deg == pytest.approx(beam_deg, rel=0.05)
    assert after.cuts.bearing_width_deg < beam_deg / 3
    assert after.nmse < before.nmse / 2
    cbf.move_cursor(*target(tab))
    assert f"{np.hypot(*target(tab)):.0f} m away" in tab.images.place.text()
    assert f"{bearing_deg:+.1f}°" in tab.images.place.text()

    tab.commands["Polar"].trigger()
    assert (cbf.x_axis.label, cbf.y_axis.label) == ("Bearing", "Half path")
    assert cbf.picture.at(bearing_deg, range_m) > np.nanmedian(cbf.picture.values) + 25


def test_cbf_comes_first_and_the_deconvolved_image_fills_in(window, open_scene, monkeypatch):
    monkeypatch.setattr("halocline_app.oawrs.pictures.making._LEAST_REDRAW_S", -1.0)
    model, seen = window.workspace.tab.model, []
    for value in (model.cbf, model.deconvolved):
        value.listen(lambda value=value: value.value and seen.append(value.value))
    open_scene(duration_s=6.0)
    seen = [picture for picture in seen if picture.source.paths]  # not the tab's opening scene
    known = [np.isfinite(picture.polar).mean() for picture in seen]
    assert [picture.name for picture in seen[:2]] == ["cbf", "unrolled"]
    assert 0 < known[1] < known[-1] == 1


def test_an_image_that_is_still_filling_in_is_not_exported(
    window, open_scene, monkeypatch, tmp_path
):
    monkeypatch.setattr("halocline_app.oawrs.pictures.making._LEAST_REDRAW_S", -1.0)
    tab, messages = window.workspace.tab, []

    def export_early():
        if (picture := tab.model.deconvolved.value) and not picture.complete:
            tab.export("Result as HDF5", tmp_path / "early.h5")
            messages.append(tab.banner.label.text())

    tab.model.deconvolved.listen(export_early)
    open_scene(duration_s=1.5)
    assert "not finished" in messages[0]
    assert not (tmp_path / "early.h5").exists()


def test_methods_are_overlaid_and_one_that_cannot_serve_says_why(open_scene, window, settle):
    tab = open_scene(duration_s=1.5)
    type_in(tab, "compare", ("unet", "richardson-lucy"))
    tab.commands["Truth"].trigger()
    settle(window)
    names = {"cbf", "unrolled", "truth", "unet", "richardson-lucy"}
    assert {row.picture.name for row in tab.cuts.table.rows} == names
    assert len(tab.cuts.bearing.traces) == len(tab.cuts.rows.traces) == 5
    assert "targets" in tab.images.deconvolved.layers

    tab.model.change(method="unet", taper="hann")
    settle(window)
    assert "rect taper" in tab.banner.label.text()
    assert tab.images.cbf.picture is not None
    assert tab.images.deconvolved.picture is None
    assert "unet" not in {row.picture.name for row in tab.cuts.table.rows}
    type_in(tab, "taper", "rect")
    settle(window)
    assert not tab.banner.errors
    assert tab.images.deconvolved.title.text() == "U-Net"


def test_the_papers_comparison_adds_the_whole_array_as_a_third_picture(open_scene, window, settle):
    tab = open_scene(scene="narrow-broadside", elements=96, duration_s=1.5)
    tab.model.compare_as_in_paper()
    settle(window)
    assert tab.images.cbf.title.text() == "CBF, 5 × 32 elements"
    assert tab.images.third.isVisible()
    widths_deg = {row.picture.name: row.cuts.bearing_width_deg for row in tab.cuts.table.rows}
    assert widths_deg["unrolled"] < 1.5
    assert widths_deg["whole-array"] < 1.7 < 3 < widths_deg["cbf"]


def test_the_papers_square_opens_framed_on_the_map(open_scene):
    tab = open_scene(scene="square", elements=8, duration_s=3.0)
    (west, east), (south, north) = tab.images.cbf.view_range()
    assert ((west + east) / 2, (south + north) / 2) == pytest.approx((-31_000, 28_000), abs=50)
    assert east - west < 20_000


def test_iterations_apply_to_a_compared_method_and_spare_the_network(open_scene, window, settle):
    tab = open_scene(duration_s=1.0)
    form = tab.forms.form_of("iterations")
    assert not form.editors["iterations"].isVisibleTo(form)
    tab.model.change_view(compare=("am-dcv",))
    assert form.editors["iterations"].isVisibleTo(form)
    settle(window)
    network, iterated = (picture.images for picture in tab.model.shown()[1:])
    type_in(tab, "iterations", 9)
    settle(window)
    assert tab.model.shown()[1].images is network
    assert not np.array_equal(tab.model.shown()[2].images, iterated)


def test_pings_play_in_turn_and_keep_a_target_in_place(open_scene, window, settle, qtbot):
    tab = open_scene(pings=3, turn_deg=15.0, duration_s=2.0)
    shown = []
    tab.model.cbf.listen(lambda: shown.append(tab.model.cbf.value.beams.frames[0].pose.axis_deg))
    tab.transport.speed.setCurrentIndex(tab.transport.speed.count() - 1)
    tab.transport.play_button.click()
    qtbot.waitUntil(lambda: not tab.transport.playing.value, timeout=120_000)
    settle(window)
    assert shown == [60, 75]
    np.testing.assert_allclose(
        brightest_near(tab.images.cbf, target(tab), 90)[0], target(tab), atol=25
    )
    tab.model.change(survey_cell_m=60, method="cbf")
    tab.commands["Survey"].trigger()
    settle(window)
    assert tab.images.survey.isVisible() and tab.images.survey.picture is not None
    assert tab.transport.slider.value() == 0
    assert len(tab.model.deconvolved.value.images) == 3


def test_measurements_are_right_undoable_and_exported(open_scene, window, settle, tmp_path):
    tab = open_scene()
    place = target(tab)
    drag(tab, "Ruler", (0, 0), (300, 400))
    drag(tab, "Box", place - 130, place + 130)
    drag(
        tab,
        "Lasso",
        *(place + 150 * np.array([np.sin(a), np.cos(a)]) for a in np.arange(0, 6.2, 0.4)),
    )
    settle(window)
    ruler, box, lasso = tab.shape_tools.table.rows
    assert (ruler.span.length_m, ruler.span.compass_deg) == pytest.approx((500, 36.87), abs=0.01)
    true_db = 10 * np.log10(tab.recording.truth["target_mean_square"][1])
    for region in (box, lasso):
        assert region.cbf.integrated_db == pytest.approx(true_db, abs=0.6)
        assert region.deconvolved.integrated_db == pytest.approx(true_db, abs=1.5)

    table = tab.shape_tools.table
    table.model().setData(table.model().index(0, 0), "=1+1")
    settle(window)
    table.selectRow(2)
    tab.shape_tools.delete_selected()
    tab.export("Measurements as CSV", tmp_path / "measured.csv")
    settle(window)
    with (tmp_path / "measured.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=1+1", "Region 1"]
    assert float(rows[1]["cbf_integrated_db"]) == pytest.approx(box.cbf.integrated_db)
    assert '"looks": 10' in rows[1]["settings"]
    tab.undo_stack.undo()
    shapes, saved = tab.model.shapes.value, tab.marks()
    assert len(shapes) == 3
    tab.model.shapes.set(())
    tab.restore_marks(saved)
    assert tab.model.shapes.value == shapes


def test_exports_hold_what_is_on_screen_and_match_the_command(open_scene, window, settle, tmp_path):
    tab = open_scene(duration_s=1.5)
    type_in(tab, "side", "right")
    tab.export("Result as HDF5", tmp_path / "early.h5")
    assert "not finished" in tab.banner.label.text()
    settle(window)
    tab.export("Result as HDF5", tmp_path / "window.h5")
    tab.export("Result as GeoTIFF", tmp_path / "window.tif")
    settle(window)
    assert not main(
        ["image", str(tmp_path / "scene.h5"), "-o", str(tmp_path / "cli.h5"), "--side", "right"]
    )
    shown = tab.images.deconvolved.picture.values
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "window.tif")[1, ::-1], shown)
    for name in ("window.h5", "cli.h5"):
        with h5py.File(tmp_path / name) as file:
            np.testing.assert_allclose(file["map/deconvolved"], shown, atol=1e-3)
    assert not (tmp_path / "early.h5").exists()


def test_the_set_up_can_be_corrected_and_a_bad_edit_keeps_the_pictures(open_scene, window, settle):
    tab = open_scene(duration_s=1.5, dead_channels=1)
    tab.model.change(method="cbf")
    before = tab.model.cbf.value.beams
    assert len(before.dead_channels) == 1
    type_in(tab, "sound_speed_mps", 1450.0)
    settle(window)
    np.testing.assert_allclose(tab.model.cbf.value.beams.rows, before.rows * 1450 / 1500)
    type_in(tab, "channel_map", "0-40")
    settle(window)
    assert "channels are 0 to 31" in tab.banner.label.text()
    assert tab.images.cbf.picture is not None
    assert tab.model.beam_job.state.value.stale

    tab = open_scene("other.h5", duration_s=1.5, elements=16)
    assert not tab.banner.errors
    assert (tab.model.recipe.channels.channel_map, tab.model.setup.value.sound_speed_mps) == (
        "",
        1500,
    )


def test_a_passive_beam_goes_to_the_lofargram(open_scene, window, settle):
    tab = open_scene(scene="ships", elements=16, duration_s=4.0)
    assert tab.images.cbf.y_axis.label == "Time"
    assert not tab.commands["Map"].isVisible()
    bearing_deg, time_s = tab.model.cursor.value
    truth = tab.recording.truth
    true_deg = np.interp(time_s, truth["track_time_s"], truth["track_bearing_deg"][0])
    assert bearing_deg == pytest.approx(true_deg, abs=1)
    before, after = tab.cuts.table.rows
    assert after.nmse < 0.8 * before.nmse
    tab.listen_button.click()
    settle(window)
    sound = window.workspace.tab.recording
    assert isinstance(sound, SoundRecording)
    assert sound.duration_s == 4
    assert f"beam {bearing_deg:+.1f}°" in sound.name


def test_training_starts_from_the_open_array_and_its_weights_are_used(
    open_dialog, open_scene, window, settle
):
    from halocline.learning.cards import weights_path

    tab = open_scene(duration_s=1.0, elements=24)
    dialog = open_dialog(tab, "Train")
    assert dialog.settings.value.elements == 24
    dialog.weights = weights_path("unrolled", None)
    dialog.use_button.setEnabled(True)
    dialog.use_button.click()
    settle(window)
    assert tab.model.deconvolved.value.recipe.method.weights == str(dialog.weights)


def test_the_sweep_plots_the_papers_three_figures(open_dialog, window, settle):
    dialog = open_dialog(window.workspace.tab, "Sweep")
    quick = {"methods": ("cbf",), "trials": 1, "against": "elements", "bearings_deg": (0,)}
    dialog.settings.set(dialog.settings.value.updated(quick))
    dialog.start_button.click()
    settle(window)
    (widths,) = dialog.charts[2].curves
    np.testing.assert_allclose(widths.y, np.degrees(0.886 * 2 / np.array(widths.x)), rtol=0.05)
