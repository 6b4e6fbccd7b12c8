"""The batch's options, and the loop that records each outcome."""

import glob
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from halocline.errors import InputError
from halocline.parallel import usable_cores
from halocline_app.cli.batch.ledger import Ledger
from halocline_app.cli.batch.records import SUMMARY
from halocline_app.cli.batch.workers import run_locally, run_on_cluster
from halocline_app.cli.console import progress_bar
from halocline_app.cli.options import Parser, choose
from halocline_app.cli.order import Order, add_order_options
from halocline_app.domains import COMMANDS, Command


def run(words: Sequence[str]) -> int:
    command = COMMANDS[choose(words, "batch", COMMANDS)]
    values = _parser(command).values(words[1:])
    if values["workers"] is not None and values["workers"] < 1:
        raise InputError("--workers must be at least 1.")
    order = Order.from_options(command, values)
    ledger = Ledger(values["output"], order, "." + values["format"])
    inputs = [path for path in dict.fromkeys(_expanded(values["inputs"])) if not ledger.wrote(path)]
    if not inputs:
        raise InputError("Those inputs are all this batch's own results. Name the recordings.")
    tasks = ledger.book(inputs)
    for path in ledger.damaged:
        print(f"halocline: The record {path} was damaged, and is dropped.", file=sys.stderr)

    if values["scheduler"] and tasks:
        outcomes = run_on_cluster(order, tasks, values["scheduler"], values["patience_s"])
    else:
        outcomes = run_locally(order, tasks, values["workers"] or usable_cores())
    counts = Counter(skipped=len(inputs) - len(tasks))
    try:
        with closing(outcomes), progress_bar(f"{len(tasks)} recordings") as progress:
            for finished, (task, outcome) in enumerate(outcomes, 1):
                ledger.record(task, outcome)
                counts.update(["failed" if outcome.error else "done"])
                counts.update(faults=bool(outcome.details))
                if outcome.error:
                    print(f"{outcome.details}halocline: {outcome.error}", file=sys.stderr)
                progress(finished / len(tasks))
    finally:
        summary = ledger.write_summary()
    print(
        f"{summary}: {counts['done']} done, {counts['skipped']} skipped, {counts['failed']} failed"
    )
    return 1 if counts["faults"] else 2 if counts["failed"] else 0


def _parser(command: Command) -> Parser:
    parser = Parser(
        f"batch {command.name}", "INPUT ... -o FOLDER", f"{command.purpose}, file by file."
    )
    meaning = "Recordings, each a file or a folder, or patterns such as 'survey/**/*.wav'."
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=meaning)
    parser.add_output(f"The folder for the results and {SUMMARY}.", "FOLDER")
    suffixes = [suffix[1:] for each in command.job.result.formats() for suffix in each.suffixes]
    parser.add_argument(
        "--format",
        choices=suffixes,
        default=suffixes[0],
        type=lambda text: text.lower().removeprefix("."),
        help=f"The results' suffix. Default: {suffixes[0]}.",
    )
    parser.add_argument(
        "--workers", type=int, metavar="N", help="Files at a time. Default: one a core."
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers see the same paths."
    )
    parser.add_argument(
        "--patience-s",
        type=float,
        default=20.0,
        metavar="X",
        help="How long to wait while the cluster has no workers. Default: 20.",
    )
    add_order_options(parser, command)
    return parser


def _expanded(words: Sequence[str]) -> Iterator[Path]:
    """Windows leaves patterns unexpanded, and a survey can outgrow a command line."""
    for word in words:
        matches = [] if Path(word).exists() else sorted(glob.glob(word, recursive=True))  # noqa: PTH207
        yield from (Path(name).resolve() for name in matches or [word])
