"""The result of a search for lines: contacts, their lines, and the analyst's annotations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.recordings import SoundRecording
from halocline.io.writing.output import refuse_overwriting
from halocline.lofar import exporting
from halocline.lofar.annotations.annotation import Annotation
from halocline.lofar.calibration import Calibration
from halocline.lofar.contacts.contact import Contact
from halocline.lofar.contacts.gathering import ContactSettings
from halocline.lofar.detection import Detection, DetectionSettings
from halocline.results.formats import Format, Formats
from halocline.results.result import BaseResult, Variable
from halocline.settings import Settings, files_named

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMED_OUTSIDE = 3
_FORMATS = Formats(
    Format(label="JSON", suffixes=(".json",), write=exporting.json_file, whole=True),
    Format(label="CSV", suffixes=(".csv",), write=exporting.lines_csv),
    Format(label="CSV of contacts", suffixes=(".contacts.csv",), write=exporting.contacts_csv),
    Format(label="Raven selections", suffixes=(".txt",), write=exporting.raven_table),
    Format(label="Audacity labels", suffixes=(".labels.txt",), write=exporting.audacity_labels),
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Report(BaseResult):
    """What is known about one recording: what `detect` found, and what an analyst marked.

    Every attribute of its `Detection` is one of its own too, such as `present`, `tracks` and
    `probability`. `save` takes .json (the whole result), .csv, .contacts.csv, .txt (Raven) and
    .labels.txt (Audacity), and never writes over a file of the recording.

    Attributes
    ----------
    contacts
        The sources that the lines were gathered into. `lines_of` gives the lines of one.
    annotations
        The lines and boxes. `to_dataframe` has a row for each, with its contact's figures.
    recording
        In a result that was loaded it holds no sound; `origin.open()` opens the files.

    Examples
    --------
    >>> sound = io.SoundRecording.from_samples(np.zeros(20_000), 1000)
    >>> call = lofar.Annotation(start_s=12, end_s=14, low_hz=80, high_hz=160, label="upcall")
    >>> lofar.Report(recording=sound, annotations=[call]).save("marks.json")
    >>> halocline.load("marks.json").annotations[0].label
    'upcall'
    """

    job: ClassVar[str] = "lines"
    columns: ClassVar[tuple[str, ...]] = exporting.LINE_COLUMNS

    recording: SoundRecording
    annotations: Sequence[Annotation]
    contacts: Sequence[Contact] = ()
    calibration: Calibration = field(default_factory=Calibration)
    detection: Detection | None = None
    clipped_seconds: Sequence[int] = ()

    def __post_init__(self) -> None:
        given: Any = self.settings
        groups: Sequence[Settings] = [given] if isinstance(given, Settings) else given
        others = [each for each in groups if not isinstance(each, Calibration)]
        object.__setattr__(self, "settings", (*(others or [DetectionSettings()]), self.calibration))
        if self.origin == Origin():
            object.__setattr__(self, "origin", origin_of(self.recording))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self.detection is None or not hasattr(self.detection, name):
            raise AttributeError(f"This Report has no attribute {name!r}.")
        return getattr(self.detection, name)

    def __dir__(self) -> list[str]:
        found = [each.name for each in fields(Detection)] if self.detection else []
        return [*super().__dir__(), *found]

    @property
    def detector(self) -> DetectionSettings:
        """The settings of the search."""
        return next(each for each in self.settings if isinstance(each, DetectionSettings))

    @property
    def contact_settings(self) -> ContactSettings:
        """The settings by which its lines were gathered."""
        return next((s for s in self.settings if isinstance(s, ContactSettings)), ContactSettings())

    @cached_property
    def offsets_db(self) -> Mapping[str, float]:
        """What turns each line's dBFS into the calibration's `level_unit`, by the line's id."""
        offsets_db = self.calibration.offset_db([each.frequency_hz for each in self.annotations])
        return dict(zip((each.id for each in self.annotations), offsets_db.tolist(), strict=True))

    @property
    def searched(self) -> str:
        """The band that was searched, and the channels if there was a choice, in words."""
        if self.detection is None:
            return ""
        band, channels = "{:g} to {:g} Hz".format(*self.detection.band_hz), self.recording.channels
        if channels == 1:
            return band
        if len(self.detection.channels) == channels:
            return f"{band} of all {channels} channels"
        return f"{band} of channel {self.detector.channel}"

    @property
    def strong_lines_outside(self) -> str:
        """The strongest lines that lie beyond the band and the channels searched, in words."""
        words = "{0.frequency_hz:.1f} Hz ({0.snr_db:.0f} dB)"
        words += " on channel {0.channel}" * (self.recording.channels > 1)
        strongest = self.detection.outside[:_NAMED_OUTSIDE] if self.detection else ()
        return " and ".join(map(words.format, strongest))

    def lines_of(self, contact: Contact) -> list[Annotation]:
        """A contact's lines, from low to high."""
        return self._lines_by_contact.get(contact.id, [])

    def records(self) -> list[dict[str, Any]]:
        """One record for each annotation, with its path. Times are seconds on the timeline."""
        return exporting.line_records(self)

    def contact_rows(self) -> list[dict[str, Any]]:
        """One flat record for each contact."""
        return [
            {name: record[name] for name in exporting.CONTACT_COLUMNS}
            for record in exporting.contact_records(self)
        ]

    @classmethod
    def formats(cls) -> Formats:
        return _FORMATS

    def summary(self) -> dict[str, Any]:
        found = self.detection
        return {
            "present": found and found.present,
            "contacts": sum(each.decision != "rejected" for each in self.contacts),
            "tracks": sum(each.stands for each in self.annotations),
            "searched": self.searched,
            "outside": self.strong_lines_outside,
            "alpha": found and round(found.alpha, 2),
            "clipped_s": len(self.clipped_seconds),
        }

    def rows(self) -> list[dict[str, Any]]:
        return [{name: record[name] for name in self.columns} for record in self.records()]

    def variables(self) -> dict[str, Variable]:
        if (found := self.detection) is None or not found.probability.size:
            raise InputError("This result holds no grid of probabilities. Use its table instead.")
        steps, cells = found.probability.shape
        frequencies_hz = found.band_hz[0] + np.arange(cells) * found.resolution_hz
        return {
            "time": Variable(("time",), (np.arange(steps) + 0.5) * found.time_step_s, "s"),
            "frequency": Variable(("frequency",), frequencies_hz, "Hz"),
            "probability": Variable(("time", "frequency"), found.probability),
        }

    def draw(self, figure: "Figure") -> None:
        from halocline.lofar.plotting import draw_report

        draw_report(self, figure)

    def write_json(self, path: str | PathLike[str]) -> None:
        """`save` as JSON, whatever the suffix."""
        self._write(exporting.json_file, Path(path))

    def write_csv(self, path: str | PathLike[str]) -> None:
        """`save` a row for each annotation, whatever the suffix."""
        self._write(exporting.lines_csv, Path(path))

    def write_raven(self, path: str | PathLike[str]) -> None:
        """`save` a Raven selection table, whatever the suffix."""
        self._write(exporting.raven_table, Path(path))

    def write_audacity(self, path: str | PathLike[str]) -> None:
        """`save` Audacity labels, whatever the suffix."""
        self._write(exporting.audacity_labels, Path(path))

    def _write(self, write: Callable[["Report", Path], None], path: Path) -> None:
        refuse_overwriting(path, [*self.recording.paths, *files_named(*self.settings)])
        write(self, path)

    @cached_property
    def _lines_by_contact(self) -> dict[str | None, list[Annotation]]:
        lines: dict[str | None, list[Annotation]] = {}
        for each in sorted(self.annotations, key=lambda each: each.frequency_hz):
            lines.setdefault(each.contact, []).append(each)
        return lines


def origin_of(recording: SoundRecording) -> Origin:
    """With the identity of each file, unless one has gone since it was opened."""
    try:
        return Origin.stamped(recording)
    except FileNotFoundError:
        return Origin(paths=recording.paths)
