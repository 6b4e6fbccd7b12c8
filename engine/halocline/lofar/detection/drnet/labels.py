"""An analyst's labels, as DRNet learns from them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from halocline.array_types import Floats
from halocline.errors import InputError
from halocline.io import open_recording
from halocline.io.recordings import SoundRecording
from halocline.lofar.detection.settings import DetectionSettings


@dataclass(frozen=True)
class LabelledRecording:
    recording: SoundRecording
    settings: DetectionSettings  # the channel, band and resolution that the labels were made at
    tracks: Sequence[tuple[Floats, Floats]] = ()  # each one's times and frequencies
    noise_s: Sequence[tuple[float, float]] = ()  # stretches without lines


def read_labels(path: Path) -> LabelledRecording:
    """The accepted tracks and marked noise of a JSON export, with the recording that it names.

    A recording that has moved is looked for beside the export.
    """
    try:
        export = json.loads(path.read_bytes())
        settings = DetectionSettings.from_values(export["settings"])
        files = [Path(name) for name in export["recording"]["files"]]
        rate_hz = float(export["recording"]["sample_rate_hz"])
        rows = [*export["tracks"], *export["annotations"]]
        own = [row for row in rows if row["channel"] == settings.channel]
        tracks = [
            (np.array(row["times_s"], float), np.array(row["frequencies_hz"], float))
            for row in own
            if row["decision"] == "accepted" and row["times_s"]
        ]
        noise_s = [
            (float(r["start_s"]), float(r["end_s"])) for r in own if r["decision"] == "noise"
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} cannot be read as an export of lines. Export JSON from the Lofargram tab."
        ) from error
    if not (files and (tracks or noise_s)):
        raise InputError(
            f"{path} holds no accepted track or marked noise of a recording on disk. "
            "Label one in the Lofargram tab, and export it again."
        )
    files = [file if file.exists() else path.with_name(file.name) for file in files]
    recording = open_recording(files, kind="sound", overrides={"sample_rate_hz": rate_hz})
    assert isinstance(recording, SoundRecording)
    return LabelledRecording(recording, settings, tracks, noise_s)
