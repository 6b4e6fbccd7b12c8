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


def save_for_ever(path, first, pipe):
    for number in itertools.count(first):
        content = {"number": number, "annotations": [{"label": "x" * 2000}] * 50}
        save_project(Project(work=(Work(tab="lofar", source=Origin(), content=content),)), path)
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
        found = load_project(path).work[0].content["number"]
        rounds.append([confirmed, found])
    print(json.dumps(rounds))


main(Path(sys.argv[1]), int(sys.argv[2]))
