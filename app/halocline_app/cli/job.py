"""`halocline image`, `lines` and the other commands that make one result."""

from collections.abc import Sequence
from pathlib import Path

from halocline_app.cli.console import listed, progress_bar
from halocline_app.cli.options import Parser
from halocline_app.cli.order import Order, add_order_options
from halocline_app.domains import COMMANDS


def run(words: Sequence[str]) -> int:
    command = COMMANDS[words[0]]
    formats = command.job.result.formats()
    usage = f"INPUT ... -o OUT{formats.default.suffixes[0]}"
    parser = Parser(command.name, usage, f"{command.purpose}.")
    meaning = "A file, or the folder or files that make up one recording."
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help=meaning)
    parser.add_output(f"The result: {', '.join(each.file_filter for each in formats)}.")
    add_order_options(parser, command)
    values = parser.values(words[1:])
    order = Order.from_options(command, values)
    with progress_bar(values["inputs"][0].name) as progress:
        summary, _ = order.run(values["inputs"], values["output"], progress)
    print(f"{values['output']}: {listed(summary)}")
    return 0
