"""Train any task on fresh examples for a set time, with validation, checkpoints and a card."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from time import perf_counter

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from halocline.errors import InputError
from halocline.io.writing.output import atomic_path
from halocline.learning.cards import ModelCard, weights_path
from halocline.learning.networks import best_device, load_weights, save_network
from halocline.learning.optimiser import Optimiser
from halocline.learning.task import Objective, Task, TrainingSettings
from halocline.progress import Cancelled, Progress, silent

_REPORTS = 8  # validations in a short run
_LONGEST_BETWEEN_REPORTS_S = 120.0
_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7  # the rate falls to zero over this last share of the time
_VALIDATION_SEED = 2**40  # far from any seed of training


@dataclass(frozen=True)
class TrainingReport:
    seconds: float
    steps: int
    loss: float  # the mean since the last report
    validation: dict[str, float]


def checkpoint_path(output: Path) -> Path:
    return output.with_name(output.name + ".checkpoint")


def train(
    task: Task,
    output: Path,
    settings: TrainingSettings,
    *,
    progress: Progress = silent,
    on_report: Callable[[TrainingReport], None] = lambda report: None,
) -> ModelCard:
    """Write the trained weights to `output`. An interrupted run leaves a checkpoint beside it."""
    run = _Run(task, settings)
    checkpoint, total_s = checkpoint_path(output), 60 * settings.minutes
    if settings.resume:
        run.restore(checkpoint)
    elif checkpoint.exists():
        raise InputError(f"{checkpoint} holds an interrupted run. Resume it, or delete that file.")
    elif not os.access(output.absolute().parent, os.W_OK):  # say so now, not after the training
        raise InputError(f"{output} cannot be written. Choose a folder that exists and is yours.")
    torch.manual_seed(settings.seed + run.steps + 1)  # a resumed run sees new examples
    steps = [run.stepper(objective) for objective in task.objectives()]
    peak_rate = settings.learning_rate or task.learning_rate
    between_s = min(total_s / _REPORTS, _LONGEST_BETWEEN_REPORTS_S)
    losses: list[float] = []
    reported_s = run.seconds
    try:
        while (done := run.seconds / total_s) < 1:
            progress(done)
            started = perf_counter()
            shape = min((run.steps + 1) / _WARM_UP_STEPS, 1, (1 - done) / _DECAY_SHARE)
            run.optimiser.rate.fill_(peak_rate * shape)
            losses.append(float(steps[run.steps % len(steps)]()))
            run.steps += 1
            run.seconds += perf_counter() - started
            if run.seconds >= min(reported_s + between_s, total_s):
                run.validate()
                run.save(checkpoint)
                on_report(
                    TrainingReport(run.seconds, run.steps, fmean(losses), run.card.validation)
                )
                losses, reported_s = [], run.seconds
    except (Cancelled, KeyboardInterrupt):
        run.save(checkpoint)
        raise
    card = run.current_card()
    save_network(run.model, card, output)
    checkpoint.unlink(missing_ok=True)
    return card


class _Run:
    """The state of one training run."""

    def __init__(self, task: Task, settings: TrainingSettings) -> None:
        self.task, self.device = task, best_device()
        self.steps, self.seconds = 0, 0.0
        self.count = task.batch_size(self.device)
        torch.manual_seed(settings.seed)
        self.model: nn.Module = task.build()
        if settings.start_from:
            own = None if settings.start_from == "shipped" else settings.start_from
            ModelCard.read(path := weights_path(task.network, own), task.network)
            load_weights(self.model, path)
        self.model.to(self.device).train()
        self.optimiser = Optimiser(self.model, self.device)
        self.card = ModelCard(
            network=task.network,
            architecture=task.architecture(),
            description=task.description,
            valid_for=task.valid_for(),
            settings=_without_folders(task.settings.values() | settings.values()),
        )

    def stepper(self, objective: Objective) -> Callable[[], Tensor]:
        def step() -> Tensor:
            self.model.zero_grad(set_to_none=True)
            loss = objective(self.model, self.count, self.device)
            loss.backward()
            self.optimiser.step()
            return loss.detach()

        if self.device.type != "cuda" or not self.task.replayable:
            return step
        torch.backends.cudnn.benchmark = True
        torch.backends.cuda.matmul.allow_tf32 = True
        torch.backends.cuda.preferred_linalg_library("cusolver")  # MAGMA cannot be captured
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):  # libraries must set up before the capture
            for _ in range(3):
                step()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            loss = step()

        def replay() -> Tensor:
            graph.replay()
            return loss

        return replay

    def validate(self) -> None:
        self.model.eval()
        with torch.random.fork_rng([0] if self.device.type == "cuda" else []), torch.no_grad():
            torch.manual_seed(_VALIDATION_SEED)
            self.card = replace(self.card, validation=self.task.validate(self.model, self.device))
        self.model.train()

    def current_card(self) -> ModelCard:
        device = torch.cuda.get_device_name() if self.device.type == "cuda" else "CPU"
        training = {"steps": self.steps, "examples": self.steps * self.count}
        return replace(self.card, training=training | {"seconds": self.seconds, "device": device})

    def _tensors(self) -> dict[str, Tensor]:
        optimiser = {f"optimiser.{name}": value for name, value in self.optimiser.state.items()}
        return self.model.state_dict() | optimiser

    def save(self, path: Path) -> None:
        tensors = {name: value.contiguous().cpu() for name, value in self._tensors().items()}
        with atomic_path(path) as scratch:
            scratch.write_bytes(save(tensors, self.current_card().metadata()))

    def restore(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"There is no checkpoint {path} to resume. Start without resuming.")
        card, stored, live = (
            ModelCard.read(path, self.task.network),
            load_file(path),
            self._tensors(),
        )
        if {k: v.shape for k, v in stored.items()} != {k: v.shape for k, v in live.items()}:
            raise InputError(f"{path} belongs to a network of another size. Use its settings.")
        for name, value in live.items():
            value.copy_(stored[name])
        self.steps, self.seconds = card.training["steps"], card.training["seconds"]
        self.card = replace(self.card, validation=card.validation)


def _without_folders(values: dict[str, object]) -> dict[str, object]:
    """Weights are passed around, so their card names files but not where the user keeps them."""

    def shortened(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(shortened, value))
        return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value

    return {name: shortened(value) for name, value in values.items()}
