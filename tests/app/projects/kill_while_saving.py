"""Kill a process that keeps saving. Prints [last save confirmed, save found] for each kill."""

import itertools
import json
import os
import random
import signal
import sys
import time
from pathlib import Path

from halocline.io.origin import Origin
from halocline_app.project import Project, Work, load_project, save_project
from halocline_app.project.marks import Mark


def save_for_ever(path, first, pipe):
    for number in itertools.count(first):
        marks = tuple(Mark(id=str(each), values={"label": "x" * 2000}) for each in range(50))
        work = Work(tab="optics", source=Origin(), marks=marks, verdict=str(number))
        save_project(Project(work=(work,)), path)
        os.write(pipe, b"%d\n" % number)


def main(path, kills):
    chance, rounds, found = random.Random(0), [], 0
    for _ in range(kills):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            save_for_ever(path, found + 1, writing)
        os.close(writing)
        with os.fdopen(reading) as confirmations:
            first = confirmations.readline()
            time.sleep(chance.uniform(0, 0.01))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            confirmed = int([first, *confirmations][-1])
        found = int(load_project(path).work[0].verdict)
        rounds.append([confirmed, found])
    print(json.dumps(rounds))


main(Path(sys.argv[1]), int(sys.argv[2]))
