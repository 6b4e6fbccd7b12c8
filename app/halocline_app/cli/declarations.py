"""What each tab's `commands.py` declares: `JOB`, `SIMULATOR` and `TRAININGS`.

The command line, batch runs and the window's training dialog are all built from these. Setting
names must be unique among a job's groups and the recording's setup, since each is an option.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from halocline.io.recordings import Recording
from halocline.learning.task import Task
from halocline.results.result import BaseResult
from halocline.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Job:
    """One recording in, one result out. `domains.COMMANDS` gives it its command."""

    settings: tuple[type[Settings], ...]
    result: type[BaseResult]
    run: Callable[..., BaseResult]  # run(recording, progress, *settings)
    # Quicker runs for the formats, by label, that hold only the result's list.
    list_only: Mapping[str, Callable[..., BaseResult]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Simulator:
    """`halocline simulate TAB`."""

    settings: type[Settings]
    run: Callable[..., Recording]  # run(settings, progress=progress)
    # How the scene that the tab opens on differs from the defaults.
    opening: Mapping[str, Any] = field(default_factory=dict)
    unused: Callable[[Any], Collection[str]] = lambda scene: ()  # settings that the form hides


@dataclass(frozen=True, kw_only=True)
class Training:
    """`halocline train NETWORK`."""

    settings: type[Settings]  # the task's own; TrainingSettings are added to them
    task: Callable[[Any], Task]  # takes those settings; may import torch
