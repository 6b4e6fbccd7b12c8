"""Test the liveliest channels for the code.

No trace that is tested here was shaped by decoded bits, so noise cannot vouch for itself.
"""

import math
from collections.abc import Iterable, Iterator

from halocline.array_types import Float32s, Float64s
from halocline.optics.decoders.matched.channels import Channels
from halocline.optics.decoders.matched.clock import Code, Levels, Run, acquire, follow
from halocline.optics.decoders.matched.evidence import NEAR_MISS_NATS, margin_nats
from halocline.optics.decoders.matched.location import locate
from halocline.optics.decoders.matched.search import Candidate
from halocline.optics.decoders.matched.signature import Signature
from halocline.optics.receiver.spot import track_spot


def detections(
    candidates: Iterable[Candidate], rows: Float32s, channels: Channels, code: Code, rates: Float64s
) -> Iterator[Run]:
    """Yield the runs of symbols in frames [time, channel] that pass the false-alarm gate."""
    nearest_margin, nearest = -NEAR_MISS_NATS, None
    for candidate in candidates:
        run, margin = weigh(candidate.trace, code, rates)
        if run and margin > 0:
            yield run
        elif margin > nearest_margin and candidate.channel < channels.sharp.stop:
            nearest_margin, nearest = margin, candidate
    if nearest:  # A drifting spot only passes through a cell. Followed in all views, it is clearer.
        signature = Signature.measured(rows, nearest.trace, channels)
        if spot := locate(signature, channels).spot:
            run, margin = weigh(track_spot(rows, spot, signature, channels).trace, code, rates)
            if run and margin > 0:
                yield run


def weigh(trace: Float64s, code: Code, rates: Float64s) -> tuple[Run | None, float]:
    """Return the most code-like run in a trace, and its margin over the gate in nats."""
    run = acquire(trace, code, rates)
    if run is None:
        return None, -math.inf
    margin = margin_nats(trace, run, code, len(rates))
    if -NEAR_MISS_NATS < margin <= 0:  # Knowing the levels, more of a faint message shows.
        levels = Levels.measured(trace, run, code)
        longer, _ = follow(trace, code, run.rate, levels, None, len(trace))
        if longer and (better := margin_nats(trace, longer, code, len(rates))) > margin:
            return longer, better
    return run, margin
