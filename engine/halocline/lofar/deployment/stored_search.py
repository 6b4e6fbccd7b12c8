"""A search for lines and contacts that goes a piece at a time, and stores each as it comes."""

import json
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from halocline.array_types import Float64s, Indices, Mask
from halocline.errors import InputError
from halocline.io.identity import code_identity, file_identity
from halocline.io.origin import Origin
from halocline.io.recordings import SoundRecording
from halocline.io.writing.output import plain
from halocline.lofar.annotations.annotation import id_of
from halocline.lofar.contacts.contact import Contact
from halocline.lofar.contacts.gathering import ContactSettings
from halocline.lofar.deployment.pieces import plan_pieces, segments_within
from halocline.lofar.deployment.stitching import SearchedPiece, joined
from halocline.lofar.deployment.store import Fingerprints, Store, open_store
from halocline.lofar.detection import DetectionSettings
from halocline.lofar.exporting import json_values
from halocline.lofar.finding import detect_recording, with_contacts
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
    middle_s: float  # its closest point, if that was heard
    id: str

    @classmethod
    def of(cls, contact: Contact) -> Self:
        start_s, end_s = contact.start_s, contact.end_s
        return cls(start_s, end_s, min(max(contact.middle_s, start_s), end_s), contact.id)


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
    contacts
        Other contact settings gather the stored lines again, and need no new search.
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
        contacts: ContactSettings | None = None,
        *,
        store: str | PathLike[str],
    ) -> None:
        if not recording.paths:
            raise InputError("A stored search needs files. Write the recording to one first.")
        self.recording, self.settings = recording, settings or DetectionSettings()
        self.contacts = contacts or ContactSettings()
        self._gathering = json.dumps(self.contacts.values()).encode() + b"\n"  # begins an outline
        self._folder = Path(store)
        self._pieces = plan_pieces(recording)
        self.pieces_s = self._pieces / recording.rate_hz

    def pieces_in(self, span_s: Span | None) -> Indices:
        start_s, end_s = span_s or (-np.inf, np.inf)
        return np.flatnonzero((self.pieces_s[:, 1] > start_s) & (self.pieces_s[:, 0] < end_s))

    def outline(self, progress: Progress = silent) -> Outline:
        """What the store holds. Lines stored under other contact settings are gathered again."""
        with open_store(self._folder, self.recording) as store:
            entries = (store.get(key + _OUTLINE) for key in self._keys)
            stale = [n for n, e in enumerate(entries) if e and not e.startswith(self._gathering)]
            for done, piece in enumerate(stale):
                progress(done / len(stale))
                self._load(store, piece)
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
        missing = wanted[~self.outline(portion(progress, 0, 0)).searched[wanted]].tolist()
        shares = np.cumsum([0, *np.diff(self.pieces_s[missing]).ravel()]).tolist()
        with open_store(self._folder, self.recording) as store:
            for piece, before_s, after_s in zip(missing, shares, shares[1:], strict=False):
                share = portion(progress, before_s / shares[-1], after_s / shares[-1])
                share(0)
                try:
                    found = self._search(piece, share)
                except InputError as refusal:
                    refusals.append(refusal)
                    continue
                self._keep(store, piece, found)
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
        wanted, parts = self.pieces_in(span_s).tolist(), []
        with open_store(self._folder, self.recording) as store:
            for done, piece in enumerate(wanted):
                progress(done / len(wanted))
                if (found := self._load(store, piece)) is not None:
                    start_s, end_s = self.pieces_s[piece].tolist()
                    parts.append(SearchedPiece(found, start_s, end_s, self._keys[piece]))
        nothing = Report(
            origin=self._fingerprints.origin,
            recording=self.recording,
            settings=(self.settings, self.contacts),
            annotations=(),
        )
        return joined(nothing, parts) if parts else nothing

    @cached_property
    def _noise(self) -> tuple[int, int] | None:
        """The samples on which the threshold is set."""
        if self.settings.noise_stretch_s is None:
            return None
        start_s, end_s = self.settings.noise_stretch_s
        rate_hz = self.recording.rate_hz
        return round(start_s * rate_hz), round(min(end_s, start_s + _MOST_NOISE_S) * rate_hz)

    @cached_property
    def _fingerprints(self) -> Fingerprints:
        values = replace(self.settings, noise_stretch_s=None).values()
        named = [file_identity(path) for path in files_named(self.settings) if path.is_file()]
        with open_store(self._folder, self.recording) as store:
            return Fingerprints(self.recording, store, code_identity(), values, named)

    @cached_property
    def _keys(self) -> list[bytes]:
        fingerprints = self._fingerprints
        noise = fingerprints.of(*self._noise) if self._noise else b""
        return [fingerprints.of(start, stop) + noise for start, stop in self._pieces.tolist()]

    def _alone(self, piece: int) -> SoundRecording:
        segments = tuple(segments_within(self.recording, *self._pieces[piece].tolist()))
        name, rate_hz = self.recording.name, self.recording.rate_hz
        return SoundRecording(name=name, segments=segments, rate_hz=rate_hz)

    def _search(self, piece: int, progress: Progress) -> Report:
        """The piece is a recording of its own, which the marked noise follows after a gap."""
        sound, settings = self._alone(piece), self.settings
        end_s = sound.duration_s
        if self._noise is not None:
            at = sound.length + round(_NOISE_APART_S * sound.rate_hz)
            noise = segments_within(self.recording, *self._noise, at)
            sound = replace(sound, segments=(*sound.segments, *noise))
            noise_s = np.array([at, at + self._noise[1] - self._noise[0]]) / sound.rate_hz
            settings = replace(settings, noise_stretch_s=tuple(noise_s))
        found = detect_recording(sound, settings, contacts=self.contacts, progress=progress)
        return replace(
            found,
            annotations=[each for each in found.annotations if each.start_s < end_s],
            contacts=[each for each in found.contacts if each.start_s < end_s],
        )

    def _keep(self, store: Store, piece: int, found: Report) -> None:
        seen = list(map(Sighting.of, found.contacts))
        store.put(self._keys[piece] + _WHOLE, _packed(found))
        store.put(self._keys[piece] + _OUTLINE, self._gathering + json.dumps(plain(seen)).encode())
        store.save()

    def _load(self, store: Store, piece: int) -> Report | None:
        if (value := store.get(self._keys[piece] + _WHOLE)) is None:
            return None
        found = read_result(self._folder, json.loads(zlib.decompress(value)), Origin())
        if found.contact_settings != self.contacts:
            found = with_contacts(found, self._alone(piece), self.contacts)
            self._keep(store, piece, found)
        return found

    def _outline(self, store: Store) -> Outline:
        entries, sightings = [store.get(key + _OUTLINE) for key in self._keys], []
        for zero_s, key, entry in zip(
            self.pieces_s[:, 0].tolist(), self._keys, entries, strict=True
        ):
            for start_s, end_s, middle_s, name in (
                json.loads(entry.split(b"\n")[1]) if entry else ()
            ):
                times_s = zero_s + start_s, zero_s + end_s, zero_s + middle_s
                sightings.append(Sighting(*times_s, id_of(key, name)))
        searched = np.array([entry is not None for entry in entries])
        return Outline(self.pieces_s, searched, tuple(sightings))


def _packed(found: Report) -> bytes:
    """Without the grid of probabilities, and without digits that only take up room."""
    values = json_values(found)
    del values["probability"]
    for record in (*values["tracks"], *values["contacts"]):
        record.update({n: v.round(5) for n, v in record.items() if isinstance(v, np.ndarray)})
    return zlib.compress(json.dumps(plain(values)).encode())
