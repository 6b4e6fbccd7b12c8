"""The three fields of work. Each one's code is imported only when it is needed."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from halocline.settings import Settings
    from halocline_app.cli.declarations import Job, Simulator, Training


@dataclass(frozen=True)
class Domain:
    name: str  # of its package, and in `--tab` and `simulate`
    title: str
    kind: str  # of the recordings that it takes
    command: str
    purpose: str
    networks: tuple[str, ...]

    @property
    def job(self) -> "Job":
        return import_module(f"halocline_app.{self.name}.commands").JOB

    @property
    def simulator(self) -> "Simulator":
        return import_module(f"halocline_app.{self.name}.commands").SIMULATOR

    @property
    def trainings(self) -> "dict[str, Training]":
        return import_module(f"halocline_app.{self.name}.commands").TRAININGS

    @property
    def setup(self) -> "type[Settings]":
        """The values that a file states, and that the user may override."""
        from halocline.io.recordings import ArraySetup, CameraSetup, SoundSetup

        return {"array": ArraySetup, "sound": SoundSetup, "cameras": CameraSetup}[self.kind]


_ALL = (
    Domain("oawrs", "OAWRS", "array", "image", "Image line-array data", ("unrolled", "unet")),
    Domain("lofar", "Lofargram", "sound", "lines", "Find tonal lines in sound", ("drnet",)),
    Domain("optics", "Optics", "cameras", "decode", "Decode a light in video", ("cnn-bilstm",)),
)
DOMAINS = {domain.name: domain for domain in _ALL}


def domain_of(recording: object) -> Domain:
    from halocline.io.recordings import CameraRecording, SoundRecording

    if isinstance(recording, SoundRecording):
        return DOMAINS["lofar"]
    return DOMAINS["optics" if isinstance(recording, CameraRecording) else "oawrs"]
