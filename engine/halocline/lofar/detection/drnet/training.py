"""Training DRNet on simulated lofargrams, and fine-tuning it on the user's own."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import BatchNorm2d
from torch.utils.data import DataLoader, Dataset

from halocline.errors import InputError
from halocline.learning.task import Task
from halocline.lofar.detection.drnet.examples import (
    Example,
    own_examples,
    simulated_example,
)
from halocline.lofar.detection.drnet.inference import line_log_odds
from halocline.lofar.detection.drnet.labels import LabelledRecording, read_labels
from halocline.lofar.detection.drnet.network import DRNet
from halocline.lofar.detection.evaluation.metrics import mean_iou
from halocline.lofar.detection.settings import DRNetSettings
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.detection.tile import TILE_STEPS
from halocline.parallel import usable_cores

# The front end runs on the CPU and cannot keep up with a GPU, so a GPU sees examples again.
_SHOWINGS_ON_GPU, _REMEMBERED = 4, 32_768
_OWN_SHARE = 0.25  # of each batch; the simulated rest keeps the network from forgetting weak lines
_FEWEST_TO_NORMALISE = 32
_SEEDS = 2**31  # examples from 0 to this are for validation


class _Simulated(Dataset[Example]):
    def __init__(self, seeds: range, kinds: Sequence[str]) -> None:
        self._seeds, self._kinds = seeds, kinds

    def __len__(self) -> int:
        return len(self._seeds)

    def __getitem__(self, index: int) -> Example:
        return simulated_example(self._seeds[index], self._kinds[index % len(self._kinds)])


def _batches(examples: _Simulated, count: int, device: torch.device) -> Iterator[list[Tensor]]:
    workers = usable_cores() - 1 if device.type == "cuda" else 0
    context = "spawn" if workers else None
    loader = DataLoader(
        examples, count, num_workers=workers, collate_fn=list, multiprocessing_context=context
    )
    for batch in loader:
        yield [part.to(device) for part in _stacked(batch)]


def _stacked(examples: Sequence[Example]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True)]


def _freeze_settled_statistics(model: DRNet) -> None:
    """A small batch would spoil the statistics that long training has left in the network."""
    for layer in model.modules():
        if isinstance(layer, BatchNorm2d) and int(layer.get_buffer("num_batches_tracked")) > 1000:
            layer.eval()


class DRNetTask(Task):
    network = "drnet"

    def __init__(
        self, settings: DRNetSettings | None = None, *, labelled: Sequence[LabelledRecording] = ()
    ) -> None:
        self.settings: DRNetSettings = settings or DRNetSettings()
        labelled = self._labelled = [*labelled, *map(read_labels, map(Path, self.settings.labels))]
        self.learning_rate = 3e-4 if torch.cuda.is_available() else 3e-5  # as the batch is large
        self._fresh: Iterator[list[Tensor]] | None = None
        self._memory: list[Tensor] = []
        self._made = 0
        self._held_out: list[list[Tensor]] = []
        self.description = (
            "AINP + LR-DRNet34 on 128 x 128 lofargrams from Halocline's front end. Trained on "
            "simulated stable noise (alpha 1.3 to 2; white, coloured, restless, gapped) with up to "
            "20 harmonic or unrelated lines, from -29 dB MSNR up"
            + (
                f", and on the labels of {len(labelled)} of the user's recordings."
                if labelled
                else "."
            )
            + " Its thresholds come from simulated noise."
        )

    def architecture(self) -> dict[str, Any]:
        return {"width": self.settings.width}

    def build(self) -> DRNet:
        return DRNet(**self.architecture())

    def batch_size(self, device: torch.device) -> int:
        return 128 if device.type == "cuda" else 8

    def loss(self, model: DRNet, count: int, device: torch.device) -> Tensor:
        own = round(count * _OWN_SHARE) if self._labelled else 0
        batch = self._simulated(count - own, device)
        if own:
            chosen = torch.randint(len(self._own[0]), (own,))
            batch = [
                torch.cat([a, b[chosen].to(device)]) for a, b in zip(batch, self._own, strict=True)
            ]
        if count < _FEWEST_TO_NORMALISE:
            _freeze_settled_statistics(model)
        backwards = torch.rand(count, 1, 1, device=device) < 0.5
        pictures, masks = (torch.where(backwards, part.flip(1), part) for part in batch)
        return model.loss(pictures.float(), masks)

    def validate(self, model: DRNet, device: torch.device) -> dict[str, float]:
        """Scores on the paper's scenes, and the thresholds that noise-only lofargrams set."""
        if not self._held_out:
            noise = self.settings.validation_examples or (4000 if device.type == "cuda" else 200)
            examples = _Simulated(range(noise + noise // 4), ["noise"] * 4 + ["paper"])
            self._held_out = list(_batches(examples, self.batch_size(device), device))
        noise_scores: list[float] = []
        line_scores: list[float] = []
        overlaps = []
        for pictures, masks in self._held_out:
            scores, logits = (part.cpu().numpy() for part in model(pictures.float()))
            for score, found, truth in zip(scores, logits, (masks > 0).cpu().numpy(), strict=True):
                (line_scores if truth.any() else noise_scores).append(float(score))
                if truth.any():
                    overlaps.append(mean_iou(line_log_odds(found) > -1, truth))
        law = NoiseLaw.fit(noise_scores)
        found_rate = float(np.mean(np.array(line_scores) > law.scores[-1]))
        return {"detection_rate": found_rate, "mean_iou": float(np.mean(overlaps))} | law.values()

    @cached_property
    def _own(self) -> list[Tensor]:
        examples = [example for each in self._labelled for example in own_examples(each)]
        if not examples:
            raise InputError(
                "There is nothing to learn from. Accept a track in the band, or mark some noise."
            )
        return _stacked(examples)

    def _simulated(self, count: int, device: torch.device) -> list[Tensor]:
        new = count // _SHOWINGS_ON_GPU if device.type == "cuda" else count
        if self._fresh is None:
            first = _SEEDS * int(torch.randint(1, _SEEDS, ()))
            self._fresh = _batches(
                _Simulated(range(first, first + _SEEDS), ["varied"]), new, device
            )
        fresh = next(self._fresh)
        if new == count:
            return fresh
        if not self._memory:
            self._memory = [part.new_empty(_REMEMBERED, TILE_STEPS, TILE_STEPS) for part in fresh]
        slots = torch.arange(self._made, self._made + new, device=device) % _REMEMBERED
        self._made += new
        chosen = torch.randint(min(self._made, _REMEMBERED), (count,), device=device)
        for remembered, part in zip(self._memory, fresh, strict=True):
            remembered[slots] = part
        return [remembered[chosen] for remembered in self._memory]
