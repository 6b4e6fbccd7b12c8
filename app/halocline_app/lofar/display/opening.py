"""How a newly opened recording is first shown."""

from dataclasses import replace

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar import LofargramSettings
from halocline.lofar.lofargram.grid import Span, plan_grid

_FEWEST_ROWS, _MOST_ROWS, _MOST_SAMPLES = 50, 600, 2**25


def suited(settings: LofargramSettings, recording: SoundRecording) -> LofargramSettings:
    """Carry settings over to a new recording, but for those that it cannot serve."""
    if settings.channel >= recording.channels:
        settings = replace(settings, channel=0)
    if settings.band_hz[0] >= recording.rate_hz / 2:
        settings = replace(settings, band_hz=LofargramSettings().band_hz)
    try:
        plan_grid(recording, settings)
    except InputError:
        settings = replace(settings, bin_hz=None)
    return settings


def opening_span_s(settings: LofargramSettings, recording: SoundRecording) -> Span:
    """All of a short recording, or as much of a long one as can be drawn at once."""
    try:
        step_s = plan_grid(recording, settings).step_s
    except InputError:  # the drawing job will say why
        return 0, recording.duration_s
    span_s = max(min(_MOST_ROWS * step_s, _MOST_SAMPLES / recording.rate_hz), _FEWEST_ROWS * step_s)
    return 0, span_s if recording.duration_s > 2.5 * span_s else recording.duration_s
