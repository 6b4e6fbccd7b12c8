"""`halocline export`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from halocline_app.cli.options import Parser
from halocline_app.project import load_project
from halocline_app.project.listing import write_work


def run(words: Sequence[str]) -> int:
    purpose = "Write a row for each annotation and measurement of every recording in a project."
    parser = Parser("export", "PROJECT -o OUT.csv|.json", purpose)
    parser.add_argument("project", type=Path, metavar="PROJECT", help="A saved project.")
    parser.add_output("The table.")
    values = parser.values(words)
    count, problems = write_work(load_project(values["project"]), values["output"])
    for problem in problems:
        print(f"halocline: {problem}", file=sys.stderr)
    print(f"{values['output']}: {count} row{'s' * (count != 1)}")
    return 0
