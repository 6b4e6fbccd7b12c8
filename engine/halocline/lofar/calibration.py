"""From shares of full scale to micropascals."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.errors import InputError
from halocline.io.readers.tables import Column, read_table
from halocline.settings import Settings, setting

_FREQUENCY = Column("Frequency (Hz)", aliases=("freq", "f"))
_SENSITIVITY = Column(
    "Sensitivity (dB)",
    aliases=(
        "sens",
        "response",
        "RVS",
        "OCV",
        *(f"Sensitivity dB re {one}V/{micro}Pa" for one in ("1", "") for micro in "µu"),
    ),
)
# No hydrophone comes within this of 1 V/µPa, so smaller figures are a relative response.
_RELATIVE_BELOW_DB = 60.0


@dataclass(frozen=True, kw_only=True)
class Calibration(Settings, key="calibration"):
    """µPa = sample x (Vpp / 2) / 10^((sensitivity + gain) / 20)."""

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
        help="A table of Frequency (Hz) and Sensitivity (dB). It replaces the sensitivity; "
        "a relative response, near 0 dB, is added to it.",
        file="Tables (*.csv *.txt *.tsv)",
        unset="flat",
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
        points_hz, points_db = read_curve(path)
        # Beyond its ends the curve keeps its last value.
        curve_db = np.asarray(np.interp(frequency_hz, points_hz, points_db))
        if np.median(np.abs(points_db)) >= _RELATIVE_BELOW_DB:
            return -np.abs(curve_db)
        if self.sensitivity_db is None:
            raise InputError(f"{path.name} is a relative response. Give the sensitivity too.")
        return nominal_db + curve_db


def read_curve(path: Path) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return a calibration table's frequencies in Hz, ascending, and its values in dB."""
    table = read_table(path, [_FREQUENCY, _SENSITIVITY])
    if len(table) < 2:
        raise InputError(f"{path.name} needs two or more rows of frequency and sensitivity.")
    points_hz, points_db = table.numbers(_FREQUENCY.name), table.numbers(_SENSITIVITY.name)
    for row in np.flatnonzero(points_hz < 0).tolist():
        raise table.fault(row, "a frequency is negative. Put frequency first, then sensitivity.")
    for row in np.flatnonzero(np.abs(points_db - np.median(points_db)) > 100).tolist():
        raise table.fault(row, f"{points_db[row]:g} dB is far from the other rows. Check its sign.")
    order = np.argsort(points_hz, kind="stable")
    conflicting = (np.diff(points_hz[order]) == 0) & (np.diff(points_db[order]) != 0)
    for row in order[1:][conflicting]:
        raise table.fault(row, f"{points_hz[row]:g} Hz has two values. Keep one.")
    return points_hz[order], points_db[order]
