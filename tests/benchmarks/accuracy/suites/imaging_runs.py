"""Runs `halocline image`, and reads its map or its list."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from figures import Run, halocline
from scenes.sea_scenes import Floats, Places

PIXEL_M = 20


def mapped(run: Run, source: Path, layer: str, *options: object) -> tuple[Places, Floats] | None:
    result = source.with_name("image.h5")
    if not halocline(run, "image", source, "-o", result, "--pixel-m", PIXEL_M, *options):
        return None
    with h5py.File(result) as file:
        chart = file["map"]
        if layer not in chart:
            return None
        places = chart["east_m"][:] + 1j * chart["north_m"][:][:, None]
        return places, np.nan_to_num(chart[layer][:], nan=-np.inf)


def findings(run: Run, source: Path, *options: object) -> dict[str, Any] | None:
    result = source.with_name("findings.json")
    if not halocline(run, "image", source, "-o", result, *options) or h5py.is_hdf5(result):
        return None
    return json.loads(result.read_text(encoding="utf-8"))


def places_of(listed: list[dict[str, Any]]) -> Places:
    return np.array([item["east_m"] + 1j * item["north_m"] for item in listed], complex)
