"""Run an installed or frozen program as a user would, away from the checkout and its environment.

python packaging/check_installed.py PROGRAM [--quick]
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import av
import cv2
import h5py
import hdf5plugin
import numpy as np
import scipy.io
import soundfile

_LINE_HZ, _RATE_HZ = 60.0, 1000
_STILLS = ("png", "jpg", "tif", "bmp", "pgm")
_CODECS = {
    "libx264": {"crf": "10"},
    "libx265": {"crf": "10", "preset": "ultrafast", "x265-params": "log-level=none"},
    "ffv1": {},
}
_KEPT = ("DISPLAY", "XAUTHORITY", "QT_QPA_PLATFORM", "SYSTEMROOT", "USERNAME", "LANG")


class Installed:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        homes = ("HOME", "USERPROFILE", "HALOCLINE_HOME", "TEMP", "LOCALAPPDATA")
        self._environment = {name: os.environ[name] for name in _KEPT if name in os.environ}
        self._environment |= {"PATH": os.defpath} | dict.fromkeys(homes, str(folder))

    def run(self, line: str) -> None:
        print(f"halocline {line}", flush=True)
        command = [self.program, *line.split()]
        place = {"cwd": self.folder, "env": self._environment}
        ended = subprocess.run(command, **place, stderr=subprocess.PIPE, text=True, timeout=600)
        assert ended.returncode == 0 and "Warning" not in ended.stderr, ended.stderr

    def result(self, name: str) -> dict:
        return json.loads((self.folder / name).read_text(encoding="utf-8"))


def check_imaging(installed: Installed) -> None:
    installed.run("simulate oawrs -o oawrs.h5")
    installed.run("image oawrs.h5 -o image.h5")
    with h5py.File(installed.folder / "image.h5") as file:
        before, after = file["polar/cbf"][:], file["polar/deconvolved"][:]
    assert 0.1 < np.nanmedian(np.abs(after - before)) < 6, (
        "deconvolution changed too little or much"
    )


def check_lines(installed: Installed) -> None:
    time_s = np.arange(64 * _RATE_HZ) / _RATE_HZ
    samples = np.random.default_rng(0).normal(0, 0.05, len(time_s))
    samples += 0.02 * np.sin(2 * np.pi * _LINE_HZ * time_s)
    with h5py.File(installed.folder / "lofar.h5", "w") as file:
        file.create_dataset("samples", data=samples, **hdf5plugin.Blosc())
        file.attrs["sample_rate_hz"] = _RATE_HZ
    soundfile.write(installed.folder / "sound.flac", samples, _RATE_HZ)
    scipy.io.savemat(installed.folder / "matlab.mat", {"x": samples, "sample_rate_hz": _RATE_HZ})
    installed.run("batch lines lofar.h5 sound.flac matlab.mat -o batch")
    installed.run("lines lofar.h5 -o drnet.json --method drnet")
    for name in ("batch/lofar.json", "batch/sound.json", "batch/matlab.json", "drnet.json"):
        assert abs(installed.result(name)["tracks"][0]["frequency_hz"] - _LINE_HZ) < 1, name


def check_decoding(installed: Installed) -> None:
    installed.run("simulate optics -o optics.h5 --message OK")
    with h5py.File(installed.folder / "optics.h5") as file:
        frames, rate_hz = file["frames"][:], round(file.attrs["frame_rate_hz"])
    (installed.folder / "stills").mkdir()
    for (row, col), suffix in zip(np.ndindex(3, 3), cycle(_STILLS)):
        cv2.imwrite(str(installed.folder / f"stills/{row}_{col}.{suffix}"), frames[0, row, col])
    (installed.folder / "videos").mkdir()
    for (row, col), codec in zip(np.ndindex(3, 3), cycle(_CODECS)):
        _write_video(
            installed.folder / f"videos/{row}_{col}.mkv", frames[:, row, col], codec, rate_hz
        )
    for arguments in ("optics.h5", "optics.h5 --method cnn-bilstm", "videos"):
        installed.run(f"decode {arguments} -o bits.json")
        assert installed.result("bits.json")["bits"] == np.unpackbits(bytearray(b"OK")).tolist()


def _write_video(path: Path, pictures: np.ndarray, codec: str, rate_hz: int) -> None:
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate_hz, _CODECS[codec])
        stream.height, stream.width = pictures.shape[1:]
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        file.mux(stream.encode())


def check_the_rest(installed: Installed) -> None:
    """The window, and the libraries that only some paths load."""
    for tab in ("oawrs", "lofar", "optics"):
        installed.run(f"{tab}.h5 --screenshot {tab}.png")
        assert (installed.folder / f"{tab}.png").stat().st_size > 80_000, f"{tab} drew no picture"
    installed.run("image oawrs.h5 -o map.tif --method cbf --latitude-deg 60 --longitude-deg 5")
    installed.run("stills --screenshot stills.png")
    for network in ("unrolled", "unet", "drnet --validation-examples 32", "cnn-bilstm --scenes 4"):
        installed.run(f"train {network} -o own.safetensors --minutes 0.001")


def main(program: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        installed = Installed(Path(program).absolute(), Path(folder))
        check_imaging(installed)
        if "--quick" not in options:
            check_lines(installed)
            check_decoding(installed)
            check_the_rest(installed)


if __name__ == "__main__":
    main(*sys.argv[1:])
