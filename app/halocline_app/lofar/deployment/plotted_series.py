"""The plotted series as CSV tables. Each function gathers one, and returns the work to write it."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from halocline.errors import InputError
from halocline.io.writing.output import write_csv
from halocline.lofar.levels.level_files import utc_text, write_spectra
from halocline.settings import Settings
from halocline_app.lofar.long_view.calendar_pane import HourlyContacts
from halocline_app.lofar.long_view.long_model import LongModel
from halocline_app.lofar.model import LofarModel
from halocline_app.shell.jobs import Write

_NOT_YET = "The long view has not been drawn. Open it with Tools > Long view, and wait for it."


def long_term_average(model: LongModel) -> Write:
    """A row for each column in view that holds sound, with the chosen band's level first."""
    if (picture := model.picture) is None:
        raise InputError(_NOT_YET)
    levels, average, (start_s, end_s) = picture.levels, picture.average, model.places_s
    edges_s = average.edges_s
    seen = (edges_s[1:] > start_s) & (edges_s[:-1] < end_s) & np.isfinite(picture.band_db)
    names = ["start_utc", "start_s", "end_s", "statistic", "broadband_db", "level_unit", "psd_unit"]
    names += [f"psd_{centre_hz:.7g}_hz" for centre_hz in levels.frequencies_hz]

    def row(column: int) -> list[Any]:
        first_s, last_s = picture.ruler.span_s((edges_s[column], edges_s[column + 1]))
        when = [_utc(levels.start_time, first_s), round(first_s, 3), round(last_s, 3)]
        band = [round(picture.band_db[column], 2), levels.level_unit, levels.density_unit]
        return [*when, picture.statistic, *band, *average.levels_db[column].astype(float).round(2)]

    return _table(names, map(row, np.flatnonzero(seen).tolist()), levels.settings)


def percentile_spectra(model: LongModel) -> Write:
    if (spectra := model.spectra.value) is None:
        raise InputError(_NOT_YET)
    return lambda path, _: write_spectra(spectra.levels, path, spectra.distribution)


def contacts_by_hour(hourly: HourlyContacts | None, settings: Sequence[Settings]) -> Write:
    if hourly is None or not hourly.searched_s.any():
        raise InputError("No deployment has been searched. Choose Search all, under Deployment.")
    columns = np.column_stack([hourly.starts_s, hourly.sound_s, hourly.searched_s, hourly.counts])
    rows = (
        [_utc(hourly.start_time, row[0]), *row[:3], int(row[3]) if row[2] else None]
        for row in columns[hourly.sound_s > 0].round(3).tolist()
    )
    return _table(["start_utc", "start_s", "sound_s", "searched_s", "contacts"], rows, settings)


def average_spectrum(model: LofarModel) -> Write:
    """Every bin of the spectrum beside the lofargram, which is thinned only for the screen."""
    span_s, band_hz = (model.selection.value or model.view).span_s, model.view.band_hz
    rows: list[list[Any]] = []
    for pictures in model.shown:
        drawn, picture = pictures.drawn.value, pictures.sharpest(span_s, band_hz)
        if drawn is None or picture is None or not pictures.shows(model.view):
            raise InputError("The lofargram has not been drawn yet. Wait for it.")
        lofargram, frequencies_hz = drawn.lofargram, picture.frequencies_hz
        seen = (
            (frequencies_hz > 0) & (frequencies_hz >= band_hz[0]) & (frequencies_hz <= band_hz[1])
        )
        about = [lofargram.calibration.density_unit, *span_s, lofargram.suppression]
        levels_db = picture.average_spectrum_db(span_s).round(3)
        rows += [[*pair, *about] for pair in np.column_stack([frequencies_hz, levels_db])[seen]]
    names = ["frequency_hz", "psd_db", "unit", "start_s", "end_s", "suppression"]
    return _table(names, rows, (model.lofargram.value, model.calibration.value))


def _utc(start: datetime | None, time_s: float) -> str:
    return utc_text(start and start + timedelta(seconds=round(time_s, 3)))


def _table(names: list[str], rows: Iterable[list[Any]], settings: Sequence[Settings]) -> Write:
    return lambda path, _: write_csv(path, names, rows, settings=settings)
