"""Results come back from files, projects and batches without being computed again."""

import shutil

import pytest

import halocline
from halocline.oawrs.deconvolution import sharpening
from halocline_app.cli.main import main
from halocline_app.project import load_project
from halocline_app.shell.jobs import Job

SEARCHES = {"Finding lines", "Decoding"}
SMALL = {
    "lines": ("lofar", "--duration-s 32", ".json"),
    "image": ("oawrs", "--scene points --elements 16 --duration-s 3", ".h5"),
    "decode": ("optics", "--message Hi --width-px 120", ".json"),
}


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture
def searches(monkeypatch):
    """The titles of the long jobs that have run to their end."""
    finished, submit, sharpen = [], Job.submit, sharpening.sharpen

    def counted(job, work, done, *others, **named):
        def note(result):
            finished.extend({job.title} & SEARCHES)
            return done(result)

        submit(job, work, note, *others, **named)

    monkeypatch.setattr(Job, "submit", counted)
    # This tab's jobs also draw a stored result, so the test listens beneath them.
    monkeypatch.setattr(
        sharpening, "sharpen", lambda *a, **k: finished.append("Image") or sharpen(*a, **k)
    )
    return finished


@pytest.mark.parametrize("command", SMALL)
def test_a_result_and_then_its_project_open_without_computing(command, analyst, searches, tmp_path):
    tab, scene, suffix = SMALL[command]
    (folder := tmp_path / "made").mkdir()
    assert run("simulate", tab, "-o", folder / "a.h5", *scene.split()) == 0
    assert run(command, folder / "a.h5", "-o", folder / f"result{suffix}") == 0
    searches.clear()
    folder = folder.rename(tmp_path / "moved")
    summary = halocline.load(folder / f"result{suffix}").summary()

    user = analyst().open(folder / f"result{suffix}", search=True)
    assert user.tab.recording.paths == (folder / "a.h5",)
    assert user.tab.result().summary() == summary
    later = analyst().open(user.save(folder / "p.halocline"))
    assert later.tab.result().summary() == summary
    assert searches == [] and not later.documents.unsaved


def test_a_search_is_kept_until_its_recording_changes(analyst, searches, tmp_path, write_tone):
    user = analyst().open(write_tone(tmp_path / "a.wav", 50).parent, search=True)
    project = user.save(tmp_path / "p.halocline")
    user = analyst().open(project)
    assert len(searches) == 1 and user.told == ""  # its own files are not taken for recordings
    user.workspace.refresh()
    assert user.wait() and len(searches) == 2
    write_tone(tmp_path / "a.wav", 70)
    (row,) = analyst().open(project).tab.result().to_dataframe().itertuples()
    assert len(searches) == 3 and row.frequency_hz == pytest.approx(70, abs=0.5)


def test_a_result_is_not_shown_on_another_recording(analyst, tmp_path, write_tone, pick):
    path = write_tone(tmp_path / "a.wav")
    assert run("lines", path, "-o", tmp_path / "a.json") == 0
    pick(shutil.copy(path, tmp_path / "original.wav"))
    write_tone(path, 70)
    user = analyst()
    user.workspace.current = "lofar"
    assert "a.wav is not the same" in user.open(tmp_path / "a.json", search=True).told
    user.window.banner.remedy.click()
    assert user.wait().tab.recording.paths == (tmp_path / "original.wav",)


def test_a_batch_opens_as_a_list_to_step_through_and_judge(
    analyst, searches, tmp_path, write_tone, exported
):
    paths = [write_tone(tmp_path / f"{hz}.wav", hz) for hz in (40, 60)]
    assert run("batch", "lines", *paths, "-o", tmp_path / "out", "--format", "csv") == 0
    user = analyst().open(tmp_path / "out")
    assert user.tab.recording.paths == (paths[0],)
    user.box("ship").window.batch_list.judge("kept")
    assert user.wait().tab.recording.paths == (paths[1],)
    project = user.save(tmp_path / "p.halocline")
    assert searches == []
    lines = analyst().open(project).window.batch_list.table.rows
    assert [(line.verdict, line.marks) for line in lines] == [("kept", 1), ("", None)]
    assert load_project(project).batch == tmp_path / "out"
    assert exported(project)[None]["decision"] == "kept"
