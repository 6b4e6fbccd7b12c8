import csv
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

import halocline
from halocline import io, lofar
from halocline.lofar.deployment import stored_search
from halocline.lofar.deployment.store import stores_in
from halocline.lofar.levels.minutes import Welch
from halocline_app.lofar.deployment import search_model

RATE_HZ, FILE_S, LOUD_HOUR = 200, 120, 4


def write_hour(folder, hour, day=1):
    samples = np.random.default_rng(hour).normal(0, 0.01, FILE_S * RATE_HZ)
    if hour == LOUD_HOUR:
        time_s = np.arange(len(samples)) / RATE_HZ
        samples += sum(0.03 * np.sin(2 * np.pi * hz * time_s) for hz in (20, 40, 60))
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / f"site_202403{day:02}_{hour:02}0000.wav", samples, RATE_HZ)


def change(value, **changes):
    value.set(replace(value.value, **changes))


def turn_wheel(pane, steps):
    pane.grab()  # pyqtgraph finds the point under the wheel by its last painting
    point, surface = pane.view.sceneBoundingRect().center(), pane.canvas.viewport()
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    turned = QPoint(), QPoint(0, 120 * steps)
    where = point, QPointF(surface.mapToGlobal(point))
    QApplication.sendEvent(surface, QWheelEvent(*where, *turned, *keys, False))


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(search_model, "_UNASKED_SOUND_S", 300)
    for hour in range(8):
        write_hour(tmp_path / "site", hour)
    return tmp_path / "site"


@pytest.fixture
def opened(window, settle):
    def open_path(path):
        window.documents.open_paths([path])
        settle(window)
        assert not window.workspace.tab.banner.errors
        return window.workspace.tab

    return open_path


@pytest.fixture
def searches(monkeypatch):
    calls, detect = [], stored_search.detect_recording

    def counted(*given, **named):
        calls.append(1)
        return detect(*given, **named)

    monkeypatch.setattr(stored_search, "detect_recording", counted)
    return calls


@pytest.fixture
def minutes(monkeypatch):
    measured, spectra = [], Welch.spectra

    def counted(welch, spans):
        measured.extend(start for start, stop in spans if stop - start == 60 * RATE_HZ)
        return spectra(welch, spans)

    monkeypatch.setattr(Welch, "spectra", counted)
    return measured


def test_a_deployment_opens_on_its_levels_with_gaps_closed_or_shown(folder, opened, window, settle):
    deployment = opened(folder).deployment
    pane = deployment.pages.long_view.pane
    assert pane.isVisible()
    assert np.isfinite(pane.picture.values).all()
    loud_s = pane.picture.y[pane.picture.values[:, 40] > -45]
    assert (loud_s[0], loud_s[-1]) == pytest.approx((480, 600), abs=3)
    assert "2024-03-01 04:01:00   40 Hz   -3" in pane.describe_point(np.log10(40), 540)

    change(deployment.long.look, gaps="shown", frequency_axis="linear")
    settle(window)
    heard_s = pane.picture.y[np.isfinite(pane.picture.values[:, 40])]
    assert set(heard_s // 3600) >= set(range(8))
    assert ((heard_s + 40) % 3600).max() < FILE_S + 80  # a column is 36 s wide
    assert pane.view_range()[0] == pytest.approx((0, 100))


def test_zooming_hands_over_to_the_lofargram_and_back(folder, opened, window, settle, searches):
    tab = opened(folder)
    pages = tab.deployment.pages
    assert not searches and not tab.commands["Draw"].isEnabled()
    pages.long_view.show_places((440, 640))
    turn_wheel(pages.long_view.pane, 1)
    assert pages.long_shown
    turn_wheel(pages.long_view.pane, 1)
    assert not pages.long_shown
    start_s, end_s = pages.long_view.places_s
    late_s = LOUD_HOUR * (3600 - FILE_S)
    assert tab.display.main.in_view.span_s == pytest.approx((start_s + late_s, end_s + late_s))
    settle(window)
    assert tab.model.recorded.shows(tab.display.main.in_view)
    found = tab.model.searcher.findings.value.detection.tracks
    assert sorted(round(track.frequency_hz) for track in found) == [20, 40, 60]
    assert len(searches) == 1 and tab.commands["Draw"].isEnabled()

    turn_wheel(tab.display.main, -2)
    assert pages.long_shown
    assert np.mean(pages.long_view.places_s) == pytest.approx(540, abs=1)


def test_reopening_computes_only_what_is_new(folder, opened, window, settle, searches, minutes):
    tab = opened(folder)
    tab.deployment.long.selection.set((3 * 3600, 4.5 * 3600))
    tab.commands["Search selection"].trigger()
    settle(window)
    assert np.flatnonzero(tab.deployment.searching.outline.value.searched).tolist() == [3, 4]

    minutes.clear()
    write_hour(folder, 0, day=9)
    tab = opened(folder)
    assert len(minutes) == 2
    assert tab.deployment.searching.outline.value.searched.sum() == len(searches) == 2


def test_a_click_on_an_hour_goes_to_its_contact(folder, opened, window, settle, tmp_path):
    tab = opened(folder)
    tab.deployment.searching.search((3 * 3600, 4.5 * 3600))
    settle(window)
    tab.export("Contacts by hour", tmp_path / "hours.csv")
    tab.deployment.pages.long_view.calendar.clicked.emit(0.5, LOUD_HOUR + 0.5)
    settle(window)
    counts = [row["contacts"] for row in table(tmp_path / "hours.csv")]
    assert counts == ["", "", "", "0", "1", "", "", ""]
    assert tab.display.main.isVisible()
    assert tab.display.main.in_view.span_s == pytest.approx((14_400, 14_520))
    assert len(tab.model.searcher.current.report.contacts) == 1
    for _ in range(2):
        tab.commands["Later"].trigger()
    assert tab.display.main.in_view.span_s == pytest.approx((18_000, 18_120))


def test_two_minutes_weeks_apart_are_searched(tmp_path, opened):
    for day in (1, 21):
        write_hour(tmp_path / "two", LOUD_HOUR, day)
    tracks = opened(tmp_path / "two").model.searcher.findings.value.detection.tracks
    assert sorted(track.start_s // 86_400 for track in tracks) == [0, 0, 0, 20, 20, 20]


def test_the_plotted_series_are_exported(folder, opened, window, settle, tmp_path):
    tab = opened(folder)
    change(tab.model.calibration, sensitivity_db=-170)
    change(tab.deployment.long.settings, broadband_hz=(35, 45))
    settle(window)
    titles = ("Long-term average and band level", "Percentile spectra in view", "Average spectrum")
    for number, title in enumerate(titles):
        tab.export(title, tmp_path / f"{number}.csv")
    tab.deployment.long.selection.set((4 * 3600, 5 * 3600))
    tab.export("Levels as netCDF", tmp_path / "part.nc")
    settle(window)
    columns, percentiles, spectrum = (table(tmp_path / f"{number}.csv") for number in range(3))
    tone_db, noise_db = 170 + 10 * np.log10(0.03**2 / 2), 170 - 40 - 20
    loud = [float(row["broadband_db"]) for row in columns if "T04:01" in row["start_utc"]]
    assert np.mean(loud) == pytest.approx(tone_db, abs=0.3)
    assert float(percentiles[30]["percentile_50_db"]) == pytest.approx(noise_db, abs=0.5)
    assert np.mean([float(row["psd_db"]) for row in spectrum]) == pytest.approx(noise_db, abs=0.3)
    assert halocline.load(tmp_path / "part.nc").broadband_db == pytest.approx(
        [tone_db] * 2, abs=0.2
    )


def test_stored_levels_are_shown_as_they_were_saved(folder, opened, tmp_path):
    calibration = lofar.Calibration(sensitivity_db=-170)
    levels = lofar.band_levels(io.open_recording(folder), calibration=calibration)
    levels.table.steps[:, 7] += 5000  # which no new pass would give
    levels.save(tmp_path / "levels.nc")
    deployment = opened(tmp_path / "levels.nc").deployment
    assert deployment.pages.long_view.pane.unit == "dB re 1 µPa²/Hz"
    assert deployment.long.spectra.value.distribution.mean_db[7] == pytest.approx(160, abs=0.5)


def test_the_store_can_be_moved_and_cleared(folder, opened, window, settle, open_dialog, tmp_path):
    tab = opened(folder)
    before, dialog = tab.deployment.store.value, open_dialog(tab, "Store")
    assert dialog.listing.item(0).text().startswith("site ")
    size = stores_in(before)[0].stat().st_size
    dialog.move_to(after := tmp_path / "elsewhere")
    settle(window)
    assert (stores_in(before), tab.deployment.store.value) == ([], after)
    assert stores_in(after)[0].stat().st_size == size
    dialog.clear(stores_in(after))
    settle(window)
    assert dialog.listing.count() == 0
    assert {path.suffix for path in folder.iterdir()} == {".wav"}


def test_a_project_reopens_on_the_same_view_without_searching(
    folder, opened, window, new_window, settle, searches, tmp_path
):
    deployment = opened(folder).deployment
    change(deployment.long.look, statistic="peak")
    deployment.pages.long_view.show_places((130, 700))
    deployment.pages.go_to(LOUD_HOUR * 3600 + 60)
    settle(window)
    window.documents.save_as(tmp_path / "work.halocline")
    settle(window)

    (again := new_window()).documents.open_project(tmp_path / "work.halocline")
    settle(again)
    tab = again.workspace.tab
    assert tab.display.isVisible()
    assert tab.display.main.in_view.span_s == pytest.approx((14_400, 14_520))
    assert (len(tab.model.searcher.current.report.tracks), len(searches)) == (3, 1)
    tab.commands["Long view"].trigger()
    tab.export("Contacts and lines as JSON", tmp_path / "all.json")
    settle(again)
    assert tab.deployment.pages.long_view.places_s == pytest.approx((130, 700))
    assert tab.deployment.long.whole.value.statistic == "peak"
    assert len(halocline.load(tmp_path / "all.json").contacts) == 1


def test_a_short_recording_has_a_long_view_on_demand(write_tone, opened, window, settle, tmp_path):
    tab = opened(write_tone(tmp_path / "tone.wav"))
    assert tab.deployment.pages.long_view is None
    tab.commands["Long view"].trigger()
    settle(window)
    assert tab.deployment.long.spectra.value.distribution.mean_db.argmax() == 50
    assert not stores_in(tab.deployment.store.value)
    tab.commands["Long view"].trigger()
    assert tab.display.isVisible()
