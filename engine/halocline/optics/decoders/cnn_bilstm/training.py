"""Training the CNN-BiLSTM on class-balanced windows, under the paper's two augmentations."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from halocline.errors import InputError
from halocline.learning.task import Task
from halocline.optics.decoders.cnn_bilstm.clips import (
    IDLE,
    Clip,
    ClipSettings,
    recorded_clips,
    simulated_clip,
)
from halocline.optics.decoders.cnn_bilstm.network import NETWORK, CnnBiLstm
from halocline.optics.decoders.windows import CROP_CELLS
from halocline.optics.receiver import bits_to_binary
from halocline.parallel import map_blocks
from halocline.progress import Progress, silent

FIRST_SCENE_SEED = 1 << 30  # Far from the seeds that people simulate and score with.
VALIDATION_SCENES = 12
# One lit frame's amplitude SNR to an ideal detector. Most examples are near the faint end.
FAINTEST_SNR, BRIGHTEST_SNR = 1.5, 1000.0
WIDEST_BLUR_CELLS = 7.0


class WindowBank:
    """Clips on a device, from which fresh degraded windows are drawn."""

    def __init__(self, clips: list[Clip], chips: int, device: torch.device) -> None:
        firsts = np.cumsum([0, *(len(clip.video) for clip in clips)])
        starts = [first + np.arange(len(c.labels)) for first, c in zip(firsts, clips, strict=False)]
        owners = [np.full(len(clip.labels), index) for index, clip in enumerate(clips)]
        labels = np.concatenate([clip.labels for clip in clips])
        counts = np.bincount(labels, minlength=3)
        if not counts.all():
            raise InputError("The messages to learn from must hold both 0 and 1.")
        on_device = partial(torch.as_tensor, device=device)
        self._video = on_device(np.concatenate([clip.video for clip in clips]))
        self._footprints = on_device(np.array([clip.footprint for clip in clips]))
        self._starts, self._owners = (on_device(np.concatenate(x)) for x in (starts, owners))
        self._labels, self._chips = on_device(labels), torch.arange(chips, device=device)
        self._cumulative = on_device(np.cumsum(1 / counts[labels]) / 3)

    def draw(self, count: int, snr: float | None = None) -> tuple[Tensor, Tensor]:
        """Windows [count, chip, y, x], and their classes in equal shares."""
        uniform = partial(torch.rand, device=self._video.device)
        chosen = torch.searchsorted(self._cumulative[:-1], uniform(count).double())
        clean = self._video[self._starts[chosen, None] + self._chips]
        background = clean.mean(dim=1, keepdim=True)
        stack = torch.cat([clean - background, self._footprints[self._owners[chosen], None]], dim=1)

        # Half are blurred and half only attenuated; all are moved a little, and gain noise.
        blur = 0.4 + WIDEST_BLUR_CELLS * uniform(count, 1, 1, 1) * (uniform(count, 1, 1, 1) < 0.5)
        stack = _gaussian(blur) @ stack @ _gaussian(blur).mT
        drawn = FAINTEST_SNR * (BRIGHTEST_SNR / FAINTEST_SNR) ** uniform(count, 1, 1, 1) ** 2.5
        size = torch.linalg.vector_norm(stack[:, -1:], dim=(2, 3), keepdim=True).clamp_min(1e-9)
        windows = stack[:, :-1] * (snr or drawn) / size

        flicker = torch.randn_like(windows[:, :, :1, :1]) * 4 * uniform(count, 1, 1, 1) ** 2
        flicker = flicker * (uniform(count, 1, 1, 1) < 0.2)
        ambient = background / background.abs().mean(dim=(2, 3), keepdim=True).clamp_min(1e-9)
        return windows + flicker * ambient + torch.randn_like(windows), self._labels[chosen]


def _gaussian(blur_cells: Tensor) -> Tensor:
    """Matrices that blur one axis, and shift it at random by a cell or two."""
    cells = torch.arange(CROP_CELLS, device=blur_cells.device)
    distance = cells[:, None] - cells + 1.5 * torch.randn_like(blur_cells)
    return torch.exp(-0.5 * (distance / blur_cells) ** 2) / (blur_cells * math.sqrt(2 * math.pi))


class CnnBiLstmTask(Task):
    network = NETWORK
    settings: ClipSettings

    def __init__(self, settings: ClipSettings, progress: Progress = silent) -> None:
        self.settings = settings
        self.description = (
            f"Trained on {settings.scenes} simulated scenes and {len(settings.recordings)} "
            "recordings, with attenuation, blur and noise added. It needs a steady clock and a "
            "source that stays in place, and knows one code."
        )
        seeds = range(FIRST_SCENE_SEED, FIRST_SCENE_SEED + VALIDATION_SCENES + settings.scenes)
        own = [c for name in settings.recordings for c in recorded_clips(Path(name), settings)]
        simulated = []
        for clip in map_blocks(partial(simulated_clip, settings), seeds):
            simulated.append(clip)
            progress(len(simulated) / len(seeds))
        # The user's few messages are repeated until they are about half of what is seen.
        own *= max(1, _windows(simulated) // max(_windows(own), 1))
        self._clips = {
            "validation": simulated[:VALIDATION_SCENES],
            "training": simulated[VALIDATION_SCENES:] + own,
        }
        self._banks: dict[str, WindowBank] = {}

    def architecture(self) -> dict[str, Any]:
        return {"width": 8, "hidden_units": 100}

    def build(self) -> CnnBiLstm:
        return CnnBiLstm(**self.architecture())

    def batch_size(self, device: torch.device) -> int:
        return 1024 if device.type == "cuda" else 48

    def valid_for(self) -> dict[str, Any]:
        return {"code": bits_to_binary(self.settings.code_chips.tolist())}

    def loss(self, model: Any, count: int, device: torch.device) -> Tensor:
        windows, labels = self._bank("training", device).draw(count)
        return functional.cross_entropy(model(windows), labels)

    def validate(self, model: Any, device: torch.device) -> dict[str, float]:
        scores = {}
        for snr in (3, 30):
            windows, labels = self._bank("validation", device).draw(600, snr)
            logits = model(windows)
            right = logits[:, :2].argmax(dim=1) == labels
            scores[f"bits right at SNR {snr}"] = float(right[labels != IDLE].float().mean())
            classes_right = logits.argmax(dim=1) == labels
            scores[f"classes right at SNR {snr}"] = float(classes_right.float().mean())
        return scores

    def _bank(self, name: str, device: torch.device) -> WindowBank:
        if name not in self._banks:
            chips = len(self.settings.code_chips)
            self._banks[name] = WindowBank(self._clips[name], chips, device)
        return self._banks[name]


def _windows(clips: list[Clip]) -> int:
    return sum(len(clip.labels) for clip in clips)
