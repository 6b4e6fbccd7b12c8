"""Calibration and corrections belong to a recording."""

import json
import math

import numpy as np
import pytest
import scipy.io

import halocline
from halocline.io.origin import Origin
from halocline_app.cli.main import main
from halocline_app.oawrs.work import Shape
from halocline_app.project import load_project


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("arrays") / f"{name}.h5" for name in "ab"]
    for seed, path in enumerate(paths):
        small = ["--scene", "points", "--elements", 16, "--duration-s", 3, "--seed", seed]
        assert run("simulate", "oawrs", "-o", path, *small) == 0
    return paths


def test_calibrating_another_file_changes_no_accepted_level(
    analyst, tmp_path, write_noise, exported
):
    first, second = (write_noise(tmp_path / f"{name}.wav") for name in "ab")
    user = analyst().open(first).change("calibration", sensitivity_db=-170)
    user.box("a", level_dbfs=-30, decision="accepted").open(second)
    calibration = user.tab.settings["calibration"]
    assert not calibration.value.calibrated and "a.wav has sensitivity -170 dB" in user.told
    user.tab.banner.remedy.click()
    assert calibration.value.sensitivity_db == -170 and "a.wav has" not in user.told
    user.change("calibration", sensitivity_db=-150).box("b", level_dbfs=-30)
    rows = exported(project := user.save(tmp_path / "p.halocline"))
    assert [float(rows[label]["level_db"]) for label in "ab"] == [140, 120]
    assert analyst().open(project).open(first).tab.model.calibration.value.sensitivity_db == -170


def test_a_file_opened_alone_has_its_folders_calibration(analyst, tmp_path, write_noise):
    paths = [write_noise(tmp_path / "site" / f"{name}.wav") for name in "ab"]
    user = analyst().open(paths[0].parent).change("calibration", sensitivity_db=-170)
    assert user.open(paths[1]).tab.model.calibration.value.sensitivity_db == -170


def test_a_folders_new_calibration_reaches_all_but_files_that_have_their_own(
    analyst, tmp_path, write_noise, exported
):
    paths = [write_noise(tmp_path / "site" / f"{name}.wav") for name in "ab"]
    user = analyst().open(paths[0].parent).change("calibration", sensitivity_db=-170)
    user.open(paths[0]).box("a", level_dbfs=-30)
    user.open(paths[1]).change("calibration", sensitivity_db=-150).box("b", level_dbfs=-30)
    assert "made on b.wav" in user.open(paths[0].parent).told
    rows = exported(user.change("calibration", sensitivity_db=-180).save(tmp_path / "p.halocline"))
    assert [float(rows[label]["level_db"]) for label in "ab"] == [150, 120]
    assert user.open(paths[0]).tab.model.calibration.value.sensitivity_db == -180


def test_regions_and_corrections_return_with_their_array_and_reach_the_command(
    analyst, arrays, tmp_path, exported
):
    user = analyst()
    user.documents.open(Origin(paths=(arrays[0],)), {"method": "cbf"})
    user.wait().change("array_setup", sound_speed_mps=1450, axis_deg=10)
    region = Shape(name="Shoal", points=((0, 900), (900, 900), (900, 1800)), on_map=True)
    user.tab.commit("Draw", user.tab.model.shapes, (region,))
    user.wait().open(arrays[1], search=True)
    setup = user.tab.settings["array_setup"]
    assert (user.tab.model.shapes.value, setup.value.sound_speed_mps) == ((), 1500)
    assert "kept" in user.window.statusBar().currentMessage()
    project = user.save(tmp_path / "p.halocline")
    user.open(arrays[0], search=True)
    assert (user.tab.model.shapes.value, setup.value.sound_speed_mps) == ((region,), 1450)
    assert exported(project)["Shoal"]["kind"] == "region"

    assert run("image", arrays[0], "-o", tmp_path / "out.h5", "--settings", project) == 0
    shown = user.tab.model.cbf.value.beams
    np.testing.assert_allclose(halocline.load(tmp_path / "out.h5").beams.rows, shown.rows)
    # The second array has no work of its own, so the tab's corrections are carried on to it.
    assert run("image", arrays[1], "-o", tmp_path / "out.h5", "--settings", user.save()) == 0
    assert halocline.load(tmp_path / "out.h5").header()["settings"]["axis_deg"] == 10


def test_the_command_reads_a_projects_recording_as_the_window_did(analyst, tmp_path, write_tone):
    path = write_tone(tmp_path / "a.wav", 50)
    project = analyst().open(path, sample_rate_hz=2000).save(tmp_path / "p.halocline")
    assert run("lines", path, "-o", tmp_path / "a.json", "--settings", project) == 0
    track = json.loads((tmp_path / "a.json").read_text())["tracks"][0]
    assert track["frequency_hz"] == pytest.approx(100, abs=0.5)


def test_a_level_calibrated_on_counts_in_format_1_stays_the_same(tmp_path, request, exported):
    counts = np.random.default_rng(0).normal(0, 900, (32_000, 1)).astype(np.int16)
    scipy.io.savemat(tmp_path / "a.mat", {"samples": counts, "sample_rate_hz": 1000.0})
    text = (request.path.parent / "samples" / "format-1.halocline").read_text()
    stored = json.loads(text.replace("a.wav", "a.mat"))
    stored["tabs"]["lofar"]["settings"]["Calibration"]["sensitivity_db"] = -80
    (project := tmp_path / "p.halocline").write_text(json.dumps(stored))
    before_db = stored["work"][1]["content"]["annotations"][0]["level_dbfs"] + 80
    assert float(exported(project)["'=pump"]["level_db"]) == pytest.approx(before_db)
    (work,) = (work for work in load_project(project).work if work.tab == "lofar")
    assert work.settings["calibration"]["gain_db"] == pytest.approx(-20 * math.log10(32768))
