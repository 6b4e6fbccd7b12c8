"""The line detector, with default settings, on what a hydrophone really hears."""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from figures import Figure, Run, halocline
from scenes import ship_scenes

_SECOND = np.arange(ship_scenes.SECONDS) + 0.5
_NEAR_HZ = 0.5
_AUDIBLE_DB = -5  # a line that stands this high in one hertz should be tracked


def figures(run: Run) -> Iterator[Figure]:
    for index, kind in enumerate(("echoes", "striations", "calls")):
        seeds = run.seeds(index, 12)
        tracks = sum(len(_search(run, ship_scenes.make(kind, seed))["tracks"]) for seed in seeds)
        hours = len(seeds) * ship_scenes.SECONDS / 3600
        yield Figure(f"false tracks an hour, {kind}", tracks / hours, at_most=3)
    for index, kind in enumerate(("passage", "traffic"), 3):
        tally = defaultdict(list)
        for seed in run.seeds(index, 12):
            made = ship_scenes.make(kind, seed)
            _judge(made, _search(run, made), tally)
        mean = defaultdict(float, {name: np.mean(values) for name, values in tally.items()})
        yield Figure(f"tracks that follow a real line, {kind}", mean["true"], 0.95)
        yield Figure(f"audible seconds of lines tracked, {kind}", mean["heard"], 0.92)
        yield Figure(f"tracks to a line, {kind}", mean["pieces"], at_most=1.1)
        yield Figure(f"levels within 2 dB, {kind}", mean["level"], 0.9)
        yield Figure(f"harmonic numbers that are right, {kind}", mean["numbered"], 0.95)
        yield Figure(f"shaft lines given their number, {kind}", mean["named"], 0.8)
        yield Figure(f"vessels that are one contact of their own, {kind}", mean["contact"], 0.85)
        yield Figure(f"their shaft rate within 1 %, {kind}", mean["shaft"], 0.8)
        yield Figure(f"closest point: 10 s, 10 % speed, 25 % range, {kind}", mean["closest"], 0.75)


def _search(run: Run, made: ship_scenes.Recording) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        sound, result = Path(folder, "sound.wav"), Path(folder, "lines.json")
        soundfile.write(sound, made.samples, ship_scenes.RATE_HZ, "FLOAT")
        if not halocline(run, "lines", sound, "-o", result, "--band-hz", *ship_scenes.BAND_HZ):
            raise SystemExit(1)
        return json.loads(result.read_text(encoding="utf-8"))


def _judge(
    made: ship_scenes.Recording, found: dict[str, Any], tally: dict[str, list[float]]
) -> None:
    lines, owned = made.lines, defaultdict(list)
    truth_hz = np.array([line.frequency_hz for line in lines])
    covered = np.zeros(truth_hz.shape, bool)
    for track in found["tracks"]:
        alive = (track["start_s"] <= _SECOND) & (track["end_s"] >= _SECOND)
        path_hz = np.interp(_SECOND, track["times_s"], track["frequencies_hz"])
        on = alive & (abs(path_hz - truth_hz) < _NEAR_HZ)
        covered |= on
        best = int(on.sum(axis=1).argmax())
        line, real = lines[best], on[best].sum() >= 0.8 * max(alive.sum(), 1)
        tally["true"].append(real)
        if real:
            owned[best].append(track)
            tally["level"].append(
                abs(track["level_db"] - 10 * np.log10(line.power[alive].mean())) < 2
            )
        if track["harmonic"] and (line.harmonic or not real):
            tally["numbered"].append(real and track["harmonic"] == line.harmonic)
    for index, line in enumerate(lines):
        tally["heard"].extend(covered[index][line.snr_db > _AUDIBLE_DB])
        if owned[index]:
            tally["pieces"].append(len(owned[index]))
            if line.harmonic:
                tally["named"].append(any(t["harmonic"] == line.harmonic for t in owned[index]))

    votes = [Counter() for _ in made.vessels]
    for index, tracks in owned.items():
        for track in tracks:
            votes[lines[index].vessel][track.get("contact")] += track["end_s"] - track["start_s"]
    contacts = {contact["id"]: contact for contact in found.get("contacts", [])}
    chosen = [max(vote, key=vote.__getitem__, default=None) for vote in votes]
    for vessel, vote, name in zip(made.vessels, votes, chosen, strict=True):
        contact = contacts.get(name, {})
        alone = bool(contact) and chosen.count(name) == 1
        tally["contact"].append(alone and vote[name] >= 0.8 * vote.total())
        said = {key: value for key, value in contact.items() if value is not None}
        tally["shaft"].append(abs(said.get("shaft_hz", np.inf) / vessel.shaft_hz - 1) < 0.01)
        tally["closest"].append(
            abs(said.get("closest_s", np.inf) - vessel.closest_s) < 10
            and abs(said.get("speed_mps", np.inf) / vessel.speed_mps - 1) < 0.1
            and abs(said.get("closest_m", np.inf) / vessel.closest_m - 1) < 0.25
        )
