"""From sound to a report: the search for lines, and then their gathering into contacts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar import detection
from halocline.lofar.annotations.anchors import Item
from halocline.lofar.annotations.annotation import Annotation, id_of
from halocline.lofar.annotations.editing import overlaid
from halocline.lofar.calibration import Calibration
from halocline.lofar.contacts.gathering import ContactSettings, gather, sorted_out
from halocline.lofar.detection import Detection, DetectionSettings
from halocline.lofar.report import Report
from halocline.progress import Progress, portion, silent
from halocline.settings import lists_settings


@lists_settings(DetectionSettings, ContactSettings)
def detect(samples: ArrayLike, rate_hz: float, **settings: Any) -> Report:
    """Find the tonal lines in sound, and gather them into contacts.

    Parameters
    ----------
    samples
        [time], or [time, channel], with NaN in gaps. Levels are in dB re one unit squared.
    rate_hz
        Samples a second.
    {settings}

    Returns
    -------
    The report. `false_alarm` gates its `present` and `tracks`, but not its `probability`.

    Examples
    --------
    >>> time_s = np.arange(8000) / 250
    >>> noise = np.random.default_rng(0).normal(size=8000)
    >>> found = lofar.detect(np.sin(2 * np.pi * 50 * time_s) + noise, 250)
    >>> found.present, [round(track.frequency_hz) for track in found.tracks]
    (True, [50])
    """
    sound = np.asarray(samples)
    upright = sound.ndim == 1 or (sound.ndim == 2 and len(sound) > sound.shape[1])
    if not upright or sound.dtype.kind not in "iuf":
        raise InputError(
            "The samples must be real numbers, as one channel or as [time, channel], not "
            f"{sound.dtype} of shape {sound.shape}."
        )
    if not 0 < rate_hz < np.inf:
        raise InputError(f"The sample rate must be positive, not {rate_hz}.")
    units = sound if sound.dtype.kind == "f" else sound.astype(float)
    recording = SoundRecording.from_samples(units, float(rate_hz))
    detector, contacts = (
        DetectionSettings.from_values(settings),
        ContactSettings.from_values(settings),
    )
    return detect_recording(recording, detector, contacts=contacts)


def detect_recording(
    recording: SoundRecording,
    settings: DetectionSettings | None = None,
    calibration: Calibration | None = None,
    contacts: ContactSettings | None = None,
    *,
    progress: Progress = silent,
    partial: Callable[[Detection], None] | None = None,
) -> Report:
    """`detect` on a recording of any length, which is read as the search goes.

    Parameters
    ----------
    calibration
        Turns the levels of the report's tables from dBFS into dB re 1 µPa.
    contacts
        The known lines to ignore, and the speed of sound.
    progress
        Is called with the share that is done.
    partial
        Is shown the lines so far, about once a second.

    Examples
    --------
    >>> noise = io.SoundRecording.from_samples(np.random.default_rng(0).normal(size=8000), 250)
    >>> lofar.detect_recording(noise, lofar.DetectionSettings(band_hz=(10, 60))).present
    False
    """
    settings, calibration = settings or DetectionSettings(), calibration or Calibration()
    calibration.offset_db(0)  # a bad curve is refused before the long work
    found = detection.detect_recording(
        recording, settings, progress=portion(progress, 0, 0.95), partial=partial
    )
    lines = Report(
        recording=recording,
        settings=(settings,),
        calibration=calibration,
        detection=found,
        annotations=detected_lines(found, settings),
    )
    return with_contacts(
        lines, recording, contacts or ContactSettings(), portion(progress, 0.95, 1)
    )


def with_contacts(
    report: Report,
    recording: SoundRecording,
    settings: ContactSettings,
    progress: Progress = silent,
) -> Report:
    """The report with its lines gathered afresh. The search is not repeated."""
    cell_hz = report.detection.resolution_hz if report.detection else 1.0
    lines, contacts = gather(report.annotations, recording, settings, progress, cell_hz=cell_hz)
    tracks = tuple(line.as_track() for line in lines if line.stands)
    found = report.detection and replace(report.detection, tracks=tracks)
    return replace(
        report,
        detection=found,
        annotations=lines,
        contacts=contacts,
        settings=(report.detector, settings),
    )


def reviewed(found: Report, kept: Iterable[Item]) -> Report:
    """The report under an analyst's annotations and contacts, which replace what they stand for."""
    known_hz = found.contact_settings.ignore_hz
    marks, contacts = overlaid(
        (*found.annotations, *found.contacts),
        (sorted_out(each, known_hz) if isinstance(each, Annotation) else each for each in kept),
        tolerance_hz=found.detection.resolution_hz if found.detection else 0,
    )
    return replace(found, annotations=marks, contacts=contacts)


def detected_lines(detection: Detection | Report, settings: DetectionSettings) -> list[Annotation]:
    """Return a detection's tracks as annotations that nobody has judged yet.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=8000)
    >>> found = lofar.detect(np.sin(np.arange(8000)) + noise, 250)
    >>> [line.source for line in lofar.detected_lines(found, lofar.DetectionSettings())]
    ['tracker']
    """
    return [
        Annotation.of_track(
            track,
            resolution_hz=detection.resolution_hz,
            score=float(track.score),
            # A track keeps its id from one partial result to the next.
            id=id_of(
                track.channel, settings.method, track.start_s, track.end_s, track.frequency_hz
            ),
            channel=track.channel,
            source=settings.method,
        )
        for track in detection.tracks
    ]
