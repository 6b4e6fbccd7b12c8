"""The tutorials' commands and programs run, in order, in an empty folder."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from halocline_app.cli.main import main
from halocline_app.domains import COMMANDS
from halocline_resources import manual_folder

TUTORIALS = sorted((manual_folder() / "tutorials").glob("*.md"))
WITHOUT_A_WINDOW = {*COMMANDS, "batch", "export", "simulate", "train"}


def run_command(line):
    program, *words = shlex.split(line, comments=True)
    assert program == "halocline"
    if words[0] in WITHOUT_A_WINDOW:
        assert main(words) == 0, line
    else:  # a window needs a process of its own
        code = "import sys; from halocline_app.cli.main import main; sys.exit(main())"
        command = [sys.executable, "-c", code, *words, "--screenshot", "window.png"]
        subprocess.run(command, check=True, timeout=600)
        assert Path("window.png").stat().st_size > 50_000, f"{line} drew no picture"


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_can_be_followed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    assert blocks
    names = {}
    for language, text in blocks:
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            for line in filter(str.strip, text.replace("\\\n", " ").splitlines()):
                run_command(line)
