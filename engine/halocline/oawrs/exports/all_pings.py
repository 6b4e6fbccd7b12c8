"""Every ping of a recording in one file. They are imaged one at a time, so memory does not grow."""

import json
from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Floats
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.io.writing.hdf5_output import new_hdf5
from halocline.io.writing.output import atomic_path, plain, provenance
from halocline.oawrs.array.navigation import placed_pings
from halocline.oawrs.array.towing import towed
from halocline.oawrs.beamforming.forming import form_beams, is_active
from halocline.oawrs.contacts.contact import Contact
from halocline.oawrs.contacts.listing import list_contacts
from halocline.oawrs.exports import hdf5, lists
from halocline.oawrs.imaging import image, track_of
from halocline.oawrs.maps.levels import LevelScale, colour_range_db
from halocline.oawrs.result import Findings, Result
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress, portion, silent

Pixels = NDArray[np.uint8]
_FRAMES_A_SECOND = 4
_PANEL_PX = 720
_SURVEY = "scattering_strength"
_RING, _TRACK, _TEXT = (255, 92, 138), (221, 228, 236), (255, 255, 255)


def write_stack(result: Result, path: Path, progress: Progress = silent) -> None:
    """`result` whole, as ever, and each ping in the same layout under /pings/N."""
    recording = _pings_of(result)
    with new_hdf5(path) as file:
        hdf5.write_header(file, result)
        hdf5.write_parts(file, result)
        for recipe, step in _each(recording, result.recipe, progress):
            one = image(recording, recipe, progress=step)
            hdf5.write_parts(file.create_group(f"pings/{recipe.pings.ping}"), one)


def write_table(result: Result, path: Path, progress: Progress = silent) -> None:
    lists.write_table(_all_contacts(result, progress), path)


def write_geojson(result: Result, path: Path, progress: Progress = silent) -> None:
    lists.placed_origin_deg(result.active, result.origin_deg)  # before the work
    lists.write_geojson(_all_contacts(result, progress), path)


def _all_contacts(result: Result, progress: Progress) -> Findings:
    recording, contacts = _pings_of(result), list[Contact]()
    for recipe, step in _each(recording, result.recipe.updated({"pings_averaged": 1}), progress):
        beams, last = form_beams(recording, recipe, step), contacts[-1].id if contacts else 0
        found = list_contacts(beams, LevelScale.of(recording, beams, recipe.level), recipe)
        contacts += [replace(contact, id=last + contact.id) for contact in found]
    shared = {field.name: getattr(result, field.name) for field in fields(Findings)}
    return replace(Findings(**shared), contacts=tuple(contacts), shoals=(), survey_unit="")


def write_film(result: Result, path: Path, progress: Progress = silent) -> None:
    """CBF beside the survey or deconvolved map, on one chart and one scale of levels throughout."""
    import av

    recording = _pings_of(result)
    stage = _Stage(result, recording)
    recipe = result.recipe.updated({"pixel_m": stage.pixel_m})
    if result.survey is not None:  # it is shown in place of the deconvolved map
        recipe = recipe.updated({"method": "cbf"})
    with atomic_path(path) as scratch, av.open(str(scratch), "w", "mp4") as container:
        container.metadata["comment"] = json.dumps(plain(provenance(*result.settings)))
        stream = container.add_stream("h264", _FRAMES_A_SECOND, {"crf": "16", "preset": "veryfast"})
        stream.height, stream.width = stage.shape[0], 2 * stage.shape[1]
        for one, step in _each(recording, recipe, progress):
            pixels = stage.frame(image(recording, one, progress=step))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def _pings_of(result: Result) -> ArrayRecording:
    source = result.source or result.origin.open()
    if not (isinstance(source, ArrayRecording) and is_active(source, result.recipe)):
        raise InputError("Only element data with a pulse has pings. Export this result alone.")
    if result.source is None:  # as it was corrected
        source = replace(source, setup=source.setup.updated(result.settings[0].values()))
    return towed(source, result.recipe)


def _each(
    recording: ArrayRecording, recipe: Recipe, progress: Progress
) -> Iterator[tuple[Recipe, Progress]]:
    """Pings that are averaged slide along by one. Those that the log does not place are skipped."""
    count = recording.samples.shape[0]
    placed = placed_pings(recording)
    run = min(recipe.pings.pings_averaged, count)
    firsts = [first for first in range(count - run + 1) if placed[first : first + run].all()]
    for done, first in enumerate(firsts):
        step = portion(progress, done / len(firsts), (done + 1) / len(firsts))
        yield recipe.updated({"ping": first + 1}), step


class _Stage:
    """The part of the map that all pings cover, in pixels that each one's map shares."""

    def __init__(self, result: Result, recording: ArrayRecording) -> None:
        assert result.map is not None
        chart, pose, track = result.map, result.beams.frames[0].pose, track_of(recording)
        here_m = np.array([pose.east_m, pose.north_m])
        self._path_m = np.column_stack([track.east_m, track.north_m]) if track else here_m[None]
        self._path_m = self._path_m[np.isfinite(self._path_m).all(axis=1)]
        corners_m = np.array([chart.east_m[[0, -1]], chart.north_m[[0, -1]]]).T - here_m
        if track is not None:  # it may turn, so the image may lie on any side
            corners_m = np.abs(corners_m).max() * np.array([[-1, -1], [1, 1]])
        low_m, high_m = (
            self._path_m.min(axis=0) + corners_m[0],
            self._path_m.max(axis=0) + corners_m[1],
        )
        self.pixel_m = float((high_m - low_m).max() / _PANEL_PX)
        self._first = np.floor(low_m / self.pixel_m).astype(int)
        width, height = 2 * np.ceil((high_m - low_m) / self.pixel_m / 2).astype(
            int
        )  # players need even sides
        self.shape = int(height), int(width)
        cbf_db = colour_range_db(result.polar["cbf"]) or (0.0, 1.0)
        self._range_db = {"cbf": cbf_db, "deconvolved": cbf_db}
        if (surveyed := result.map_variables().get(_SURVEY)) is not None:
            self._range_db = {"cbf": cbf_db, _SURVEY: colour_range_db(surveyed.values) or cbf_db}

    def frame(self, result: Result) -> Pixels:
        layers = result.map_variables()
        blank = np.full_like(layers["cbf"].values, np.nan)
        images = {name: layers[name].values if name in layers else blank for name in self._range_db}
        return np.hstack([self._panel(result, *named) for named in images.items()])

    def _panel(self, result: Result, name: str, image_db: Floats) -> Pixels:
        import cv2

        assert result.map is not None
        chart, (low_db, high_db) = result.map, self._range_db[name]
        left, bottom = self._pixels(np.array([chart.east_m[0], chart.north_m[0]]))
        move = np.array([[1.0, 0, left], [0, -1, bottom]])
        level_db = cv2.warpAffine(
            image_db, move, self.shape[::-1], flags=cv2.INTER_NEAREST, borderValue=np.nan
        )
        shade = np.clip(np.nan_to_num((level_db - low_db) / (high_db - low_db)), 0, 1)
        pixels = cv2.applyColorMap((255 * shade).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[..., ::-1]
        pixels = np.ascontiguousarray(pixels * ~np.isnan(level_db)[..., None])
        cv2.polylines(pixels, [self._pixels(self._path_m)], False, _TRACK, 1, cv2.LINE_AA)
        pose = result.beams.frames[0].pose
        rings = [((c.east_m, c.north_m), 8, _RING) for c in result.echoes]
        for place_m, radius, colour in chain(rings, [((pose.east_m, pose.north_m), 3, _TRACK)]):
            cv2.circle(
                pixels, self._pixels(np.array(place_m)).tolist(), radius, colour, 1, cv2.LINE_AA
            )
        title = {"cbf": "CBF"}.get(name, name.replace("_", " ").capitalize())
        across_m = self.shape[1] * self.pixel_m
        scales = f"{low_db:g} to {high_db:g} dB, {across_m:,.5g} m across"
        text = f"{title}, ping {result.recipe.pings.ping}, {scales}"
        cv2.putText(pixels, text, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _TEXT, 1, cv2.LINE_AA)
        return pixels

    def _pixels(self, places_m: NDArray[np.float64]) -> NDArray[np.int32]:
        """Column and row, with north up."""
        cells = np.rint(places_m / self.pixel_m) - self._first
        return np.asarray(cells * [1, -1] + [0, self.shape[0] - 1], np.int32)
