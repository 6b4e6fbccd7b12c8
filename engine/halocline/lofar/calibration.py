"""From shares of full scale to micropascals."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.errors import InputError
from halocline.io.readers.curves import Curve, read_curve
from halocline.settings import Settings, setting

# No hydrophone comes within this of 1 V/µPa, so smaller figures are a relative response.
_RELATIVE_BELOW_DB = 60.0


@dataclass(frozen=True, kw_only=True)
class Calibration(Settings, key="calibration"):
    """µPa = sample x (Vpp / 2) / 10^((sensitivity + gain) / 20).

    Examples
    --------
    >>> lofar.Calibration(sensitivity_db=-170, gain_db=12).offset_db([100]).tolist()
    [158.0]
    """

    sensitivity_db: float | None = setting(
        None,
        help="The hydrophone's sensitivity in dB re 1 V/µPa, such as -170. A positive figure is "
        "an end-to-end calibration, as SoundTrap quotes it, and goes with 2 V peak to peak.",
        low=-300,
        high=300,
        unset="uncalibrated",
    )
    gain_db: float = setting(0.0, help="Gain between hydrophone and converter.", low=-300, high=200)
    peak_to_peak_v: float = setting(
        2.0, help="The voltage that spans the converter's full scale.", low=1e-6, high=1e3
    )
    calibration_curve: str | None = setting(
        None,
        label="Curve",
        help="Frequency and sensitivity, in a table, a workbook or netCDF. It replaces the "
        "sensitivity; a relative response, near 0 dB, is added to it.",
        file="Curves (*.csv *.txt *.tsv *.tf *.xlsx *.xls *.ods *.nc *.mat)",
        unset="flat",
    )
    curve_column: str | None = setting(
        None,
        help="In a sheet of several hydrophones, this one's column: its number, or a word of its "
        "heading.",
        advanced=True,
    )

    @property
    def calibrated(self) -> bool:
        return self.sensitivity_db is not None or bool(self.calibration_curve)

    @property
    def level_unit(self) -> str:
        return "dB re 1 µPa" if self.calibrated else "dBFS"

    @property
    def density_unit(self) -> str:
        return "dB re 1 µPa²/Hz" if self.calibrated else "dBFS/Hz"

    def offset_db(self, frequency_hz: ArrayLike) -> NDArray[np.float64]:
        """Return what turns dBFS into `level_unit` at each frequency."""
        frequency_hz = np.asarray(frequency_hz, dtype=float)
        if not self.calibrated:
            return np.zeros_like(frequency_hz)
        full_scale_db = 20 * math.log10(self.peak_to_peak_v / 2)
        return full_scale_db - self._sensitivity_db(frequency_hz) - self.gain_db

    def _sensitivity_db(self, frequency_hz: NDArray[np.float64]) -> NDArray[np.float64]:
        nominal_db = -abs(self.sensitivity_db or 0.0)
        if not self.calibration_curve:
            return np.full_like(frequency_hz, nominal_db)
        path = Path(self.calibration_curve)
        points_hz, points_db = _curve(path, self.curve_column, _version(path))
        # Beyond its ends the curve keeps its last value.
        curve_db = np.asarray(np.interp(frequency_hz, points_hz, points_db))
        if np.median(np.abs(points_db)) >= _RELATIVE_BELOW_DB:
            return -np.abs(curve_db)
        if self.sensitivity_db is None:
            raise InputError(f"{path.name} is a relative response. Give the sensitivity too.")
        return nominal_db + curve_db


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


@lru_cache(4)
def _curve(path: Path, column: str | None, version: object) -> Curve:
    """Every picture and track asks for it, so it is read again only once its file has changed."""
    return read_curve(path, column)
