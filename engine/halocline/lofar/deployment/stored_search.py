"""A search for lines and contacts that goes a piece at a time, and stores each as it comes."""

import functools
import json
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from halocline.array_types import Float64s, Indices, Mask
from halocline.errors import InputError
from halocline.io.identity import code_identity, file_identity
from halocline.io.origin import Origin
from halocline.io.recordings import SoundRecording
from halocline.io.writing.output import plain
from halocline.lofar.annotations.anchors import retimed
from halocline.lofar.annotations.annotation import id_of
from halocline.lofar.deployment.pieces import plan_pieces, segments_within
from halocline.lofar.deployment.stitching import stitched
from halocline.lofar.deployment.store import Fingerprints, Store, open_store
from halocline.lofar.detection import DetectionSettings
from halocline.lofar.exporting import json_values
from halocline.lofar.finding import detect_recording
from halocline.lofar.lofargram.grid import Span
from halocline.lofar.report import Report
from halocline.lofar.storing import read_result
from halocline.progress import Progress, portion, silent
from halocline.settings import files_named

_OUTLINE, _WHOLE = b"o", b"w"  # end the keys of a piece's two entries
_NOISE_APART_S, _MOST_NOISE_S = 600.0, 1800.0
_SHOWING_INTERVAL_S = 1.0


class Sighting(NamedTuple):
    """A contact within one piece, without its lines."""

    start_s: float
    end_s: float
    closest_s: float | None
    id: str


@dataclass(frozen=True, eq=False)
class Outline:
    """How far a search has come, and when it found contacts. It is small even for a year."""

    pieces_s: Float64s  # [piece, (start, end)]
    searched: Mask
    sightings: tuple[Sighting, ...]


class StoredSearch:
    """Searches a deployment, and never the same sound twice with the same settings.

    Parameters
    ----------
    store
        The folder that keeps the results, which may be the one that keeps the levels.

    Examples
    --------
    >>> sound = np.sin(np.arange(8000)) + np.random.default_rng(0).normal(size=8000)
    >>> io.write_recording("sound.h5", io.SoundRecording.from_samples(sound, 250))
    >>> search = lofar.StoredSearch(io.open_recording("sound.h5"), store="store")
    >>> search.run().searched.tolist()
    [True]
    >>> [round(track.frequency_hz) for track in search.report().tracks]
    [40]
    """

    def __init__(
        self,
        recording: SoundRecording,
        settings: DetectionSettings | None = None,
        *,
        store: str | PathLike[str],
    ) -> None:
        if not recording.paths:
            raise InputError("A stored search needs files. Write the recording to one first.")
        self.recording, self.settings = recording, settings or DetectionSettings()
        self._folder = Path(store)
        self._pieces = plan_pieces(recording)
        self.pieces_s = self._pieces / recording.rate_hz

    def pieces_in(self, span_s: Span | None) -> Indices:
        start_s, end_s = span_s or (-np.inf, np.inf)
        return np.flatnonzero((self.pieces_s[:, 1] > start_s) & (self.pieces_s[:, 0] < end_s))

    def outline(self) -> Outline:
        """What the store holds so far."""
        with open_store(self._folder, self.recording) as store:
            return self._outline(store)

    def run(
        self,
        span_s: Span | None = None,
        *,
        progress: Progress = silent,
        partial: Callable[[Outline], None] | None = None,
    ) -> Outline:
        """Search the pieces that a span touches (by default all), unless they are stored.

        A piece that is silent or too short stays unsearched, and is an error only if all are.
        """
        wanted, refusals, shown_at_s = self.pieces_in(span_s), [], -np.inf
        with open_store(self._folder, self.recording) as store:
            missing = [n for n in wanted.tolist() if store.get(self._keys[n] + _OUTLINE) is None]
            shares = np.cumsum([0, *np.diff(self.pieces_s[missing]).ravel()]).tolist()
            for piece, before_s, after_s in zip(missing, shares, shares[1:], strict=False):
                share = portion(progress, before_s / shares[-1], after_s / shares[-1])
                share(0)
                try:
                    found = self._search(piece, share)
                except InputError as refusal:
                    refusals.append(refusal)
                    continue
                seen = [(c.start_s, c.end_s, c.closest_s, c.id) for c in found.contacts]
                store.put(self._keys[piece] + _WHOLE, _packed(found))
                store.put(self._keys[piece] + _OUTLINE, json.dumps(plain(seen)).encode())
                store.save()
                if partial and time.monotonic() > shown_at_s + _SHOWING_INTERVAL_S:
                    partial(self._outline(store))
                    shown_at_s = time.monotonic()
            if refusals and len(refusals) == len(wanted):
                raise refusals[0]
            return self._outline(store)

    def report(self, span_s: Span | None = None, *, progress: Progress = silent) -> Report:
        """The stored lines and contacts of the pieces that a span touches. Nothing is searched.

        Its `analysed_s` is the sound that has been searched, and it has no `probability`.
        """
        lines, contacts, detections, families = [], [], [], 0
        wanted = self.pieces_in(span_s).tolist()
        with open_store(self._folder, self.recording) as store:
            for done, piece in enumerate(wanted):
                progress(done / len(wanted))
                if (value := store.get(self._keys[piece] + _WHOLE)) is None:
                    continue
                found = read_result(self._folder, json.loads(zlib.decompress(value)), Origin())
                start_s, end_s = self.pieces_s[piece].tolist()
                later = functools.partial(np.add, start_s)
                for line in found.annotations:
                    family = None if line.family is None else line.family + families
                    lines.append(retimed(replace(line, family=family), later))
                contacts += [retimed(each, later) for each in found.contacts]
                families += 1 + max((line.family or 0 for line in found.annotations), default=-1)
                assert found.detection is not None
                detections.append(replace(found.detection, tracks=(), analysed_s=end_s - start_s))
        detection = None
        if detections:
            best = max(detections, key=lambda each: each.score)
            touching = self._pieces[1:, 0] == self._pieces[:-1, 1]
            cuts_s = self.pieces_s[1:, 0][touching].tolist()
            lines, contacts = stitched(lines, contacts, cuts_s, best.resolution_hz)
            alphas = [each.alpha for each in detections if np.isfinite(each.alpha)]
            detection = replace(
                best,
                tracks=tuple(line.as_track() for line in lines),
                analysed_s=sum(each.analysed_s for each in detections),
                alpha=float(np.median(alphas)) if alphas else np.nan,
            )
        return Report(
            origin=self._origin,
            recording=self.recording,
            settings=(self.settings,),
            detection=detection,
            annotations=lines,
            contacts=contacts,
        )

    @functools.cached_property
    def _origin(self) -> Origin:
        return Origin.stamped(self.recording)

    @functools.cached_property
    def _noise(self) -> tuple[int, int] | None:
        """The samples on which the threshold is set."""
        if self.settings.noise_stretch_s is None:
            return None
        start_s, end_s = self.settings.noise_stretch_s
        rate_hz = self.recording.rate_hz
        return round(start_s * rate_hz), round(min(end_s, start_s + _MOST_NOISE_S) * rate_hz)

    @functools.cached_property
    def _keys(self) -> list[bytes]:
        values = replace(self.settings, noise_stretch_s=None).values()
        named = [file_identity(path) for path in files_named(self.settings) if path.is_file()]
        fingerprints = Fingerprints(self.recording, code_identity(), values, named)
        noise = fingerprints.of(*self._noise) if self._noise else b""
        return [fingerprints.of(start, stop) + noise for start, stop in self._pieces.tolist()]

    def _search(self, piece: int, progress: Progress) -> Report:
        """The piece is a recording of its own, which the marked noise follows after a gap."""
        (start, stop), rate_hz = self._pieces[piece].tolist(), self.recording.rate_hz
        segments, settings = segments_within(self.recording, start, stop), self.settings
        if self._noise is not None:
            at = stop - start + round(_NOISE_APART_S * rate_hz)
            segments += segments_within(self.recording, *self._noise, at)
            noise_s = at / rate_hz, (at + self._noise[1] - self._noise[0]) / rate_hz
            settings = replace(settings, noise_stretch_s=noise_s)
        alone = SoundRecording(name=self.recording.name, segments=tuple(segments), rate_hz=rate_hz)
        found = detect_recording(alone, settings, progress=progress)

        def own(name: str) -> str:
            """Two pieces may find lines that are alike in all that their ids are made from."""
            return id_of(self._keys[piece], name)

        end_s = (stop - start) / rate_hz
        lines = [
            replace(line, id=own(line.id), contact=line.contact and own(line.contact))
            for line in found.annotations
            if line.start_s < end_s
        ]
        contacts = [
            replace(each, id=own(each.id)) for each in found.contacts if each.start_s < end_s
        ]
        return replace(found, annotations=lines, contacts=contacts)

    def _outline(self, store: Store) -> Outline:
        entries = [store.get(key + _OUTLINE) for key in self._keys]
        sightings = (
            Sighting(zero_s + start_s, zero_s + end_s, closest_s and zero_s + closest_s, name)
            for zero_s, entry in zip(self.pieces_s[:, 0].tolist(), entries, strict=True)
            if entry
            for start_s, end_s, closest_s, name in json.loads(entry)
        )
        searched = np.array([entry is not None for entry in entries])
        return Outline(self.pieces_s, searched, tuple(sightings))


def _packed(found: Report) -> bytes:
    """Without the grid of probabilities, and without digits that only take up room."""
    values = json_values(found)
    del values["probability"]
    for record in (*values["tracks"], *values["contacts"]):
        record.update({n: v.round(5) for n, v in record.items() if isinstance(v, np.ndarray)})
    return zlib.compress(json.dumps(plain(values)).encode())
