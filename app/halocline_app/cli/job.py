"""`halocline image`, `lines` and `decode`."""

from collections.abc import Sequence
from pathlib import Path

from halocline_app.cli.console import listed, progress_bar
from halocline_app.cli.options import Parser
from halocline_app.cli.recipe import Recipe, add_recipe_options
from halocline_app.domains import DOMAINS


def run(words: Sequence[str]) -> int:
    domain = next(domain for domain in DOMAINS.values() if domain.command == words[0])
    parser = Parser(domain.command, f"INPUT ... -o OUT{domain.job.suffix}", f"{domain.purpose}.")
    meaning = "A file, or the folder or files that make up one recording."
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help=meaning)
    parser.add_output("The result.")
    add_recipe_options(parser, domain)
    values = parser.values(words[1:])
    recipe = Recipe.from_options(domain, values)
    with progress_bar(values["inputs"][0].name) as progress:
        summary = recipe.run(values["inputs"], values["output"], progress)
    print(f"{values['output']}: {listed(summary)}")
    return 0
