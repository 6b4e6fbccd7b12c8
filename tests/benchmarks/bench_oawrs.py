"""Beamforming, charting and the whole imaging job."""

import importlib
import importlib.util
import subprocess
import sys
import types

import numpy as np
from acoular_peer import bearing_time_record, far_steering, steering_of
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
def even_line(folder):
    from halocline import oawrs

    recording = recorded(scene="ships", elements=64, duration_s=5)
    recipe = oawrs.Recipe().updated({"beams": 360, "time_step_s": 1, "near_field": False})

    def peer():
        sines = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 360))
        steering = far_steering(64, recording.setup.element_spacing_m, sines)
        return bearing_time_record(recording.samples[0], 8000, 1, (450, 1800), steering, 1024)

    return Race(
        lambda: oawrs.form_beams(recording, recipe),
        {"Acoular": peer},
        lambda seconds, _: f"{5 / seconds:.0f} times real time",
    )


def race_irregular(elements, radius_m, speed_mps, rate_hz, seconds, row_s, band_hz, block):
    """One wave from 65° in noise. All three steer as many beams, and ours keeps its checks on."""
    from halocline import io, oawrs

    rng, count = np.random.default_rng(0), round(seconds * rate_hz)
    places = radius_m * np.sqrt(rng.random(elements)) * np.exp(2j * np.pi * rng.random(elements))
    positions_m, hz = np.c_[places.real, places.imag], np.fft.rfftfreq(count, 1 / rate_hz)
    early_s = (places * np.exp(-1j * np.radians(90 - 65))).real / speed_mps
    wave = np.fft.rfft(rng.normal(size=count))[:, None] * np.exp(2j * np.pi * np.outer(hz, early_s))
    samples = (np.fft.irfft(wave, count, 0) + rng.normal(size=(count, elements))).astype("f4")
    recording = io.ArrayRecording.from_samples(
        samples, element_position_m=positions_m, sample_rate_hz=rate_hz, sound_speed_mps=speed_mps
    )
    recipe = oawrs.Recipe().updated({"beams": 360, "time_step_s": row_s, "band_hz": band_hz})
    bearing_deg = np.arange(360) + 0.5

    def acoular():
        steering = steering_of(positions_m, np.radians(bearing_deg), speed_mps)
        rows = bearing_time_record(samples, rate_hz, row_s, band_hz, steering, block)
        return bearing_deg[rows.argmax(axis=1)]

    def obspy():
        from obspy import Stream, Trace
        from obspy.signal.array_analysis import array_processing

        stream = Stream([Trace(one, {"sampling_rate": rate_hz}) for one in samples.T.copy()])
        for trace, (x_km, y_km) in zip(stream, positions_m / 1000, strict=True):
            trace.stats.coordinates = {"x": x_km, "y": y_km, "elevation": 0.0}
        most, times = 1000 / speed_mps, stream[0].stats  # its grid is a square: 19 by 19
        found = array_processing(
            *(stream, block / rate_hz, 1.0, -most, most, -most, most, most / 9, -1e9, -1e9),
            *(*band_hz, times.starttime, times.endtime, 0),
            coordsys="xy",
            timestamp="julsec",
        )
        return found[:, 3] % 360

    return Race(
        lambda: bearing_deg[oawrs.form_beams(recording, recipe).cbf[0].argmax(axis=1)],
        {"ObsPy": obspy, "Acoular": acoular},
        accuracy=lambda found_deg: f"bearing {abs(np.median(found_deg) - 65):.1f}° off",
    )


@benchmark("OAWRS irregular array, 18 channels, 1 h at 20 Hz, 360 beams")
def seismic_array(folder):
    return race_irregular(18, 10_000, 8000, 20, 3600, 60, (0.5, 2), 256)


@benchmark("OAWRS irregular array, 48 channels, 3 s at 8 kHz, 360 beams")
def hydrophone_array(folder):
    return race_irregular(48, 6, 1500, 8000, 3, 1, (450, 1800), 512)


@benchmark("OAWRS 40 s ping of 96 channels, file to both maps at 30 m", route="command")
def whole_job(folder):
    from halocline.io import write_recording

    write_recording(folder / "ping.h5", recorded(duration_s=40, dead_channels=1))
    command = [PROGRAM, "image", folder / "ping.h5", "-o", folder / "image.h5", "--pixel-m", "30"]
    return Race(lambda: subprocess.run(command, check=True, capture_output=True))


@benchmark("OAWRS 40 s ping of 96 channels, file to its list of contacts", route="command")
def list_only(folder):
    from halocline.io import write_recording

    write_recording(folder / "ping.h5", recorded(duration_s=40))
    command = [PROGRAM, "image", folder / "ping.h5", "-o", folder / "contacts.json"]
    return Race(lambda: subprocess.run(command, check=True, capture_output=True))
