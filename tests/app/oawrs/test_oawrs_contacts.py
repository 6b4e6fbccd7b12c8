"""Contacts, stored results, tows and full circles, as the window shows them."""

import csv
import json
from datetime import UTC, datetime

import av
import numpy as np
import pytest

from halocline import oawrs
from halocline.io import ArrayRecording, open_recording, write_recording
from halocline.oawrs.maps.earth import position_text, to_earth
from halocline_app.cli.main import main

START = datetime(2024, 5, 17, 9, 30, tzinfo=UTC)


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def noise_from(azimuth_deg, positions_m, axes_deg, line_hz=None):
    """A second of broadband sound at 1 kHz for each heading, from one true bearing."""
    rng, hertz, seconds = np.random.default_rng(0), np.fft.rfftfreq(1000, 1e-3)[:, None], []
    for axis_deg in axes_deg:
        turn = np.radians(axis_deg - azimuth_deg)
        ahead_m = positions_m @ [np.cos(turn), np.sin(turn)]
        sound = rng.normal(size=1000) + (line_hz is not None) * np.sin(
            2 * np.pi * (line_hz or 0) * np.arange(1000) / 1000
        )
        spectrum = np.fft.rfft(sound)[:, None] * np.exp(2j * np.pi * hertz * ahead_m / 1500)
        seconds.append(np.fft.irfft(spectrum, axis=0) + rng.normal(size=(1000, len(ahead_m))))
    values = {"sample_rate_hz": 1000, "sound_speed_mps": 1500, "axis_deg": axes_deg[0]}
    return ArrayRecording.from_samples(
        np.concatenate(seconds) / 100, element_position_m=positions_m, start_time=START, **values
    )


def test_a_click_chooses_the_contact_and_gives_its_place(open_scene, window, settle, tmp_path):
    tab = open_scene(duration_s=2.0, pings=2)
    tab.model.change(method="cbf")
    settle(window)
    truth = tab.recording.truth
    east_m, north_m = truth["target_east_m"][1], truth["target_north_m"][1]
    tab.images.cbf.clicked.emit(east_m + 20, north_m - 20)
    (chosen,) = tab.contacts.table.selected_rows()
    assert np.hypot(chosen.east_m - east_m, chosen.north_m - north_m) < 3.75  # a range cell
    assert (
        position_text(*to_earth((17, 110), chosen.east_m, chosen.north_m))
        in tab.images.place.text()
    )
    assert all("contacts" in pane.layers for pane in tab.images.panes[:2])

    tab.commands["Box"].trigger()
    tab.images.cbf.dragged.emit(0, 0, 300, 200, True)
    settle(window)
    tab.export("Measurements as GeoJSON", tmp_path / "regions.geojson")
    tab.export("All pings as CSV", tmp_path / "all.pings.csv")
    tab.export("All pings as Film", tmp_path / "all.mp4")
    settle(window)
    (region,) = json.loads((tmp_path / "regions.geojson").read_text())["features"]
    assert region["properties"]["area_m2"] == pytest.approx(60_000)
    assert region["geometry"]["coordinates"][0][2] == pytest.approx(
        to_earth((17, 110), 300, 200)[::-1]
    )
    near = [
        row["ping"]
        for row in read_csv(tmp_path / "all.pings.csv")
        if np.hypot(float(row["east_m"]) - east_m, float(row["north_m"]) - north_m) < 3.75
    ]
    assert near == ["1", "2"]
    with av.open(str(tmp_path / "all.mp4")) as film:
        assert len(list(film.decode(video=0))) == 2


def test_a_stored_result_is_shown_as_it_is_until_a_control_moves(
    window, settle, tmp_path, monkeypatch
):
    scene = {"scene": "points", "elements": 16, "duration_s": 1.5, "pulse_s": 0.25, "snr_db": 30}
    write_recording(tmp_path / "ping.h5", oawrs.simulate(oawrs.SceneSettings(**scene)))
    options = {"method": "richardson-lucy", "iterations": 3, "pixel_m": 30, "looks": 6}
    stored = oawrs.image(open_recording(tmp_path / "ping.h5"), **options)
    stored.save(tmp_path / "result.h5")
    monkeypatch.setattr("halocline_app.oawrs.pictures.making.sharpening.sharpen", None)
    window.documents.open_paths([tmp_path / "result.h5"])
    settle(window)
    tab = window.workspace.tab
    np.testing.assert_array_equal(
        tab.images.deconvolved.picture.values, stored.map.images["deconvolved"]
    )
    assert tab.result().contacts == stored.contacts == tuple(tab.contacts.table.rows) != ()
    assert not tab.model.cbf.value.beams.frames[0].echoes
    monkeypatch.undo()
    tab.model.change(iterations=4)
    settle(window)
    assert tab.model.cbf.value.beams.frames[0].echoes
    assert tab.result().recipe.method.iterations == 4


def test_a_region_is_kept_with_its_recording_and_exported(open_scene, window, settle, tmp_path):
    tab = open_scene(duration_s=1.0, elements=8)
    tab.commands["Box"].trigger()
    tab.images.cbf.dragged.emit(0, 0, 300, 200, True)
    tab.model.setup.set(tab.model.setup.value.updated({"sound_speed_mps": 1450}))
    settle(window)
    (shape,), (reading,) = tab.model.shapes.value, tab.model.readings.value
    open_scene("other.h5", duration_s=1.0, elements=8, seed=1)
    assert (tab.model.shapes.value, tab.model.setup.value.sound_speed_mps) == ((), 1500)
    window.documents.open_paths([tmp_path / "scene.h5"])
    settle(window)
    assert (tab.model.shapes.value, tab.model.setup.value.sound_speed_mps) == ((shape,), 1450)
    window.documents.save_as(tmp_path / "work.halocline")
    settle(window)
    assert not main(["export", str(tmp_path / "work.halocline"), "-o", str(tmp_path / "all.csv")])
    (row,) = read_csv(tmp_path / "all.csv")
    assert (row["id"], row["kind"]) == (shape.id, "region")
    assert float(row["cbf_mean_db"]) == pytest.approx(reading.cbf.mean_db)


def test_a_ship_is_steady_through_a_turn_and_its_lines_come_back(window, settle, tmp_path):
    axes_deg = 20 + 40 / (1 + np.exp(-(np.arange(40) - 20) / 4))
    line_m = np.column_stack([np.arange(24) * 1.5, np.zeros(24)])
    write_recording(tmp_path / "tow.h5", noise_from(130, line_m, axes_deg, line_hz=73))
    rows = "".join(f"{s + 0.5},60,5,{axis_deg}\n" for s, axis_deg in enumerate(axes_deg))
    (tmp_path / "log.csv").write_text("time_s,lat,lon,heading\n" + rows)
    window.documents.open_paths([tmp_path / "tow.h5"])
    settle(window)
    tab = window.workspace.tab
    tab.model.change(navigation=str(tmp_path / "log.csv"), method="cbf", time_step_s=1)
    tab.commands["True"].trigger()
    settle(window)
    (contact,) = tab.contacts.table.rows
    assert contact.side == "right"
    np.testing.assert_allclose(contact.azimuths_deg, 130, atol=1.5)
    picture = tab.images.cbf.picture
    right = np.abs(picture.x - 130) < 60
    np.testing.assert_allclose(
        picture.x[right][picture.values[:, right].argmax(axis=1)], 130, atol=1.5
    )

    tab.contacts.table.selectRow(0)
    tab.listen_button.click()
    settle(window)
    sound = window.workspace.tab.recording
    assert (sound.start_time, "contact 1" in sound.name) == (START, True)
    assert np.std(sound.read(0, sound.length)) == pytest.approx(np.sqrt(1.5) / 100, rel=0.05)
    window.workspace.show_tab("oawrs")
    settle(window)
    assert tab.result().contacts[0].lines_hz == (pytest.approx(73, abs=0.3),)


def test_an_array_in_a_plane_shows_one_true_bearing_and_its_shape(
    window, settle, open_dialog, tmp_path
):
    plane_m = np.random.default_rng(3).uniform(-6, 6, (12, 2))
    write_recording(tmp_path / "plane.h5", noise_from(305, plane_m, [40.0] * 6))
    window.documents.open_paths([tmp_path / "plane.h5"])
    settle(window)
    tab = window.workspace.tab
    picture = tab.images.cbf.picture
    assert tab.images.cbf.x_axis.label == "True bearing"
    assert picture.x[picture.values.mean(axis=0).argmax()] == pytest.approx(305, abs=2)
    (contact,) = tab.contacts.table.rows
    assert np.median(contact.azimuths_deg) == pytest.approx(305, abs=2)
    (pattern,) = open_dialog(tab, "Array shape").pattern.traces
    assert pattern.x[np.argmax(pattern.y)] == pytest.approx(tab.model.cursor.value[0], abs=1)
