"""`halocline batch`: one job over many recordings, here or on a Dask cluster."""

import glob
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from halocline.errors import InputError
from halocline.parallel import usable_cores
from halocline_app.cli.batch_ledger import SUMMARY, Ledger
from halocline_app.cli.batch_workers import run_locally, run_on_cluster
from halocline_app.cli.console import progress_bar
from halocline_app.cli.options import Parser, choose
from halocline_app.cli.order import Order, add_order_options
from halocline_app.domains import COMMANDS


def run(words: Sequence[str]) -> int:
    command = COMMANDS[choose(words, "batch", COMMANDS)]
    parser = Parser(
        f"batch {command.name}", "INPUT ... -o FOLDER", f"{command.purpose}, file by file."
    )
    meaning = "Recordings, each a file or a folder, or patterns such as 'survey/**/*.wav'."
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=meaning)
    parser.add_output(f"The folder for the results and {SUMMARY}.", "FOLDER")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="Files at a time. Default: one a core."
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers see the same paths."
    )
    add_order_options(parser, command)
    values = parser.values(words[1:])
    if values["workers"] is not None and values["workers"] < 1:
        raise InputError("--workers must be at least 1.")
    order = Order.from_options(command, values)
    inputs = list(dict.fromkeys(_expanded(values["inputs"])))
    ledger = Ledger(values["output"], order, inputs)
    tasks = ledger.outstanding()

    if values["scheduler"]:
        outcomes = run_on_cluster(order, tasks, values["scheduler"])
    else:
        outcomes = run_locally(order, tasks, values["workers"] or usable_cores())
    counts = Counter(skipped=len(inputs) - len(tasks))
    try:
        with progress_bar(f"{len(tasks)} recordings") as progress:
            for finished, (task, outcome) in enumerate(outcomes, 1):
                ledger.record(task, outcome)
                counts["failed" if outcome.error else "done"] += 1
                if outcome.error:
                    print(f"halocline: {outcome.error}", file=sys.stderr)
                progress(finished / len(tasks))
    finally:
        outcomes.close()
        summary = ledger.write_summary()
    print(
        f"{summary}: {counts['done']} done, {counts['skipped']} skipped, {counts['failed']} failed"
    )
    return 2 if counts["failed"] else 0


def _expanded(words: Sequence[str]) -> Iterator[Path]:
    """Windows leaves patterns unexpanded, and a survey can outgrow a command line."""
    for word in words:
        matches = [] if Path(word).exists() else sorted(glob.glob(word, recursive=True))  # noqa: PTH207
        yield from (Path(name).resolve() for name in matches or [word])
