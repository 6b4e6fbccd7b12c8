"""Binary SAC: one channel after a header of fixed size."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.lazy import Box, Fetched
from halocline.io.readers.formats import SAC_HEADER_BYTES, sac_byte_order
from halocline.io.timeline.stretches import Stretch

_UNSET = -12345
_NAME_PLACES = (608, 440, 464, 600)  # of network, station, location and channel


def read_sac(path: Path) -> Stretch:
    with naming(path):
        with path.open("rb") as file:
            head = file.read(SAC_HEADER_BYTES)
        if (order := sac_byte_order(head)) is None:
            raise InputError("It is not binary SAC. Convert it to that, or to miniSEED.")
        reals, whole = (
            np.frombuffer(head, f"{order}f4", 70),
            np.frombuffer(head, f"{order}i4", 40, 280),
        )
        if whole[35] == 0 or whole[15] not in (1, _UNSET) or not 0 < reals[0] < np.inf:
            raise InputError("It is not an evenly sampled time series.")
        length = min(int(whole[9]), (path.stat().st_size - SAC_HEADER_BYTES) // 4)
        if not length:
            raise InputError("It holds no samples.")

    def fetch(box: Box) -> NDArray[Any]:
        with naming(path, ValueError):
            return np.array(np.memmap(path, f"{order}f4", "r", SAC_HEADER_BYTES, (length, 1))[box])

    # The interval is in single precision, so the simpler of it and the rate is what was meant.
    interval_s, rate_hz = float(str(reals[0])), float(f"{1 / float(reals[0]):.6g}")
    names = [head[place : place + 8].decode("latin-1").strip(" \0") for place in _NAME_PLACES]
    name = ".".join("" if part == str(_UNSET) else part for part in names)
    cut = f"{path.name} is cut short: it has {length:,} of {whole[9]:,} samples."
    return Stretch(
        path=path,
        samples=Fetched((length, 1), np.float32, fetch),
        rate_hz=rate_hz if abs(rate_hz * interval_s - 1) < 2e-7 else 1 / interval_s,
        start_time=_start_time(whole[:6].tolist(), float(reals[5])),
        resolution_s=1e-3,
        channel_names=(name,) if name.strip(".") else (),
        notices=(cut,) if length < whole[9] else (),
    )


def _start_time(reference: list[int], begin_s: float) -> datetime | None:
    year, day, hour, minute, second, millisecond = reference
    if not (
        1900 < year < 2200 and all(0 <= n < 1000 for n in reference[1:]) and abs(begin_s) < 1e9
    ):
        return None
    seconds = second + millisecond / 1000 + (0 if begin_s == _UNSET else begin_s)
    return datetime(year, 1, 1, tzinfo=UTC) + timedelta(day - 1, seconds, 0, 0, minute, hour)
