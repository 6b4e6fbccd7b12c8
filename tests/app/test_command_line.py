import json
import subprocess
import sys

import pytest

from halocline import InputError
from halocline.io import ImportOptions, open_recording, write_recording
from halocline.io.origin import Origin
from halocline.learning.task import TrainingSettings
from halocline.lofar import Report
from halocline.settings import specs
from halocline_app.cli import system_libraries
from halocline_app.cli.main import main
from halocline_app.domains import COMMANDS, DOMAINS
from halocline_app.project import Project, TabState, save_project


def run(*words):
    return main([str(word) for word in words])


@pytest.mark.parametrize("domain", DOMAINS.values(), ids=DOMAINS)
def test_no_two_settings_of_a_command_share_an_option(domain):
    commands = [
        (*c.job.settings, ImportOptions, domain.setup)
        for c in COMMANDS.values()
        if c.domain is domain
    ]
    commands += [(TrainingSettings, domain.trainings[name].settings) for name in domain.networks]
    for groups in commands:
        names = [spec.name for group in groups for spec in specs(group)]
        assert {name for name in names if names.count(name) > 1} == set()


@pytest.mark.parametrize(
    "words", ["image", "lines", "decode", "batch lines", "levels", "simulate optics", "train drnet"]
)
def test_each_command_explains_its_options(words, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*words.split(), "--help"])
    assert "Default:" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--false-alarm", "7"], "at most"),
        (["--method", "guess"], "must be one of tracker"),
        (["--channel", "3"], "a.wav"),
        (["--colour", "red"], "halocline lines --help"),
    ],
)
def test_bad_input_gives_status_2_one_line_and_no_file(
    write_tone, tmp_path, capsys, options, words
):
    assert run("lines", write_tone(tmp_path / "a.wav"), "-o", tmp_path / "a.json", *options) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not (tmp_path / "a.json").exists()


def test_an_output_that_is_one_of_a_folders_recordings_is_refused(write_tone, tmp_path, capsys):
    path = write_tone(tmp_path / "survey" / "a.wav")
    original = path.read_bytes()
    assert run("lines", path.parent, "-o", path) == 2
    assert "never overwritten" in capsys.readouterr().err
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("words", "output", "message"),
    [
        ("lines b.wav", "a.wav", "is a recording"),  # what `-o *.wav` comes to
        ("levels b.wav", "scene.nc", "is a recording"),
        ("lines b.wav", "p.halocline", "is a project"),
        ("lines b.wav", "project.json", "is a project"),
        ("export p.halocline", "project.json", "is a project"),
        ("simulate lofar", "a.wav", "is a recording"),
        ("train drnet", "a.wav", "is a recording"),
        ("lines b.wav", "new.wav", "End it in .json"),
        ("export p.halocline", "new.xlsx", "End it in .csv or .json"),
        ("simulate lofar", "new.wav", "End it in .h5"),
    ],
)
def test_no_command_writes_over_a_recording_or_a_project_or_in_a_foreign_format(
    write_tone, tmp_path, capsys, monkeypatch, words, output, message
):
    monkeypatch.chdir(tmp_path)
    write_tone(tmp_path / "b.wav")
    write_recording("scene.nc", open_recording(write_tone(tmp_path / "a.wav")))
    for name in ("p.halocline", "project.json"):
        save_project(Project(), tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(*words.split(), "-o", output) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_command_replaces_its_own_earlier_output(tmp_path):
    for _ in range(2):
        assert run("simulate", "lofar", "--duration-s", 64, "-o", tmp_path / "a.h5") == 0
        assert run("levels", tmp_path / "a.h5", "-o", tmp_path / "a.nc") == 0


@pytest.mark.skipif(sys.platform == "win32", reason="the limit on a file's size is POSIX's")
def test_a_disk_that_fills_during_simulate_gives_one_line_and_leaves_nothing(tmp_path):
    code = (
        "import resource, sys; from halocline_app.cli.main import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); sys.exit(main())"
    )
    words = [sys.executable, "-B", "-c", code, "simulate", "lofar", "-o", tmp_path / "a.h5"]
    ended = subprocess.run(words, capture_output=True, text=True)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (2, 1)
    assert list(tmp_path.iterdir()) == []


def test_a_fault_of_ours_is_not_passed_off_as_bad_input(write_tone, tmp_path, monkeypatch):
    monkeypatch.setattr(Report, "summary", lambda _: int("x"))
    with pytest.raises(ValueError, match="invalid literal") as raised:
        run("lines", write_tone(tmp_path / "a.wav"), "-o", tmp_path / "a.json")
    assert not isinstance(raised.value, InputError)


def test_an_option_overrides_what_the_file_says(write_tone, tmp_path):
    output = tmp_path / "a.json"
    assert (
        run("lines", write_tone(tmp_path / "a.wav", 50), "-o", output, "--sample-rate-hz", 2000)
        == 0
    )
    assert json.loads(output.read_text())["tracks"][0]["frequency_hz"] == pytest.approx(
        100, abs=0.5
    )


def test_saved_settings_apply_under_the_options_but_never_replace_a_files_own_rate(
    write_tone, tmp_path
):
    saved = {"detection": {"false_alarm": 0.002, "band_hz": [30, 90]}}
    tab = TabState(source=Origin(overrides={"sample_rate_hz": 1500}), settings=saved)
    save_project(Project(tabs={"lofar": tab}), project := tmp_path / "p.halocline")
    output, options = tmp_path / "a.json", ["--settings", project, "--band-hz", 20, 80]
    assert run("lines", write_tone(tmp_path / "a.wav", 50), "-o", output, *options) == 0
    result = json.loads(output.read_text())
    assert (result["settings"]["false_alarm"], result["settings"]["band_hz"]) == (0.002, [20, 80])
    assert result["tracks"][0]["frequency_hz"] == pytest.approx(50, abs=0.5)


def test_a_missing_system_library_is_named_by_its_package(monkeypatch):
    monkeypatch.setattr(system_libraries, "ALWAYS", {"libabsent.so.1": "libabsent1"})
    with pytest.raises(ValueError, match=r"apt-get install libabsent1$"):
        system_libraries.require_window_libraries()
