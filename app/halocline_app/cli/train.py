"""`halocline train`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from halocline.io.writing.output import refuse_overwriting
from halocline.learning.task import TrainingSettings
from halocline.results.protection import check_output
from halocline.settings import files_named
from halocline_app.cli.console import listed, progress_bar
from halocline_app.cli.options import Parser, choose
from halocline_app.domains import DOMAINS

if TYPE_CHECKING:
    from halocline.learning.trainer import TrainingReport


def run(words: Sequence[str]) -> int:
    owners = {network: domain for domain in DOMAINS.values() for network in domain.networks}
    network = choose(words, "train", owners)
    training = owners[network].trainings[network]
    parser = Parser(
        f"train {network}", "-o OUT.safetensors", "Train a network and write its model card."
    )
    parser.add_output("The weights to write. A checkpoint is kept beside them until the end.")
    parser.add_settings("run", TrainingSettings)
    parser.add_settings("network and examples", training.settings)
    values = parser.values(words[1:])
    settings, own = TrainingSettings.from_values(values), training.settings.from_values(values)
    refuse_overwriting(values["output"], files_named(settings, own))
    check_output(values["output"], [".safetensors"])

    from halocline.learning.trainer import train

    with progress_bar(f"Training {network}") as progress:
        card = train(
            training.task(own), values["output"], settings, progress=progress, on_report=_print
        )
    print(f"{values['output']}: {listed(card.validation)}")
    return 0


def _print(report: "TrainingReport") -> None:
    scores = listed({"loss": report.loss, **report.validation})
    print(f"{report.seconds / 60:5.1f} min, step {report.steps}: {scores}", flush=True)
