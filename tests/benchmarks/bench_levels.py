"""Band levels against pypam, and the long view of a year.

pypam pins old libraries, so it runs in the environment whose interpreter PYPAM_PYTHON names.
"""

import os
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
from duty_cycles import plain_hours
from harness import Race, benchmark
from inputs import halocline

_PYPAM = """
import sys, numpy, pyhydrophone
from pypam.acoustic_file import AcuFile
recorder = pyhydrophone.soundtrap.SoundTrap("SoundTrap", "300", 1, sensitivity=-170)
sound, output, rate = sys.argv[1], sys.argv[2], int(sys.argv[3])
for _ in sys.stdin:
    bands = AcuFile(sound, recorder, 1.0, gridded=False).hybrid_millidecade_bands(
        nfft=rate, binsize=60.0, band=[0, rate // 2]
    )
    numpy.save(output, bands["millidecade_bands"].values)
    print("done", flush=True)
"""


def _race(minutes, rate_hz, folder):
    from halocline import io, lofar

    (written,) = plain_hours(folder / "sound", 1, 60 * minutes, rate_hz).iterdir()
    path, output = written.rename(folder / "1.240301000000.wav"), folder / "pypam.npy"

    def ours():
        calibration = lofar.Calibration(sensitivity_db=-170)
        return lofar.band_levels(io.open_recording(path), None, calibration).psd_db

    @cache
    def peer():
        """It stays up between turns, so that its imports are not timed."""
        if not (python := os.environ.get("PYPAM_PYTHON")):
            raise ImportError
        words = [python, "-c", _PYPAM, path, output, str(rate_hz)]
        return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def pypam():
        print(file=peer().stdin, flush=True)
        next(line for line in peer().stdout if line == "done\n")
        return np.load(output)

    def accuracy(psd_db):
        # pypam keeps the offset in the first two bands, and half of the density in the last.
        error_db = np.abs(psd_db - ours()[: len(psd_db)])[:, 2:-1].max()
        return f"{error_db:.3f} dB from ours at most" if error_db else ""

    return Race(
        ours,
        peers={"pypam": pypam},
        remark=lambda seconds, _: f"{60 * minutes / seconds:,.0f} times real time",
        accuracy=accuracy,
    )


benchmark("Levels, 30 min at 48 kHz")(partial(_race, 30, 48_000))
benchmark("Levels, 5 min at 8 kHz")(partial(_race, 5, 8000))
benchmark("Levels, 5 min at 384 kHz")(partial(_race, 5, 384_000))


@benchmark("Levels, a week of 10 min an hour at 2 kHz, to netCDF", route="command")
def _command(folder):
    sound = plain_hours(folder / "sound", 168, 600, 2000)
    return Race(partial(halocline, "levels", sound, "-o", folder / "levels.nc"))


def _reopen(hours, folder):
    sound = plain_hours(folder / "sound", hours, 600, 200)
    halocline("levels", sound, "-o", folder / "levels.nc", "--store", folder / "store")
    words = [sys.executable, Path(__file__).with_name("long_view_timing.py"), sound]
    return Race(partial(subprocess.check_output, words, text=True), remark=lambda _, s: s.strip())


for _hours in (876, 8760):
    _title = f"Long view of {_hours:,} files of 10 min at 200 Hz: start, reopen and pan"
    benchmark(_title, route="command")(partial(_reopen, _hours))
