"""Files are added, removed, moved and replaced round a project."""

import random
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from halocline.io.identity import file_identity
from halocline.io.origin import Origin
from halocline.lofar import Annotation
from halocline_app.lofar.work import Marker
from halocline_app.project import Project, load_project, save_project
from halocline_app.project.shelf import Shelf


@pytest.fixture
def site(tmp_path, write_noise):
    for clock in ("010000", "010020", "010040"):
        write_noise(tmp_path / "site" / f"r_20240101_{clock}.wav")
    return tmp_path / "site"


def utc_of_marks(user):
    start = user.tab.recording.start_time
    return {a.label: f"{start + timedelta(seconds=a.start_s):%H:%M:%S}" for a in user.annotations}


def test_a_box_keeps_its_time_when_an_earlier_file_comes_or_the_first_goes(
    analyst, site, write_noise, exported
):
    project = analyst().open(site).box("first", 10).box("second", 30).save(site / "p.halocline")
    earlier = write_noise(site / "r_20240101_005940.wav")
    assert utc_of_marks(analyst().open(project)) == {"first": "01:00:10", "second": "01:00:30"}

    earlier.unlink()
    (site / "r_20240101_010000.wav").unlink()
    user = analyst().open(project)
    assert utc_of_marks(user) == {"second": "01:00:30"}
    assert "Not found: r_20240101_010000.wav" in user.told
    (recording,) = user.window.menus.show_work().table.rows
    assert [line.state for line in recording.marks] == ["missing", "found"]
    rows = exported(user.box("third", 1).save())
    assert (rows["first"]["file_state"], rows["second"]["file_state"]) == ("missing", "found")
    assert "01:00:10" in rows["first"]["start_utc"]


def test_a_file_has_the_same_marks_alone_and_in_its_folder(analyst, site):
    user = analyst().open(site).box("in folder", 30).open(site / "r_20240101_010020.wav")
    assert [(a.label, a.start_s) for a in user.annotations] == [("in folder", 10)]
    user.tab.model.editor.label(user.tab.model.listing.rows.value, "renamed")
    user.box("alone", 3).open(site)
    assert utc_of_marks(user) == {"renamed": "01:00:30", "alone": "01:00:23"}


def test_work_on_a_moved_recording_is_joined_with_the_earlier_work(analyst, tmp_path, write_noise):
    path = write_noise(tmp_path / "old" / "a.wav")
    project = analyst().open(path).box("earlier").save(tmp_path / "p.halocline")
    moved = path.rename(tmp_path / "renamed.wav")
    user = analyst().open(project)
    assert "Not found: a.wav" in user.told
    user.open(moved).box("later", 3)
    user.workspace.relink(path, moved)
    assert user.labels == ["earlier", "later"] and "Not found" not in user.told
    assert [len(work.marks) for work in load_project(user.save()).work] == [2]


def test_relinking_to_a_changed_file_asks_and_then_merges(
    analyst, tmp_path, write_noise, pick, answer
):
    user = analyst().open(path := write_noise(tmp_path / "a.wav")).box("earlier")
    user.open(other := write_noise(tmp_path / "edited.wav")).box("later", 3)
    path.unlink()
    pick(other)
    asked = answer(QMessageBox.StandardButton.No)
    user.documents.ask_to_relink()
    assert "is not the file" in asked[0] and user.labels == ["later"]
    answer(QMessageBox.StandardButton.Yes)
    user.documents.ask_to_relink()
    assert user.wait().labels == ["earlier", "later"]
    assert [len(work.marks) for work in user.workspace.snapshot().work] == [2]


def test_marks_are_not_laid_on_another_recording_of_the_same_name(
    analyst, tmp_path, write_noise, exported
):
    user = analyst().open(path := write_noise(tmp_path / "a.wav", 1)).box("old")
    project = user.change("calibration", sensitivity_db=-170).save(tmp_path / "p.halocline")
    write_noise(path, 2)
    user = analyst().open(project)
    assert user.labels == [] and "a.wav is not the file" in user.told
    assert not user.tab.settings["calibration"].value.calibrated
    assert "The earlier a.wav has sensitivity -170 dB" in user.told
    rows = exported(user.box("new").save())
    assert (rows["old"]["file_state"], rows["new"]["file_state"]) == ("replaced", "found")
    write_noise(path, 1)
    assert analyst().open(project).labels == ["old"]


def test_marks_stay_on_their_samples_when_the_rate_is_overridden(analyst, tmp_path, write_noise):
    path = write_noise(tmp_path / "a.wav")
    user = analyst().open(path).box("box", 10).open(path, sample_rate_hz=1000)
    assert [(a.start_s, a.low_hz) for a in user.annotations] == [(5, 80)]
    assert "sample_rate_hz" in user.told


def test_a_renamed_project_folder_keeps_its_own_recording_and_curve(analyst, tmp_path, write_noise):
    def fill(folder, seed):
        write_noise(folder / "a.wav", seed)
        (folder / "curve.csv").write_text("Frequency (Hz),Sensitivity (dB)\n1,-170\n500,-171\n")

    fill(folder := tmp_path / "survey", 1)
    user = analyst().open(folder / "a.wav").box("mine")
    user.change("calibration", calibration_curve=str(folder / "curve.csv"))
    user.save(folder / "p.halocline")
    archive = folder.rename(tmp_path / "archive")
    fill(folder, 2)
    user = analyst().open(archive / "p.halocline")
    assert (user.tab.recording.paths, user.labels) == ((archive / "a.wav",), ["mine"])
    assert user.tab.settings["calibration"].value.calibration_curve == str(archive / "curve.csv")
    assert not user.documents.unsaved


class Meddler:
    """Annotates through the project's own parts, without a window, and then moves files about."""

    def __init__(self, root, seed, write_noise):
        self.chance, self.write_noise = random.Random(seed), write_noise
        self.root, self.made = root / "survey 0", 0
        self.sounds = {}  # of each mark: its file's identity, and its samples
        for _ in range(3):
            self.add()
        save_project(Project(), self.root / "p.halocline")

    def fresh(self):
        self.made += 1
        return self.made

    def new_path(self):
        folder = self.root / self.chance.choice(["east", "west"])
        folder.mkdir(parents=True, exist_ok=True)
        minutes = 100 * self.chance.randrange(10) + self.fresh()
        when = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes % 1000)
        return folder / f"r_{when:%Y%m%d_%H%M%S}.wav"

    def some_file(self):
        return self.chance.choice(sorted(self.root.glob("*/*.wav")))

    def add(self):
        self.write_noise(self.new_path(), self.fresh())

    def remove(self):
        self.add()
        self.some_file().unlink()

    def move(self):
        self.some_file().rename(self.new_path())

    def swap(self):
        first, second = self.some_file(), self.some_file()
        if first != second:
            held = first.rename(self.root / "held")
            second.rename(first)
            held.rename(second)

    def replace(self):
        self.write_noise(self.some_file(), self.fresh())

    def move_everything(self):
        old = self.root
        self.root = old.rename(old.with_name(f"survey {self.fresh()}"))
        if self.chance.random() < 0.5:  # and another survey takes its place
            shutil.copytree(self.root, old)
            for path in old.glob("*/*.wav"):
                self.write_noise(path, self.fresh())

    def work(self):
        path = self.some_file()
        source = Origin(paths=(self.chance.choice([path, path.parent]),), kind="sound")
        recording, shelf = source.open(), Shelf(load_project(self.root / "p.halocline"))
        loan, marker = shelf.lend("lofar", source, recording), Marker(recording)

        def samples(item):
            return recording.read(round(item.start_s * 500), round(item.end_s * 500))

        items = marker.items(loan.marks)
        present = set(map(file_identity, recording.paths))
        due = {label for label, (identity, _) in self.sounds.items() if identity in present}
        assert sorted(item.label for item in items) == sorted(due)
        for item in items:
            np.testing.assert_array_equal(samples(item), self.sounds[item.label][1])

        segment = self.chance.choice(recording.segments)
        start_s, label = segment.start / 500 + self.chance.randrange(18), str(self.fresh())
        box = Annotation(start_s=start_s, end_s=start_s + 2, low_hz=1, high_hz=9, label=label)
        self.sounds[label] = file_identity(segment.path), samples(box)
        shelf.take_back(loan, marker.marks([*items, box]), {}, "")
        save_project(Project(work=tuple(shelf.works.values())), self.root / "p.halocline")
        assert sum(len(work.marks) for work in shelf.works.values()) == len(self.sounds)


@pytest.mark.parametrize("seed", range(6))
def test_no_annotation_changes_its_sound_whatever_happens_to_the_files(tmp_path, write_noise, seed):
    user = Meddler(tmp_path, seed, write_noise)
    deeds = [user.add, user.remove, user.move, user.swap, user.replace, user.move_everything]
    for _ in range(25):
        user.work()
        for deed in user.chance.choices(deeds, k=user.chance.randrange(3)):
            deed()
