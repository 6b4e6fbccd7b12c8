"""Two windows, damaged projects and recovery."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from halocline.io import SoundRecording
from halocline_app.cli.main import main
from halocline_app.project import load_project

Button = QMessageBox.StandardButton


@pytest.fixture
def project(analyst, tmp_path, write_noise):
    user = analyst().open(write_noise(tmp_path / "a.wav"))
    return user.box("one", 1).box("two", 4).box("three", 7).save(tmp_path / "p.halocline")


def edit(project, change):
    stored = json.loads(project.read_text())
    change(stored)
    project.write_text(json.dumps(stored))


def test_two_windows_on_one_project_keep_the_work_of_both(analyst, project, exported):
    first, second = analyst().open(project), analyst().open(project)
    for user, name in ((first, "first"), (second, "second")):
        one, two, three = user.annotations
        user.tab.model.editor.label([user.tab.model.listing.by_id[one.id]], f"one by {name}")
        user.tab.model.notebook.edit("Delete", (), [two if user is first else three])
        user.box(name, 12 if user is first else 15)
    first.change("calibration", gain_db=6).change("detection", false_alarm=0.002).save()
    second.save()
    expected = ["first", "one by first", "one by second", "second"]
    assert second.labels == sorted(exported(project)) == expected
    assert second.tab.model.calibration.value.gain_db == 6
    assert second.tab.settings["detection"].value.false_alarm == 0.002
    assert "Another window" in second.told and not second.documents.unsaved
    first.save()
    assert first.labels == sorted(exported(project)) == expected


def test_an_old_copy_put_over_the_open_project_deletes_nothing(analyst, project, exported):
    old, user = project.read_bytes(), analyst().open(project)
    user.box("four", 12).save()
    project.write_bytes(old)
    assert sorted(exported(user.box("five", 15).save())) == ["five", "four", "one", "three", "two"]


def test_a_calibration_that_both_windows_changed_is_asked_about(
    analyst, project, answer, write_noise
):
    other = write_noise(project.with_name("b.wav"))
    first, second = (analyst().open(project).open(other) for _ in range(2))
    first.change("calibration", gain_db=6).save()
    asked = answer(Button.No)
    assert not second.change("calibration", gain_db=12).documents.save()
    assert "gain_db of b.wav" in asked[0]
    assert load_project(project).work[1].settings == {"calibration": {"gain_db": 6}}


def test_what_is_sound_in_a_damaged_project_is_kept_and_the_rest_is_named(analyst, project):
    def damage(stored):
        stored["marks"][0]["values"]["colour"] = "red"
        stored["marks"][1]["values"]["start_s"] = "1.5"
        stored["tabs"]["lofar"]["settings"]["lofargram"] |= {"bin_hz": "fine", "window": "hamming"}
        stored["tabs"]["lofar"]["panes"]["before"] = {"range": 7}

    edit(project, damage)
    user = analyst().open(project)
    assert user.labels == ["one", "three"]
    assert all(word in user.told for word in ("colour", "start_s", "'fine'", "zoom"))
    assert user.tab.settings["lofargram"].value.window == "hamming"
    user.box("four").save()
    assert '"1.5"' in project.read_text()
    assert analyst().open(project).labels == ["four", "one", "three"]


def test_any_one_damaged_value_gives_a_plain_message_or_a_project(project, capsys):
    whole = project.read_text()

    def places(value, path=()):
        inner = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in inner:
            yield (*path, key)
            if isinstance(item, dict | list) and key not in ("settings", "panes"):
                yield from places(item, (*path, key))

    for count, (*path, last) in enumerate(places(json.loads(whole))):
        holder = stored = json.loads(whole)
        for key in path:
            holder = holder[key]
        holder[last] = ["1.5", None, [[]], -7, {"a": 1}][count % 5]
        project.write_text(json.dumps(stored))
        assert main(["export", str(project), "-o", str(project.with_suffix(".json"))]) in (0, 2)


def test_recovered_changes_to_settings_belong_to_their_project_and_are_unsaved(
    analyst, project, answer, private_home, qtbot
):
    user = analyst().open(project).change("lofargram", window="hamming")
    qtbot.waitUntil(lambda: any(private_home.glob("recovery/[!.]*.halocline")), timeout=30_000)
    (copy,) = private_home.glob("recovery/[!.]*.halocline")
    copy.with_stem("abandoned").write_bytes(copy.read_bytes())
    answer(Button.Yes)
    (user := analyst()).documents.offer_recovery()
    assert user.wait().tab.settings["lofargram"].value.window == "hamming"
    assert user.documents.path == project and user.window.isWindowModified()
    assert load_project(user.save()).tabs["lofar"].settings["lofargram"]["window"] == "hamming"
    assert len(user.labels) == 3


def test_a_beam_sent_to_the_lofargram_reopens_with_its_name_and_time(analyst, tmp_path):
    user, began = analyst(), datetime(2024, 5, 1, 12, tzinfo=UTC)
    samples = np.random.default_rng(0).normal(size=5000)
    beam = SoundRecording.from_samples(samples, 500, name="tow.h5, beam +20.0°", start_time=began)
    user.workspace.current = "lofar"
    user.tab.handed_over.emit(beam)
    project = user.wait().box("ship", 2).save(tmp_path / "p.halocline")
    user = analyst().open(project)
    assert (user.tab.recording.name, user.tab.recording.start_time) == (beam.name, began)
    assert "beam +20.0°" in user.workspace.source.name and user.labels == ["ship"]


def test_an_export_replaces_neither_the_project_nor_another_tabs_file(analyst, project, tmp_path):
    user = analyst().open(project)
    user.workspace.current = "optics"
    for path in (project, tmp_path / "a.wav"):
        original = path.read_bytes()
        user.tab.export("Picture", path)
        assert "never overwritten" in user.wait().told and path.read_bytes() == original


def test_a_project_is_not_saved_over_a_recording(analyst, project, tmp_path, write_noise):
    original = (other := write_noise(tmp_path / "other.wav")).read_bytes()
    assert not analyst().open(project).documents.save_as(other)
    assert other.read_bytes() == original


def test_a_sound_exported_into_a_deployment_leaves_it_as_it_was(analyst, tmp_path, write_noise):
    paths = [write_noise(tmp_path / "site" / f"r_20240101_0100{s}.wav") for s in ("00", "20")]
    user = analyst().open(site := tmp_path / "site")
    (title,) = (export.title for export in user.tab.exports if ".wav" in export.file_filter)
    for _ in range(2):  # an earlier export may be replaced
        user.tab.export(title, site / "r_20240101_010000 clip.wav")
        assert user.wait().tab.banner.errors == []
    assert user.open(site).window.banner.errors == []
    assert (len(list(site.iterdir())), user.tab.recording.paths) == (3, tuple(paths))
