import json

import pytest

from halocline.io import ImportOptions
from halocline.io.origin import Origin
from halocline.learning.task import TrainingSettings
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
    "words", ["image", "lines", "decode", "batch lines", "simulate optics", "train drnet"]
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
