"""Beamforming, charting and the whole imaging job."""

import importlib
import importlib.util
import subprocess
import sys
import types

import numpy as np
from acoular_peer import acoular, far_steering
from harness import PROGRAM, Race, benchmark


def recorded(**scene):
    """A simulated recording with its samples already in memory."""
    from dataclasses import replace

    from halocline import oawrs

    recording = oawrs.simulate(oawrs.SceneSettings(**scene))
    return replace(recording, samples=np.ascontiguousarray(recording.samples[:]))


def arlpy_beamformers():
    """`arlpy.bf` without its package's plotting, which needs Bokeh and an older NumPy."""
    if "arlpy" not in sys.modules:
        if (found := importlib.util.find_spec("arlpy")) is None:
            raise ImportError("arlpy")
        sys.modules["arlpy"] = importlib.util.module_from_spec(found)
        sys.modules["arlpy.plot"] = types.ModuleType("arlpy.plot")
    return importlib.import_module("arlpy.bf")


def race_arlpy(elements, seconds, beams):
    from halocline import oawrs

    recording = recorded(elements=elements, duration_s=seconds)
    recipe = oawrs.Recipe().updated({"beams": beams, "near_field": False})
    setup, channels = recording.setup, np.array(recording.samples[0].T, float, order="C")

    def arlpy():
        from scipy.signal import chirp, fftconvolve

        bf = arlpy_beamformers()
        position_m = np.arange(elements) * setup.element_spacing_m
        bearings = np.linspace(-np.pi / 2, np.pi / 2, beams)
        delays = bf.steering_plane_wave(position_m, setup.sound_speed_mps, bearings)
        summed = bf.delay_and_sum(channels, setup.sample_rate_hz, delays)
        pulse = chirp(np.arange(8000) / 8000, 1700, 1, 1900)
        return fftconvolve(summed, pulse[None, ::-1], "valid", axes=1)

    return Race(lambda: oawrs.form_beams(recording, recipe), {"arlpy and SciPy": arlpy})


@benchmark("OAWRS beams and matched filter, 16 channels, 2 s, 180 beams")
def small_ping(folder):
    return race_arlpy(16, 2, 180)


@benchmark("OAWRS beams and matched filter, 96 channels, 8 s, 640 beams")
def large_ping(folder):
    return race_arlpy(96, 8, 640)


@benchmark("OAWRS bearing-time record, 64 channels, 5 s, 360 beams")
def bearing_time_record(folder):
    from halocline import oawrs

    recording = recorded(scene="ships", elements=64, duration_s=5)
    recipe = oawrs.Recipe().updated({"beams": 360, "time_step_s": 1, "near_field": False})

    def peer():
        ac, sines = acoular(), np.sin(np.linspace(-np.pi / 2, np.pi / 2, 360))
        ac.config.global_caching = "none"
        steering = far_steering(64, recording.setup.element_spacing_m, sines)
        rows = []
        for second in recording.samples[0].reshape(5, 8000, 64):
            # A block must be several times the 140 samples that a wave takes to cross.
            spectra = ac.PowerSpectra(
                source=ac.TimeSamples(data=second, sample_freq=8000),
                block_size=1024,
                window="Hanning",
                overlap="50%",
                ind_low=58,
                ind_high=231,
            )
            former = ac.BeamformerBase(freq_data=spectra, steer=steering, r_diag=False)
            rows.append(sum(former.result[index] for index in range(58, 231)))
        return rows

    return Race(
        lambda: oawrs.form_beams(recording, recipe),
        {"Acoular": peer},
        lambda seconds, _: f"{5 / seconds:.0f} times real time",
    )


@benchmark("OAWRS 40 s ping of 96 channels, file to both maps at 30 m", route="command")
def whole_job(folder):
    from halocline.io import write_recording

    write_recording(folder / "ping.h5", recorded(duration_s=40, dead_channels=1))
    command = [PROGRAM, "image", folder / "ping.h5", "-o", folder / "image.h5", "--pixel-m", "30"]
    return Race(lambda: subprocess.run(command, check=True, capture_output=True))
