"""Levels as CF netCDF, which holds them whole, and as CSV."""

import csv
import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from halocline import __version__
from halocline.io.faults import naming
from halocline.io.origin import Origin
from halocline.io.writing.hdf5_output import checked_hdf5
from halocline.io.writing.output import atomic_path, provenance_columns, write_csv
from halocline.lofar.calibration import Calibration
from halocline.lofar.levels.band_levels import BandLevels, LevelSettings
from halocline.lofar.levels.bands import Bands
from halocline.lofar.levels.distribution import Distribution
from halocline.lofar.levels.minutes import ROW_S
from halocline.lofar.levels.table import LevelTable, to_steps
from halocline.results.formats import Format, Formats
from halocline.results.loading import HEADER_ATTRIBUTE
from halocline.results.result import Variable

_LONG_NAMES = {
    "time": "Start of the minute",
    "frequency": "Centre of the hybrid millidecade band",
    "psd": "Mean-square sound pressure spectral density level, one-sided",
    "effort": "Sound that stands behind the minute",
    "clipped": "Sound that reaches full scale, counted in half seconds",
    "calibration": "Added to levels relative to full scale",
    "broadband_level": "Sound pressure level of the broad band",
    "decidecade": "Centre of the decidecade band",
    "decidecade_level": "Sound pressure level of the decidecade band",
    "psd_mean": "Spectral density level of all the sound, averaged in power",
    "percentile": "Share of the minutes that are quieter",
    "psd_percentile": "Percentile of the spectral density level",
    "psd_bin": "Centre of a 1 dB bin of the spectral density level",
    "spectral_probability_density": "Share of the minutes in the bin",
}
_METHOD = (
    "One-second Hann windows that overlap by half, averaged in power over each minute, in the "
    "hybrid millidecade bands of Martin and others (2021). The offset is removed."
)


def write_netcdf(levels: BandLevels, path: Path) -> None:
    import h5netcdf

    start, variables = levels.start_time, levels.lesser_variables()
    times_s = np.round(levels.times_s + (start.timestamp() if start else 0), 6)
    unit = "seconds since 1970-01-01 00:00:00" if start else "s"
    variables["time"] = Variable(("time",), times_s, unit)
    variables["time_bounds"] = Variable(("time", "bound"), np.add.outer(times_s, [0, ROW_S]))
    special: dict[str, dict[str, Any]] = {
        "time": {"standard_name": "time", "calendar": "standard", "axis": "T"} if start else {},
        "frequency": {"standard_name": "sound_frequency"},
        "psd": {"cell_methods": "time: mean", "ancillary_variables": "effort clipped"},
        "broadband_level": {"band_hz": levels.broadband_hz},
    }
    header = levels.header() | {"start_utc": start and start.isoformat()}
    with checked_hdf5(path) as (hdf5, check), h5netcdf.File(hdf5, "w") as file:
        file.attrs["Conventions"] = "CF-1.8"
        file.attrs["title"] = "Hybrid millidecade sound levels"
        file.attrs["source"] = f"Halocline {__version__}"
        file.attrs["comment"] = _METHOD
        file.attrs[HEADER_ATTRIBUTE] = json.dumps(header)
        for each in variables.values():
            for axis, length in zip(each.axes, each.values.shape, strict=True):
                if axis not in file.dimensions:
                    file.dimensions[axis] = length

        def create(name: str, axes: tuple[str, ...], dtype: Any, unit: str) -> Any:
            if name.endswith("_bounds"):  # CF has them take their axis's attributes
                return file.create_variable(name, axes, dtype)
            made = file.create_variable(
                name, axes, dtype, fillvalue=None if name in axes else np.nan
            )
            bounds = {"bounds": f"{name}_bounds"} if f"{name}_bounds" in variables else {}
            described = {"long_name": _LONG_NAMES[name], "units": unit}
            made.attrs.update(described | bounds | special.get(name, {}))
            return made

        for name, each in sorted(variables.items(), key=lambda item: item[0] not in item[1].axes):
            made = create(name, each.axes, each.values.dtype, each.unit)
            if each.values.size:
                made[...] = each.values
        psd = create("psd", ("time", "frequency"), np.float32, levels.density_unit)
        for rows in levels.table.chunks():
            psd[rows] = levels.psd_rows_db(rows)
            check()


def read_result(path: Path, stored: Mapping[str, Any], origin: Origin) -> BandLevels:
    from halocline.io.readers.containers.hdf5_files import open_hdf5

    start = stored["start_utc"] and datetime.fromisoformat(stored["start_utc"])
    with naming(path, KeyError), open_hdf5(path) as file:
        bounds_hz, offsets_db = file["frequency_bounds"][...], file["calibration"][...]
        bands = Bands(file["frequency"][...], np.append(bounds_hz[:, 0], bounds_hz[-1, 1]))
        starts_s = np.round(file["time"][...] - (start.timestamp() if start else 0), 6)
        table = LevelTable.blank(bands, starts_s)
        table.sound_s[:], table.clipped_s[:] = file["effort"][...], file["clipped"][...]
        for rows in table.chunks():
            table.steps[rows] = to_steps(file["psd"][rows] - offsets_db)
    settings = tuple(kind.from_values(stored["settings"]) for kind in (LevelSettings, Calibration))
    return BandLevels(
        origin=origin, settings=settings, table=table, offsets_db=offsets_db, start_time=start
    )


def write_minutes(levels: BandLevels, path: Path) -> None:
    """A row a minute. A year has 10^8 cells, so the densities take a short cut to their text."""
    records, made_by = levels.rows(), provenance_columns(*levels.settings)
    made_by = {"level_unit": levels.level_unit, "psd_unit": levels.density_unit, **made_by}
    names = [f"psd_{centre_hz:.7g}_hz" for centre_hz in levels.frequencies_hz]
    pattern = ",".join(["%.2f"] * len(names))
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        ended, open_ended = csv.writer(file), csv.writer(file, lineterminator=",")
        ended.writerow([*records[0], *names, *made_by])
        for rows in levels.table.chunks():
            for record, psd_db in zip(records[rows], levels.psd_rows_db(rows), strict=True):
                start, *numbers = record.values()
                open_ended.writerow([utc_text(start), *(n if n == n else "" for n in numbers)])
                file.write((pattern % tuple(psd_db.tolist())).replace("nan", "") + ",")
                ended.writerow(made_by.values())


def write_spectra(levels: BandLevels, path: Path, spread: Distribution | None = None) -> None:
    """A row a band, with its mean and its percentiles."""
    spread = spread or levels.distribution()
    names = ["frequency_hz", "low_hz", "high_hz", "mean_db"]
    names += [f"percentile_{percent:g}_db" for percent in spread.percents]
    columns = [levels.frequencies_hz, levels.table.bands.bounds_hz, spread.mean_db]
    values = np.column_stack([*columns, spread.percentiles_db.T]).round(3).tolist()
    rows = ([*row, levels.density_unit] for row in values)
    write_csv(path, [*names, "unit"], rows, settings=levels.settings)


def utc_text(moment: datetime | None) -> str:
    if moment is None:
        return ""
    digits = "milliseconds" if moment.microsecond else "seconds"
    return moment.replace(tzinfo=None).isoformat(timespec=digits) + "Z"


FORMATS = Formats(
    Format(label="netCDF", suffixes=(".nc",), write=write_netcdf, whole=True),
    Format(label="CSV", suffixes=(".csv",), write=write_minutes),
    Format(label="CSV of percentile spectra", suffixes=(".spectra.csv",), write=write_spectra),
)
