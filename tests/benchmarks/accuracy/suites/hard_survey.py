"""A survey over a slope, under a summer thermocline, with noise that hides the far ranges.

The product's own simulator makes the scene, so this tests the inversion and its intervals, and not
the model of the loss. Each scene is surveyed three times: told the truth; told a source level and a
target strength that are wrong by the default doubts; and told the wrong sediment.
"""

import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
from figures import Figure

from halocline import oawrs
from halocline.oawrs.maps.earth import from_earth
from halocline.oawrs.simulation.simulator import simulate_survey
from halocline.oawrs.simulation.survey_scene import FISH_STRENGTH_DB
from halocline.oawrs.survey.surveying import survey

SUMMER = np.array([[0, 20, 45, 300], [1520, 1518, 1490, 1493.0]])


def write_scene(folder, seed):
    """The recording, and the settings that describe its sea."""
    downhill = np.exp(2j * np.pi * np.random.default_rng(seed).random())

    def depth_m(places):
        return 140 + 90 * np.tanh((places / downhill).real / 6000) + 6 * np.sin(places.imag / 900)

    scene = oawrs.SceneSettings(scene="survey", seed=seed, noise_db=4)
    recording = simulate_survey(scene, water_depth_m=depth_m, speed_profile=lambda _: SUMMER)
    origin = recording.setup.latitude_deg, recording.setup.longitude_deg
    latitude, longitude = (centre + np.arange(-30, 31) / 240 for centre in origin)
    places = np.array(
        [[from_earth(origin, y, x)[:2] @ [1, 1j] for x in longitude] for y in latitude]
    )
    with h5py.File(folder / "depths.nc", "w") as file:
        file["lat"], file["lon"], file["elevation"] = latitude, longitude, -depth_m(places)
    np.savetxt(folder / "cast.csv", SUMMER.T, "%g", ",", header="Depth,Sound speed", comments="")
    told = {"bathymetry": str(folder / "depths.nc"), "speed_profile": str(folder / "cast.csv")}
    told |= {"pings_averaged": 9, "target_strength_db": FISH_STRENGTH_DB}
    return replace(recording, samples=recording.samples[:]), told


def judge(recording, beams, settings, tally):
    truth, found = recording.truth, survey(recording, oawrs.Recipe().updated(settings), beams)
    shoals, targets = (
        truth[f"{kind}_east_m"] + 1j * truth[f"{kind}_north_m"] for kind in ("shoal", "target")
    )
    listed, points = (
        np.array([complex(i.east_m, i.north_m) for i in items])
        for items in (found.shoals, found.targets)
    )
    for centre, fish in zip(shoals, truth["shoal_fish"], strict=True):
        own = [
            shoal for shoal, at in zip(found.shoals, listed, strict=True) if abs(at - centre) < 500
        ]
        tally["listed"].append(bool(own))
        if own:
            counted, low, high = (
                sum(getattr(s, n) for s in own) for n in ("fish", "fish_low", "fish_high")
            )
            tally["error_db"].append(10 * np.log10(counted / fish))
            tally["covered"].append(low <= fish <= high)
    tally["false"].append(sum(abs(at - shoals).min() > 800 for at in listed))
    tally["false_points"].append(sum(abs(at - targets).min() > 200 for at in points))
    tally["targets"].extend((abs(points[:, None] - targets) < 150).any(axis=0))
    tally["noisy"].append(np.mean(found.map.marks[np.isfinite(found.map.strength_db)] & 2 > 0))


def figures(run):
    told, doubted, wrong = (
        defaultdict(list),
        defaultdict(list),
        defaultdict(lambda: defaultdict(list)),
    )
    for seed in run.seeds(0, 20):
        with tempfile.TemporaryDirectory() as folder:
            recording, settings = write_scene(Path(folder), seed)
            beams = oawrs.form_beams(recording, oawrs.Recipe().updated(settings))
            judge(
                recording,
                beams,
                settings | {"loss_doubt_db": 0, "target_strength_doubt_db": 0},
                told,
            )
            level_db, strength_db = np.random.default_rng(seed).normal(0, 2, 2)
            errors = {"full_scale_db": recording.full_scale_db + level_db}
            judge(
                recording,
                beams,
                settings | errors | {"target_strength_db": FISH_STRENGTH_DB + strength_db},
                doubted,
            )
            sediment = ("silt", "gravel")[seed % 2]
            judge(recording, beams, settings | {"sediment": sediment}, wrong[sediment])
    yield Figure("share of the map marked as noise", np.mean(told["noisy"]), 0.1)
    yield Figure("shoals listed", np.mean(told["listed"]), 0.9)
    yield Figure("false shoals in a survey", np.mean(told["false"]), at_most=0)
    yield Figure("point targets listed", np.mean(told["targets"]), 0.85)
    yield Figure("false point targets in a survey", np.mean(told["false_points"]), at_most=0.5)
    yield Figure(
        "error of their fish, dB RMS", np.sqrt(np.mean(np.square(told["error_db"]))), at_most=0.6
    )
    yield Figure("95 % intervals that hold, with no doubt stated", np.mean(told["covered"]), 0.85)
    yield Figure("95 % intervals that hold, with the doubts", np.mean(doubted["covered"]), 0.85)
    for sediment, tally in wrong.items():
        yield Figure(f"sand called {sediment}: mean error of fish, dB", np.mean(tally["error_db"]))
        yield Figure(f"sand called {sediment}: false shoals in a survey", np.mean(tally["false"]))
