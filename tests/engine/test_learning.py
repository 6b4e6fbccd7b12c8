from dataclasses import replace

import pytest
import torch
from torch import nn

from halocline.learning.cards import ModelCard, weights_path
from halocline.learning.networks import load_network, save_network
from halocline.learning.task import Task, TrainingSettings
from halocline.learning.trainer import checkpoint_path, train
from halocline.progress import Cancelled
from halocline.settings import Settings

STEP_S = 0.1


def network(width):
    return nn.Linear(width, width)


class Reversal(Task):
    network, description, settings, learning_rate = "reversal", "Reverses.", Settings(), 0.02

    def architecture(self):
        return {"width": 16}

    def build(self):
        return network(16)

    def batch_size(self, device):
        return 64

    def loss(self, model, count, device):
        x = torch.randn(count, 16, device=device)
        return (model(x) - x.flip(1)).square().mean()

    def validate(self, model, device):
        return {"error": float(self.loss(model, 256, device))}


@pytest.fixture(autouse=True)
def steady_clock(monkeypatch):
    """Every step takes the same time, so that the tests do not depend on the machine's speed."""
    ticks = iter(range(10**6))
    monkeypatch.setattr("halocline.learning.trainer.perf_counter", lambda: next(ticks) * STEP_S)


def test_training_learns_and_the_saved_weights_do_what_the_card_says(tmp_path):
    reports, path = [], tmp_path / "w.safetensors"
    train(Reversal(), path, TrainingSettings(minutes=0.5), on_report=reports.append)
    model, card = load_network(network, "reversal", path)
    x = torch.randn(100, 16, device=next(model.parameters()).device)
    assert (model(x) - x.flip(1)).square().mean() < 0.01 < reports[0].validation["error"]
    assert card.validation == reports[-1].validation
    assert card.training["examples"] == 64 * reports[-1].steps
    assert not checkpoint_path(path).exists()


def test_a_cancelled_run_resumes_where_it_stopped(tmp_path):
    path, settings, fractions = tmp_path / "w.safetensors", TrainingSettings(minutes=0.5), []

    def stop_late(fraction):
        if fraction > 0.9:
            raise Cancelled

    with pytest.raises(Cancelled):
        train(Reversal(), path, settings, progress=stop_late)
    assert not path.exists()
    card = train(Reversal(), path, replace(settings, resume=True), progress=fractions.append)
    assert min(fractions) > 0.9
    assert card.validation["error"] < 0.01  # far beyond a tenth of the time from scratch


def test_a_fresh_run_does_not_overwrite_an_interrupted_one(tmp_path):
    checkpoint_path(path := tmp_path / "w.safetensors").write_bytes(b"hours of work")
    with pytest.raises(ValueError, match="interrupted run"):
        train(Reversal(), path, TrainingSettings(minutes=0.01))
    assert checkpoint_path(path).read_bytes() == b"hours of work"


def test_weights_of_another_network_or_of_none_are_refused(tmp_path):
    path = tmp_path / "w.safetensors"
    save_network(network(16), ModelCard(network="other", architecture={"width": 16}), path)
    with pytest.raises(ValueError, match="weights for other, not for reversal"):
        load_network(network, "reversal", path)
    path.write_bytes(b"\x80\x04 a pickle")
    with pytest.raises(ValueError, match="not a weights file"):
        load_network(network, "reversal", path)


@pytest.mark.parametrize("name", ["unrolled", "unet", "drnet", "cnn-bilstm"])
def test_shipped_weights_carry_a_card(name):
    assert ModelCard.read(weights_path(name), name).description
