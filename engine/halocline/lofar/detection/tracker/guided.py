"""Looking for a faint line where another says that it should be.

With so few places to try, far less evidence is needed than in a search of the whole band. The guide
is a line's last frequency, or the path of a harmonic that its family lacks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from halocline.lofar.detection.joining.families import with_families
from halocline.lofar.detection.tile import Line, Tile
from halocline.lofar.detection.tracker.combs import Comb, Hypothesis, Spectra, faintest_snr
from halocline.lofar.detection.tracker.paths import Residue
from halocline.lofar.detection.tracks import Track

_SEQUEL_EVIDENCE, _HARMONIC_EVIDENCE = 1.5, 4.5  # noise passes each less than once in exp(this)
# How far from its guide a line may lie, in the bins that suit it: the steadier, the nearer.
_SEQUEL_BINS, _HARMONIC_BINS = 4.8, 1.5
_FEWEST_MEMBERS, _MOST_TRIALS = 3, 16  # of a family, and of its silent harmonics
_OCCUPIED_CELLS = 0.6


def sequel(rest: Residue, guide: Line) -> Line | None:
    """The line that carries on from the guide's frequency, within the guide's span."""
    frames = (3, 8, 24) if guide.coherence_steps >= 4 else (1, 3, 12)
    return _along(rest, guide, _SEQUEL_BINS, frames, _SEQUEL_EVIDENCE)


def missing_harmonics(rest: Residue, tile: Tile, lines: Sequence[Line]) -> Iterator[Line]:
    """Those that show once the wander that their family shares is taken out."""
    tracks = with_families([_as_track(line, tile) for line in lines], 1.0)
    taken = [track.frequency_hz for track in tracks]
    for family in sorted({track.family for track in tracks if track.family}):
        members = {t.harmonic or 0: k for k, t in enumerate(tracks) if t.family == family}
        if len(members) < _FEWEST_MEMBERS:
            continue
        own = max(members, key=lambda number: tracks[members[number]].score * number)
        leader, silent = lines[members[own]], set(range(1, max(members) + 4)) - set(members)
        for number in sorted(silent, key=lambda n: min(abs(n - m) for m in members))[:_MOST_TRIALS]:
            cells = (leader.cells + tile.origin) * number / own - tile.origin
            free = (
                np.abs(np.subtract(taken, np.median(cells) + tile.origin)).min() > _OCCUPIED_CELLS
            )
            if free and tile.searches(cells).all():
                frames = (min(4 * leader.coherence_steps, 16),)
                guide = replace(leader, cells=cells)
                if line := _along(rest, guide, _HARMONIC_BINS, frames, _HARMONIC_EVIDENCE):
                    yield line


def _as_track(line: Line, tile: Tile) -> Track:
    """In steps and cells."""
    return Track(
        times_s=line.steps,
        frequencies_hz=line.cells + tile.origin,
        start_s=line.span[0],
        end_s=line.span[1],
        snr_db=0,
        level_db=0,
        score=line.score * line.share,
    )


def _along(
    rest: Residue, guide: Line, bins: float, frames: Sequence[float], needed: float
) -> Line | None:
    narrow = rest.around(guide)
    spectra, centre, steps = Spectra(narrow), narrow.width / 2, narrow.present.sum()
    combs = [
        Comb(
            spectra,
            Hypothesis(frame, 1, faintest_snr(steps / frame, 1)),
            (centre - bins / frame, centre + bins / frame),
        )
        for frame in frames
        if steps >= 2 * frame
    ]
    best = max(combs, key=lambda comb: comb.evidence, default=None)
    if best is None or (score := best.evidence - float(np.log(len(combs)))) < needed:
        return None
    line, first = best.top_line(), int(guide.span[0])
    at = first + np.arange(line.span[0], line.span[1] + 0.5)
    offsets = np.interp(at - first, line.steps, line.cells) - centre
    cells = np.interp(at, guide.steps, guide.cells) + offsets
    span = first + line.span[0], first + line.span[1]
    return replace(line, steps=at, cells=cells, span=span, score=score)
