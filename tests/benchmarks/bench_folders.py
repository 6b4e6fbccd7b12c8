"""Opening a deployment, which reads every file's header and no samples."""

from datetime import datetime, timedelta

import numpy as np
from harness import Race, benchmark

from halocline.io import open_recording


def add_deployment(days):
    @benchmark(f"Open {days} day folders of hourly WAV files")
    def prepare(folder):
        import soundfile

        for hour in range(24 * days):
            start = datetime(2025, 1, 1) + timedelta(hours=hour)
            (day := folder / f"{start:%Y-%m-%d}").mkdir(exist_ok=True)
            soundfile.write(day / f"1234.{start:%y%m%d%H%M%S}.wav", np.zeros(1000, "i2"), 1000)

        def peer():
            for path in sorted(folder.rglob("*.wav")):
                soundfile.info(path)

        return Race(lambda: open_recording(folder), {"soundfile": peer})


for days in (36, 365):
    add_deployment(days)
