"""Test the liveliest channels and spots for a message.

No trace that is tested here was shaped by decoded bits, so noise cannot vouch for itself.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from halocline.array_types import Float32s, Float64s
from halocline.optics.decoders.matched.channels import Channels
from halocline.optics.decoders.matched.drift import drifting_spot
from halocline.optics.decoders.matched.location import find_spot
from halocline.optics.decoders.matched.search import Candidate
from halocline.optics.decoders.matched.sightings import agreed_spots, blinking_paths
from halocline.optics.decoders.matched.signature import Signature
from halocline.optics.decoders.matched.spot import Spot
from halocline.optics.link.gate import NEAR_MISS_NATS, margin_nats
from halocline.optics.link.runs import Modem, Run

_PATHS_TRIED = 3


def channel_detections(
    candidates: Iterable[Candidate], rows: Float32s, channels: Channels, modem: Modem
) -> Iterator[Run]:
    """Yield the runs of symbols in frames [time, channel] that pass the false-alarm gate."""
    nearest_margin, nearest = -NEAR_MISS_NATS, None
    for candidate in candidates:
        run, margin = weigh(candidate.whole if modem.holds_levels else candidate.fast, modem)
        if run and margin > 0:
            yield run
        elif margin > nearest_margin and candidate.channel < channels.sharp.stop:
            nearest_margin, nearest = margin, candidate
    if nearest:  # A drifting spot only passes through a cell. Followed in all views, it is clearer.
        signature = Signature.measured(rows, nearest.fast, channels)
        sharp = signature.strength[channels.sharp].reshape(-1, *channels.size)
        if spot := find_spot(sharp, channels, sum(channels.disparities) / 2, None):
            trace = drifting_spot(rows, 0, spot, signature.clutter, channels).trace
            run, margin = weigh(trace, modem)
            if run and margin > 0:
                yield run


def spot_detections(
    rows: Float32s, first: int, channels: Channels, modem: Modem, taken: Sequence[Spot]
) -> Iterator[tuple[Run, Spot]]:
    """The same for spots in frames [time, channel] that begin at frame `first`."""

    def spots() -> Iterator[Spot]:
        ranked = sorted(blinking_paths(rows, first, channels, taken), key=lambda each: -each[0])
        yield from (spot for _, spot in ranked[:_PATHS_TRIED])
        if not taken:
            yield from agreed_spots(rows, channels)

    for spot in spots():
        run, margin = weigh(spot.level(rows, first, channels), modem)
        if run and margin > 0:
            yield run, spot


def weigh(trace: Float64s, modem: Modem) -> tuple[Run | None, float]:
    """Return the likeliest run in a trace, and its margin over the gate in nats."""

    def margin_of(run: Run | None) -> float:
        searched = modem.rate is None
        return margin_nats(trace, run, clock_searched=searched, found=False) if run else -math.inf

    run = modem.acquire(trace)
    margin = margin_of(run)
    if run and -NEAR_MISS_NATS < margin <= 0:  # Knowing the levels, more of a faint message shows.
        longer, _ = modem.follow(trace, run)
        if (better := margin_of(longer)) > margin:
            return longer, better
    return run, margin
