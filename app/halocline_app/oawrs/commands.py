"""`halocline image`, `halocline simulate oawrs`, and `halocline train unrolled|unet`."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

from halocline import oawrs
from halocline.learning.task import Task
from halocline.oawrs import deconvolution
from halocline.oawrs.beamforming.forming import ArraySource
from halocline.oawrs.imaging import SETTING_GROUPS
from halocline.progress import Progress
from halocline.settings import Settings
from halocline_app.cli.declarations import Job, Simulator, Training


def _run(
    job: Callable[..., oawrs.Findings], source: ArraySource, progress: Progress, *groups: Settings
) -> oawrs.Findings:
    named: dict[str, Any] = {f.name: g for f, g in zip(fields(oawrs.Recipe), groups, strict=True)}
    return job(source, oawrs.Recipe(**named), progress=progress)


def _unused(scene: oawrs.SceneSettings) -> set[str]:
    """A survey has an array, a pulse and a tow of its own."""
    used = {"scene", "snr_db", "noise_db", "seed", "pings", "dead_channels", "channel_error_db"}
    return scene.values().keys() - used if scene.scene == "survey" else set()


def training_task(settings: deconvolution.UnrolledSettings | deconvolution.UNetSettings) -> Task:
    from halocline.oawrs.deconvolution.networks import training

    return training.training_task(settings)


JOB = Job(
    settings=SETTING_GROUPS,
    result=oawrs.Result,
    run=partial(_run, oawrs.image),
    list_only={each.label: partial(_run, oawrs.find) for each in oawrs.Findings.formats()},
)
SIMULATOR = Simulator(settings=oawrs.SceneSettings, run=oawrs.simulate, unused=_unused)
TRAININGS = {
    "unrolled": Training(settings=deconvolution.UnrolledSettings, task=training_task),
    "unet": Training(settings=deconvolution.UNetSettings, task=training_task),
}
