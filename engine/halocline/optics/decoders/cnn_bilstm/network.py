"""The CNN-BiLSTM: features from each frame of a window, read both ways in time."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from halocline.array_types import Float32s
from halocline.errors import InputError
from halocline.io.recordings import LazyArray
from halocline.learning.networks import best_device, infer_blocks, load_network
from halocline.optics.cameras.rig import Rig
from halocline.optics.decoders.window_scores import read_with
from halocline.optics.decoders.windows import CROP_CELLS
from halocline.optics.receiver import DecodeSettings, Decoding, bits_to_binary
from halocline.progress import Progress

NETWORK = "cnn-bilstm"
DROPOUT = 0.3


class CnnBiLstm(nn.Module):
    """A small CNN, trained with the rest, stands in for the paper's pretrained GoogLeNet."""

    def __init__(self, *, width: int, hidden_units: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, width, 4, stride=2, padding=1),
            nn.SiLU(),
            nn.Conv2d(width, 2 * width, 4, stride=2, padding=1),
            nn.SiLU(),
            nn.Conv2d(2 * width, 4 * width, 4, stride=2, padding=1),
            nn.SiLU(),
            nn.Flatten(),
            nn.Linear(4 * width * (CROP_CELLS // 8) ** 2, 8 * width),
        )
        self.lstm = nn.LSTM(8 * width, hidden_units, batch_first=True, bidirectional=True)
        self.classify = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(2 * hidden_units, 3))

    def forward(self, windows: Tensor) -> Tensor:
        """Windows [batch, chip, y, x] at any level to logits [batch, 3] of 0, 1 and idle."""
        change = windows - windows.mean(dim=1, keepdim=True)
        change = change / change.std(dim=(1, 2, 3), keepdim=True).clamp_min(1e-12)
        features = self.features(torch.asinh(change / 2).flatten(0, 1)[:, None] * 2)
        features = features.unflatten(0, windows.shape[:2])
        _, (last, _) = self.lstm(features - features.mean(dim=1, keepdim=True))
        logits: Tensor = self.classify(torch.cat([last[0], last[1]], dim=1))
        return logits


class NetworkClassifier:
    def __init__(self, settings: DecodeSettings) -> None:
        self._model, card = load_network(CnnBiLstm, NETWORK, settings.weights)
        code = bits_to_binary(settings.code_chips.tolist())
        if card.valid_for.get("code") != code:
            raise InputError(
                f"These CNN-BiLSTM weights know the code {card.valid_for.get('code')}, not {code}. "
                f"Use the matched method, or run `halocline train {NETWORK} --code {code}`."
            )

    def scores(self, blocks: Iterable[Float32s]) -> Iterator[Float32s]:
        def classify(windows: Float32s) -> Float32s:
            logits = self._model(torch.from_numpy(windows).to(best_device()))
            return np.asarray(logits.softmax(dim=1)[:, :2].cpu().numpy())

        return infer_blocks(classify, blocks)

    def confidence(self, scores: Float32s) -> NDArray[np.float64]:
        """A window that looks idle leaves its bit to chance."""
        return np.asarray((1 + np.abs(np.diff(scores)[:, 0])) / 2, np.float64)


def decode_recording(
    frames: LazyArray,
    rig: Rig,
    settings: DecodeSettings,
    cameras: NDArray[np.bool_],
    progress: Progress,
) -> Decoding:
    return read_with(NetworkClassifier(settings), frames, rig, settings, cameras, progress)
