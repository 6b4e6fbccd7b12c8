"""A report on a Matplotlib figure: the lofargram, with each line between two rails."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.lofargram.grid import LofargramSettings, Span
from halocline.lofar.lofargram.picture import Picture, draw
from halocline.lofar.lofargram.spectra import Lofargram
from halocline.lofar.report import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CELLS = 2**20
_RAIL_SHARE = 0.008  # of the band: how far a rail runs from its line
_NAMED_CONTACTS = 10


def draw_report(report: Report, figure: "Figure") -> None:
    axes, recording = figure.subplots(), report.recording
    top_hz = max((1.1 * each.high_hz for each in report.annotations), default=200)
    band_hz = report.detection.band_hz if report.detection else (0, top_hz)
    if (picture := _picture(report, band_hz)) is not None:
        low_db, high_db = np.nanpercentile(picture.levels_db, (30, 99.8))
        image = axes.imshow(
            picture.levels_db.T,
            origin="lower",
            aspect="auto",
            extent=(*picture.span_s, *picture.band_hz),
            cmap="gray_r",
            vmin=low_db,
            vmax=max(high_db, low_db + 12),
        )
        figure.colorbar(image, label=picture.unit)
    colours = {each.id: f"C{number % 10}" for number, each in enumerate(report.contacts, 1)}
    rails_hz = np.array([-1, 1]) * _RAIL_SHARE * (band_hz[1] - band_hz[0])
    for mark in report.annotations:
        colour = colours.get(mark.contact or "", "C0")
        if mark.stands:
            axes.plot(mark.times_s, mark.frequencies_hz[:, None] + rails_hz, color=colour, lw=0.7)
        elif not mark.is_line:
            span_s = (mark.start_s, mark.end_s)
            axes.fill_between(span_s, mark.low_hz, mark.high_hz, fc="none", ec=colour)
    for number, contact in enumerate(report.contacts[:_NAMED_CONTACTS], 1):
        name = (contact.label or f"Contact {number}").replace("$", r"\$")
        axes.plot([], [], color=colours[contact.id], label=name)
        if contact.closest_s is not None:
            axes.axvline(contact.closest_s, color=colours[contact.id], ls=":")
    if report.contacts:
        axes.legend(loc="upper right")
    axes.set(xlim=(0, recording.duration_s), ylim=band_hz)
    axes.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
    axes.set_title(recording.name, parse_math=False)


def _picture(report: Report, band_hz: Span) -> Picture | None:
    """From the report's own sound, or else from its files if they are still there."""
    settings = LofargramSettings(band_hz=band_hz, channel=report.detector.channel)
    for get in (lambda: report.recording, report.origin.open):
        with suppress(InputError):
            if isinstance(sound := get(), SoundRecording):
                return draw(Lofargram(sound, settings), most_cells=_CELLS)
    return None
