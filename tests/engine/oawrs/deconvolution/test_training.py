import re

import numpy as np
import pytest
import torch

from halocline.learning.cards import ModelCard, weights_path
from halocline.learning.task import TrainingSettings
from halocline.learning.trainer import train
from halocline.oawrs import deconvolution as dc
from halocline.oawrs.deconvolution.networks.likelihood import beam_power, blurred, lag_windows
from halocline.oawrs.deconvolution.networks.random_scenes import SceneMaker, recorded
from halocline.oawrs.deconvolution.networks.training import training_task

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(3)
    yield
    torch.set_num_threads(threads)


def test_paper_scenes_span_its_levels():
    level_db = 10 * SceneMaker(200, 640, CPU).paper_fields().log10()
    assert -40.001 <= level_db.min() < -39  # the ambient lies between -40 and -10 dB
    assert 15 < level_db.max() < 26  # features add up to 30 dB, and may overlap


@pytest.mark.parametrize("looks", [1.0, 5.0, 300.0])
def test_recorded_beams_are_gamma_distributed_about_the_convolution(looks):
    field = SceneMaker(1, 160, CPU).paper_fields()
    vectors = recorded(field.expand(3000, -1), 8, torch.tensor([[looks]], dtype=torch.double))
    ratio = beam_power(vectors, 160) / 8 / blurred(field, lag_windows(torch.ones(8).double()))
    assert (ratio.mean(0) - 1).abs().max() < 4 / (3000 * looks) ** 0.5
    assert ratio.var().item() == pytest.approx(1 / looks, rel=0.15)


def test_every_weight_of_the_unrolled_network_is_trained():
    task = training_task(dc.UnrolledSettings(elements=8))
    model = task.build()
    for objective in task.objectives():
        objective(model, 1, CPU).backward()
    for name, weight in model.named_parameters():
        # Only speckled images are trained as sectors, and those stop after the first stages.
        if "read_unseen" not in name or re.match(r"stages\.[0-3]\.", name):
            assert weight.grad.isfinite().all() and weight.grad.any(), name


def test_the_shipped_weights_fit_the_default_tasks():
    for settings in (dc.UnrolledSettings(), dc.UNetSettings()):
        task = training_task(settings)
        card = ModelCard.read(weights_path(task.network))
        assert (card.architecture, card.valid_for) == (task.architecture(), task.valid_for())


@pytest.mark.parametrize(
    ("settings", "array"),
    [
        (dc.UnrolledSettings(elements=8), {}),
        (
            dc.UNetSettings(elements=8, taper="hann", spacing_wavelengths=0.3),
            {"taper": "hann", "spacing_wavelengths": 0.3},
        ),
    ],
)
def test_own_weights_serve_the_own_array_only(tmp_path, settings, array):
    task, path = training_task(settings), tmp_path / "own.safetensors"
    card = train(task, path, TrainingSettings(minutes=0.001, start_from="shipped"))
    assert card.validation["gain from an image"] > 0
    use = {"method": task.network, "weights": path, **array}
    assert np.isfinite(dc.deconvolve(np.ones((2, 160)), elements=8, **use)).all()
    assert "8 elements, not 16" in dc.refusal(elements=16, **use)
