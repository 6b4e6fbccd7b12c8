"""Imaging, with default settings, on arrays as they are towed."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from figures import Figure, Run, halocline
from scenes import sea_scenes
from scenes.sea_scenes import Floats, Places
from scipy.signal import find_peaks
from suites.imaging_runs import PIXEL_M, findings, mapped, places_of

_BEAM_RAD = sea_scenes.SPEED_MPS / sea_scenes.CENTRE_HZ / (64 * sea_scenes.SPACING_M)


def figures(run: Run) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "recording.h5")
        for index, shape in enumerate(sea_scenes.SHAPES):
            yield from _shape(run, source, shape, run.seeds(index, 6))
        yield from _weak_targets(run, source)
        yield from _passive(run, source)


def _shape(run: Run, source: Path, shape: str, seeds: range) -> Iterator[Figure]:
    placed, widths, ghosts_db, ripples_db = [], [], [], []
    for seed in seeds:
        truth = sea_scenes.ping(source, shape, seed)
        if (found := mapped(run, source, "deconvolved")) is None:
            break
        places, level = found
        clear, peaks_db = _abeam(source, places)[1], []
        for target in truth.targets:
            near = np.where(abs(places - target) < 700, level, -np.inf)
            top = near >= near.max() - 6
            placed.append(abs(places[top].mean() - target) < 100)
            widths.append(top.sum() * PIXEL_M**2 / (150 * abs(target) * _BEAM_RAD))
            peaks_db.append(near.max())
        # A straight array cannot tell a target from its mirror image; a bowed one can.
        for place in [*truth.targets, *([] if shape.startswith("bowed") else truth.mirrors)]:
            clear &= abs(places - place) > 500
        ghosts_db.append(level[clear].max() - np.median(peaks_db))

        sea_scenes.ping(source, shape, seed, target_db=None)
        if (found := mapped(run, source, "deconvolved")) is None:
            break
        bearing_deg, clear = _abeam(source, found[0])
        even = 10 ** (found[1] / 10) * np.cos(np.radians(bearing_deg))  # beams widen off broadside
        sectors = [even[clear & (abs(bearing_deg - at) < 10)].mean() for at in range(-50, 51, 20)]
        ripples_db.append(np.ptp(10 * np.log10(sectors)))
    yield Figure(f"targets within 100 m, {shape}", np.mean(placed or [0]), 0.9)
    yield Figure(f"their width in beams, {shape}", np.median(widths or [np.inf]), at_most=0.5)
    yield Figure(f"highest ghost dB, {shape}", np.median(ghosts_db or [np.inf]), at_most=-21)
    yield Figure(
        f"ripple of an even seabed dB, {shape}", np.median(ripples_db or [np.inf]), at_most=1.5
    )


def _weak_targets(run: Run, source: Path) -> Iterator[Figure]:
    found, false = [], []
    for seed in run.seeds(6, 30):
        truth = sea_scenes.ping(source, "straight", seed, target_db=4)
        if (said := findings(run, source)) is None:
            break
        contacts = places_of(said["contacts"])
        misses_m = abs(contacts[abs(contacts) > 1500, None] - np.r_[truth.targets, truth.mirrors])
        found.extend((misses_m < 150).any(axis=0).reshape(2, -1).any(axis=0))
        false.append(np.sum((misses_m > 250).all(axis=1)))
    yield Figure("4 dB targets listed as contacts", np.mean(found or [0]), 0.75)
    yield Figure(
        "false contacts in a ping, sides counted apart", np.mean(false or [np.inf]), at_most=0.5
    )


def _passive(run: Run, source: Path) -> Iterator[Figure]:
    tally, seconds = defaultdict(list), np.arange(120) + 0.5
    for seed in run.seeds(7, 6):
        truth_deg, boat = sea_scenes.passive(source, seed)
        calm = np.convolve(boat, np.ones(7), "same") == 0
        times_s, bearing_deg, record = _record(run, source)
        for second, row in zip(times_s.astype(int), record, strict=True):
            peaks = bearing_deg[find_peaks(row, np.nanmedian(row) + 3, prominence=3)[0]]
            misses = abs(peaks[:, None] - truth_deg[:, second])
            if calm[second]:
                tally["shown"].extend((misses < 1).any(axis=0))
                tally["invented"].append(np.sum((misses > 2).all(axis=1)))
        followed = np.zeros(truth_deg.shape, bool)
        for contact in (findings(run, source) or {}).get("contacts", []):
            path_deg = np.interp(
                seconds, contact["times_s"], contact["bearings_deg"], np.nan, np.nan
            )
            on, alive = abs(path_deg - truth_deg) < 1, calm & np.isfinite(path_deg)
            if alive.any():
                best = (on & alive).sum(axis=1).argmax()
                followed[best] |= on[best]
                tally["true"].extend(on[best, alive])
                tally["contacts"].append(1)
        tally["followed"].extend(followed[:, calm].ravel())
        tally["ships"].append(len(truth_deg))
    yield Figure("ships that show as a peak, passive", np.mean(tally["shown"]), 0.85)
    yield Figure("false peaks in a row, passive", np.mean(tally["invented"]), at_most=0.05)
    yield Figure("seconds of ships that a contact follows", np.mean(tally["followed"]), 0.9)
    yield Figure("seconds of contacts on their own ship", np.mean(tally["true"] or [0]), 0.95)
    yield Figure(
        "contacts to a ship", sum(tally["contacts"]) / sum(tally["ships"]) or np.inf, at_most=1.2
    )


def _abeam(source: Path, places: Places) -> tuple[Floats, Any]:
    """Each place's bearing, and whether it is within 60 degrees of broadside and 2 to 5.5 km."""
    with h5py.File(source) as file:
        ahead = np.exp(1j * np.radians(90 - file.attrs["axis_deg"]))
    bearing_deg = np.degrees(np.arcsin(np.cos(np.angle(places / ahead))))
    return bearing_deg, (abs(bearing_deg) < 60) & (abs(places) > 2000) & (abs(places) < 5500)


def _record(run: Run, source: Path) -> tuple[Floats, Floats, Floats]:
    result = source.with_name("record.h5")
    if not halocline(run, "image", source, "-o", result):
        raise SystemExit(1)
    with h5py.File(result) as file:
        return file["polar/time_s"][:], file["polar/bearing_deg"][:], file["polar/deconvolved"][:]
