"""Run an installed or frozen program as a user would, away from the checkout and its environment.

python packaging/check_installed.py PROGRAM [--quick]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import foreign_files
import h5py
import numpy as np

_LINE_HZ, _RATE_HZ, _NOISE = 60.0, 1000, 0.05
_SENSITIVITY_DB = -170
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


def check_tows(installed: Installed) -> None:
    installed.run("simulate oawrs -o tow.h5 --scene survey")
    installed.run("image tow.h5 -o survey.json --target-strength-db -42")
    assert installed.result("survey.json")["shoals"][0]["fish"] > 0
    installed.run(
        "simulate oawrs -o pings.h5 --scene points --elements 32 --pings 2 --duration-s 4"
    )
    installed.run("image pings.h5 -o pings.mp4 --method cbf")
    for log in foreign_files.write_ship_logs(installed.folder):
        start = f"{foreign_files.START:%Y-%m-%dT%H:%M:%S}"
        installed.run(f"image oawrs.h5 -o placed.json --navigation {log} --start-utc {start}")
        assert abs(installed.result("placed.json")["contacts"][0]["latitude_deg"] - 60) < 0.1, log


def check_lines(installed: Installed) -> None:
    time_s = np.arange(32 * _RATE_HZ) / _RATE_HZ
    samples = np.random.default_rng(0).normal(0, _NOISE, len(time_s))
    samples += 0.02 * np.sin(2 * np.pi * _LINE_HZ * time_s)
    foreign_files.write_sounds(sounds := installed.folder / "sounds", samples, _RATE_HZ)
    installed.run("batch lines sounds/* -o batch")
    installed.run("lines sounds/blosc.h5 -o drnet.json --method drnet")
    for name in (*(f"batch/{path.stem}.json" for path in sounds.iterdir()), "drnet.json"):
        assert abs(installed.result(name)["tracks"][0]["frequency_hz"] - _LINE_HZ) < 1, name
    installed.run("simulate lofar -o lofar.h5 --scene passage --duration-s 300")
    installed.run("lines lofar.h5 -o vessel.json")
    assert installed.result("vessel.json")["contacts"]


def check_levels(installed: Installed) -> None:
    density_db = 10 * np.log10(_NOISE**2 / (_RATE_HZ / 2)) - _SENSITIVITY_DB
    for curve in foreign_files.write_curves(installed.folder, _SENSITIVITY_DB):
        installed.run(f"levels sounds/flac.flac -o levels.nc --calibration-curve {curve} --store s")
        with h5py.File(installed.folder / "levels.nc") as file:
            assert abs(np.nanmedian(file["psd"][:]) - density_db) < 0.5, curve


def check_decoding(installed: Installed) -> None:
    installed.run("simulate optics -o optics.h5 --message OK")
    with h5py.File(installed.folder / "optics.h5") as file:
        frames, rate_hz = file["frames"][:], round(file.attrs["frame_rate_hz"])
    foreign_files.write_views(installed.folder, frames, rate_hz)
    foreign_files.write_lens(installed.folder / "lens.yaml")
    stacks = f"stacks --frame-rate-hz {rate_hz} --calibration lens.yaml"
    for arguments in ("optics.h5", "optics.h5 --method cnn-bilstm", "videos", stacks):
        installed.run(f"decode {arguments} -o bits.json")
        assert installed.result("bits.json")["bits"] == np.unpackbits(bytearray(b"OK")).tolist()


def check_the_rest(installed: Installed) -> None:
    """The window, and the libraries that only some paths load."""
    for tab in ("tow", "lofar", "optics"):
        installed.run(f"{tab}.h5 --screenshot {tab}.png")
        assert (installed.folder / f"{tab}.png").stat().st_size > 80_000, f"{tab} drew no picture"
    installed.run("image oawrs.h5 -o map.tif --method cbf --latitude-deg 60 --longitude-deg 5")
    installed.run("stills --screenshot stills.png")
    for network in (
        "unrolled",
        "unet",
        "floor",
        "drnet --validation-examples 32",
        "cnn-bilstm --scenes 4",
    ):
        installed.run(f"train {network} -o own.safetensors --minutes 0.001")


def main(program: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        installed = Installed(Path(program).absolute(), Path(folder))
        check_imaging(installed)
        if "--quick" not in options:
            check_tows(installed)
            check_lines(installed)
            check_levels(installed)
            check_decoding(installed)
            check_the_rest(installed)


if __name__ == "__main__":
    main(*sys.argv[1:])
