"""The three fields of work and their commands. Their code is imported only when needed."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from halocline.progress import Progress, silent

if TYPE_CHECKING:
    from halocline.io.origin import Origin
    from halocline.io.recordings import Recording
    from halocline.settings import Settings
    from halocline_app.cli.declarations import Job, Simulator, Training
    from halocline_app.project.marks import WorkRules
    from halocline_app.shell.tab import Tab


@dataclass(frozen=True)
class Domain:
    name: str  # of its package, and in `--tab` and `simulate`
    title: str
    kind: str  # of the recordings that it takes
    purpose: str
    networks: tuple[str, ...]

    @property
    def command(self) -> "Command":
        """The first of its commands, whose work its tab does when a recording opens."""
        return next(command for command in COMMANDS.values() if command.domain is self)

    @property
    def simulator(self) -> "Simulator":
        return import_module(f"halocline_app.{self.name}.commands").SIMULATOR

    @property
    def trainings(self) -> "dict[str, Training]":
        return import_module(f"halocline_app.{self.name}.commands").TRAININGS

    def tab_class(self) -> "type[Tab]":
        """The first call takes up to half a second, so a worker makes it where it can."""
        module = import_module(f"halocline_app.{self.name}.tab")
        import_module(f"halocline_app.{self.name}.commands")
        return getattr(module, f"{self.name.capitalize()}Tab")

    @property
    def work(self) -> "WorkRules":
        return import_module(f"halocline_app.{self.name}.work").WORK

    def recording_of(self, source: "Origin", progress: Progress = silent) -> "Recording":
        if source.simulation is None:
            return source.open(progress)
        scene = self.simulator.settings.from_values(source.simulation)
        return self.simulator.run(scene, progress=progress)

    @property
    def setup(self) -> "type[Settings]":
        """The values that a file states, and that the user may override."""
        from halocline.io.setups import ArraySetup, CameraSetup, SoundSetup

        return {"array": ArraySetup, "sound": SoundSetup, "cameras": CameraSetup}[self.kind]


_ALL = (
    Domain("oawrs", "OAWRS", "array", "Image line-array data", ("unrolled", "unet")),
    Domain("lofar", "Lofargram", "sound", "Find tonal lines in sound", ("drnet", "floor")),
    Domain("optics", "Optics", "cameras", "Decode a light in video", ("cnn-bilstm",)),
)
DOMAINS = {domain.name: domain for domain in _ALL}


@dataclass(frozen=True)
class Command:
    """A job as the command line and batch know it. Its name is its result's `job`."""

    name: str
    domain: Domain
    package: str  # whose `commands.py` declares the JOB
    purpose: str

    @property
    def job(self) -> "Job":
        return import_module(f"halocline_app.{self.package}.commands").JOB


_COMMANDS = (
    Command("image", DOMAINS["oawrs"], "oawrs", "Image line-array data"),
    Command("lines", DOMAINS["lofar"], "lofar", "Find tonal lines in sound"),
    Command("levels", DOMAINS["lofar"], "lofar.deployment", "Measure band levels of a deployment"),
    Command("decode", DOMAINS["optics"], "optics", "Decode a light in video"),
)
COMMANDS = {command.name: command for command in _COMMANDS}


def domain_of(recording: object) -> Domain:
    from halocline.io.recordings import CameraRecording, SoundRecording

    if isinstance(recording, SoundRecording):
        return DOMAINS["lofar"]
    return DOMAINS["optics" if isinstance(recording, CameraRecording) else "oawrs"]
