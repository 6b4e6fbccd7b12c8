"""Whole commands, from starting the process to the finished file."""

import itertools
import shutil
from functools import partial

from harness import Race, benchmark
from inputs import SCENES, halocline, recording

_COMMANDS = {"oawrs": "image", "lofar": "lines", "optics": "decode"}


def _job(name, command, folder):
    output = folder / ("result.h5" if command == "image" else "result.json")
    return Race(partial(halocline, command, recording(name, folder), "-o", output))


for _name, _scene in SCENES.items():
    _command = _COMMANDS[_scene.split()[0]]
    benchmark(f"`{_command}`, {_name}", route="command")(partial(_job, _name, _command))


@benchmark("`--help`", route="command")
def _help(folder):
    return Race(partial(halocline, "--help"))


@benchmark("`batch lines`, 40 files of 2 min", route="command")
def _batch(folder):
    first = recording("2 min of sound at 1 kHz", folder)
    copies = [shutil.copy(first, folder / f"{number}.h5") for number in range(40)]
    outputs = (folder / f"results-{turn}" for turn in itertools.count())
    return Race(lambda: halocline("batch", "lines", *copies, "-o", next(outputs)))
