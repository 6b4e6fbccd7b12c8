"""What the trainer needs to know about a network, and the settings common to all training."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from halocline.settings import Settings, setting

if TYPE_CHECKING:
    import torch

Objective = Callable[[Any, int, "torch.device"], "torch.Tensor"]


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(Settings):
    minutes: float = setting(10.0, help="How long to train.", low=0.001, high=1e5, unit="min")
    start_from: str | None = setting(
        None,
        help='Weights to fine-tune: a file, or "shipped". Without them, training starts afresh.',
        file="Weights (*.safetensors)",
        unset="scratch",
    )
    resume: bool = setting(False, help="Carry on from the checkpoint of an interrupted run.")
    learning_rate: float | None = setting(
        None, help="Peak learning rate; by default the recipe's.", low=1e-7, high=1, advanced=True
    )
    seed: int = setting(0, help="Seed of the weights and the examples.", low=0, advanced=True)


class Task(ABC):
    """A network, its examples and its objective."""

    network: str  # the method's name, and that of the shipped weights
    description: str  # for the model card: what it is trained on, and its limits
    settings: Settings  # the task's own, for the model card
    learning_rate = 2e-3
    # True if `loss` is GPU work of fixed shapes that never waits for the host. The whole step then
    # replays as one CUDA graph, which is several times faster for a small network.
    replayable = False

    @abstractmethod
    def architecture(self) -> dict[str, Any]:
        """Keyword arguments of the network's class."""

    @abstractmethod
    def build(self) -> "torch.nn.Module":
        """The untrained network."""

    @abstractmethod
    def batch_size(self, device: "torch.device") -> int: ...

    @abstractmethod
    def loss(self, model: Any, count: int, device: "torch.device") -> "torch.Tensor":
        """The objective on `count` fresh examples, drawn with torch's global generator."""

    @abstractmethod
    def validate(self, model: Any, device: "torch.device") -> dict[str, float]:
        """Named scores. The trainer fixes torch's seed, so each call sees the same examples."""

    def objectives(self) -> Sequence[Objective]:
        """Used in turn, one a step. Give several if batches come in several shapes."""
        return [self.loss]

    def valid_for(self) -> dict[str, Any]:
        """Conditions outside which the weights must not be used."""
        return {}
