"""The lofargram against scipy.signal.spectrogram, and the tab's first picture of a long file."""

import time

import numpy as np
from harness import Race, benchmark

RATE_HZ = 48_000


def write_noise(path, minutes):
    import soundfile

    minute = np.random.default_rng(0).normal(0, 300, 60 * RATE_HZ).astype(np.int16)
    with soundfile.SoundFile(path, "w", RATE_HZ, 1, "PCM_16") as file:
        for _ in range(minutes):
            file.write(minute)
    return path


def race(folder, minutes, **settings):
    """Both read the file and give 1 Hz bins of Hann windows that overlap by half."""
    import soundfile
    from scipy.signal import spectrogram

    from halocline import lofar
    from halocline.io import open_recording

    path = write_noise(folder / "noise.wav", minutes)
    chosen = lofar.LofargramSettings(bin_hz=1, **settings)

    def scipy_spectrogram():
        samples = soundfile.read(path, dtype="float32")[0]
        return spectrogram(samples, RATE_HZ, "hann", nperseg=RATE_HZ, noverlap=RATE_HZ // 2)

    return Race(
        ours=lambda: lofar.draw(lofar.Lofargram(open_recording(path), chosen)),
        peers={"scipy.signal.spectrogram": scipy_spectrogram},
        remark=lambda seconds, _: f"{60 * minutes / seconds:,.0f} times real time",
    )


@benchmark("Lofargram, 1 min at 48 kHz, 0-200 Hz")
def short(folder):
    return race(folder, 1)


@benchmark("Lofargram, 1 h at 48 kHz, 0-200 Hz")
def hour(folder):
    return race(folder, 60)


@benchmark("Lofargram, 1 h at 48 kHz, levels of the whole band")
def hour_wide(folder):
    return race(folder, 60, band_hz=(0, RATE_HZ / 2), normalise=False)


@benchmark("Lofargram, 1 h at 48 kHz, the whole band normalised (the peer only transforms)")
def hour_wide_normalised(folder):
    return race(folder, 60, band_hz=(0, RATE_HZ / 2))


@benchmark("Lofargram, 1 h at 48 kHz: from opening to the first picture", route="window")
def first_picture(folder):
    from PySide6.QtWidgets import QApplication

    from halocline_app.lofar.view_settings import LineSearch
    from halocline_app.shell.window import Window

    path = write_noise(folder / "noise.wav", 60)
    application = QApplication.instance() or QApplication([])

    window = Window("lofar")
    window.show()
    tab = window.workspace.tab
    tab.model.search.set(LineSearch(find_lines=False))  # or one turn's search would slow the next

    def open_until_drawn():
        window.documents.open_paths([path])
        while window.workspace.opener.busy or tab.display.main.picture is None:
            application.processEvents()
            time.sleep(0.002)
        window.workspace.cancel()

    return Race(ours=open_until_drawn)
