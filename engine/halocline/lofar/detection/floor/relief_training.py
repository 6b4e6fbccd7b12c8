"""Training the floor's network on simulated tiles."""

from collections import defaultdict, deque
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from halocline.learning.task import Objective, Task
from halocline.lofar.detection.floor import relief
from halocline.lofar.detection.floor.relief_scenes import scene
from halocline.lofar.detection.frontend.frames import spectrogram
from halocline.lofar.detection.settings import FloorSettings

_SHAPES = ((64, 128), (128, 64), (64, 128), (32, 192), (96, 96), (16, 192))  # steps and cells
_REMEMBERED = 500  # examples of each shape; one costs as much to make as to learn from
_HELD_OUT = 48  # seeds below this are for validation


class ReliefNet(nn.ModuleDict):
    def __init__(self) -> None:
        super().__init__(
            {
                name: nn.Conv2d(before, after, size, stride, size // 2)
                for name, (before, after, size, stride) in relief.LAYERS.items()
            }
        )
        for name, values in self.named_parameters():
            if values.ndim > 1:
                nn.init.kaiming_normal_(values, a=30 if name.startswith("out") else 0.5)

    def forward(self, features: Tensor, brief: Tensor, gain: Tensor) -> tuple[Tensor, Tensor]:
        def layer(name: str, values: Tensor) -> Tensor:
            out: Tensor = self[name](values.permute(0, 3, 1, 2))
            return (out.relu_() if relief.LAYERS[name][2] > 1 else out).permute(0, 2, 3, 1)

        def doubled(values: Tensor) -> Tensor:
            wide: Tensor = functional.interpolate(values.permute(0, 3, 1, 2), scale_factor=2.0)
            return wide.permute(0, 2, 3, 1)

        return relief.forward(layer, doubled, features, brief, gain)


def _example(seed: int, steps: int, cells: int) -> list[Tensor]:
    """The network's inputs, and the floor that it should draw."""
    sound, floor = scene(seed, steps, cells)
    power, fine_power = (
        spectrogram(sound, frame * cells)[1:-1] + np.float32(1e-12)
        for frame in (relief.FRAME_STEPS, relief.FINE_FRAME_STEPS)
    )
    seen = relief.sight(power, fine_power)
    levels = np.log(floor[np.r_[1:steps, steps - 1]]).reshape(seen.brief.shape) - seen.base
    parts = (seen.features, seen.brief, seen.gain, levels)
    return [torch.from_numpy(part.astype(np.float32)).half() for part in parts]


def _errors(
    model: nn.Module, examples: Sequence[list[Tensor]], device: torch.device
) -> tuple[Tensor, Tensor]:
    """The true floor over the drawn one, and the error that is claimed, in logarithms."""
    *seen, truth = (torch.stack(part).to(device).float() for part in zip(*examples, strict=True))
    levels, log_errors = model(*seen)
    return truth - levels, log_errors


def _cost(errors: Tensor, smallest: float) -> Tensor:
    """The size of the errors, measured so that a floor that is too low costs the most."""
    return (torch.expm1(errors.clamp(max=2)) - errors.clamp(max=2) + smallest**2).sqrt().mean() + (
        errors - 2
    ).relu().mean()


class FloorTask(Task):
    network = relief.NETWORK
    description = (
        "The noise floor of a tile, without its lines. Trained on simulated striations, echoes, "
        "resonances, bursts, calls and pulse trains, with steady, wandering and blurred lines."
    )
    learning_rate = 5e-3

    def __init__(self, settings: FloorSettings | None = None) -> None:
        self.settings: FloorSettings = settings or FloorSettings()
        self._made: dict[tuple[int, int], deque[list[Tensor]]] = defaultdict(
            partial(deque, maxlen=_REMEMBERED)
        )

    def architecture(self) -> dict[str, Any]:
        return {}

    def build(self) -> ReliefNet:
        return ReliefNet()

    def batch_size(self, device: torch.device) -> int:
        return 12

    def objectives(self) -> Sequence[Objective]:
        return [partial(self.loss, shape=shape) for shape in _SHAPES]

    def loss(
        self, model: ReliefNet, count: int, device: torch.device, shape: tuple[int, int] = (64, 128)
    ) -> Tensor:
        made = self._made[shape]
        seeds = torch.randint(_HELD_OUT, 2**62, (-(-count // self.settings.showings),)).tolist()
        made.extend(_example(seed, *shape) for seed in seeds)
        chosen = [made[index] for index in torch.randint(len(made), (count,)).tolist()]
        errors, log_errors = _errors(model, chosen, device)
        # An error that lasts is what makes a false line.
        folded = errors.mean(dim=2, keepdim=True)
        lasting = folded.unflatten(1, (-1, 4)).mean(dim=2)
        doubt = (folded.detach().abs() + 0.01) * torch.exp(-log_errors) + log_errors
        return _cost(errors, 0.1) + _cost(lasting, 0.03) + 0.1 * doubt.mean()

    def validate(self, model: ReliefNet, device: torch.device) -> dict[str, float]:
        held_out = [_example(seed, *_SHAPES[0]) for seed in range(_HELD_OUT)]
        errors_db = 10 / np.log(10) * _errors(model, held_out, device)[0].abs()
        return {
            "mean_error_db": float(errors_db.mean()),
            "median_error_db": float(errors_db.median()),
        }
