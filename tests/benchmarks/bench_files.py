"""Reading recordings. Cases come in pairs, the second ten times the first, to show scaling."""

from datetime import datetime, timedelta

import numpy as np
from harness import Race, benchmark

from halocline.io import open_recording

BLOCK = 2**20


def noise(shape):
    return np.random.default_rng(0).integers(-3000, 3000, shape, np.int16)


def read_through(path):
    sound = open_recording(path)
    for segment in sound.segments:
        for start in range(segment.start, segment.stop, BLOCK):
            sound.read(start, min(start + BLOCK, segment.stop))
    return sound.duration_s


def times_real_time(seconds, duration_s):
    return f"{duration_s / seconds:,.0f} times real time"


def add_sound(suffix, minutes):
    @benchmark(f"Read {minutes} min of 48 kHz {suffix.upper()}")
    def prepare(folder):
        import soundfile

        path = folder / f"a.{suffix}"
        with soundfile.SoundFile(path, "w", 48_000, 1) as file:
            for _ in range(minutes * 60):
                file.write(noise(48_000))

        def peer():
            for _ in soundfile.blocks(path, BLOCK, dtype="float32"):
                pass

        return Race(lambda: read_through(path), {"soundfile": peer}, times_real_time)


def add_deployment(days):
    @benchmark(f"Read a folder of {days} days of five-minute WAV files at 100 Hz")
    def prepare(folder):
        import soundfile

        for number in range(days * 288):
            start = datetime(2025, 1, 1) + timedelta(minutes=5 * number)
            soundfile.write(folder / f"a_{start:%Y%m%dT%H%M%S}Z.wav", np.zeros(30_000, "i2"), 100)
        return Race(lambda: read_through(folder), remark=times_real_time)


def add_channels(channels):
    @benchmark(f"Read every one of {channels:,} channels of HDF5, 10 s at 1 kHz")
    def prepare(folder):
        import h5py

        with h5py.File(folder / "a.h5", "w") as file:
            file.attrs["sample_rate_hz"] = 1000
            samples = file.create_dataset("samples", (10_000, channels), np.int16)
            for start in range(0, 10_000, 100):
                samples[start : start + 100] = noise((100, channels))

        def read():
            samples = open_recording(folder / "a.h5").segments[0].samples
            for start in range(0, 10_000, BLOCK // channels):
                samples[start : start + BLOCK // channels]

        return Race(read)


def add_miniseed(hours):
    @benchmark(f"Read {hours} h of 100 Hz miniSEED")
    def prepare(folder):
        from pymseed import MS3TraceList

        for hour in range(hours):
            traces, start_ns = MS3TraceList(), 10**18 + hour * 3600 * 10**9
            counts = noise(360_000).astype(np.int32)
            traces.add_data("FDSN:XX_A__E_D_H", counts, "i", 100.0, starttime=start_ns)
            traces.to_file(folder / "a.mseed", format_version=2)

        def peer():
            MS3TraceList(folder / "a.mseed", unpack_data=True)

        return Race(lambda: read_through(folder / "a.mseed"), {"pymseed": peer}, times_real_time)


def add_frames(count):
    @benchmark(f"Read {count} frames of 9 × 1600 × 1200 from HDF5")
    def prepare(folder):
        import h5py

        views = noise((3, 3, 1200, 1600)).astype(np.uint8)
        with h5py.File(folder / "a.h5", "w") as file:
            file.attrs["frame_rate_hz"] = 60
            frames = file.create_dataset("frames", (count, *views.shape), np.uint8)
            for time in range(count):
                frames[time] = views

        def play(frames):
            for time in range(count):
                frames[time]

        def peer():
            with h5py.File(folder / "a.h5") as file:
                play(file["frames"])

        return Race(
            lambda: play(open_recording(folder / "a.h5").frames),
            {"h5py": peer},
            lambda seconds, _: f"{count / seconds:.0f} frames a second",
        )


for scale in (1, 10):
    add_sound("wav", 6 * scale)
    add_sound("flac", scale)
    add_deployment(3 * scale)
    add_channels(1000 * scale)
    add_miniseed(6 * scale)
    add_frames(5 * scale)
