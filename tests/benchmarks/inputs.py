"""Small and large recordings for the benchmarks of the commands and the window."""

import subprocess

from harness import PROGRAM

SCENES = {
    "an 8 s ping of 96 channels": "oawrs --duration-s 8 --seed 41",
    "a 40 s ping of 96 channels": "oawrs --duration-s 40 --seed 42",
    "2 min of sound at 1 kHz": "lofar --duration-s 128 --seed 43",
    "1 h of sound at 8 kHz": "lofar --duration-s 3600 --sample-rate-hz 8000 --seed 44",
    "5 bytes in 9 × 240 × 180 video": "optics --message Hello --seed 45",
    "2 bytes in 9 × 1600 × 1200 video": "optics --message Hi --width-px 1600 --seed 46",
}


def halocline(*words):
    subprocess.run([PROGRAM, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def recording(name, folder):
    halocline("simulate", *SCENES[name].split(), "-o", path := folder / "recording.h5")
    return path
