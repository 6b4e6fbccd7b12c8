"""The published read-out: a signed score for each sliding window, and a start by peak prominence.

The paper's experimenters knew the source's place and depth, the clock and the message's length.
Here the matched receiver's search supplies those; the start and the bits are the method's own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s
from halocline.io.recordings import LazyArray
from halocline.optics.cameras.rig import Rig
from halocline.optics.decoders.windows import exposures, source_video
from halocline.optics.receiver import DecodeSettings, Decoding, Message, decode
from halocline.progress import Progress, portion

SEARCHED_BITS = 16  # The start is sought this far on either side of a message.
BLOCK_WINDOWS = 64


class Classifier(Protocol):
    def scores(self, blocks: Iterable[Float32s]) -> Iterator[Float32s]:
        """For each block [window, chip, y, x], the scores [window, 2] of bits 0 and 1."""

    def confidence(self, scores: Float32s) -> NDArray[np.float64]:
        """From the scores [bit, 2] of a message, the chance that each bit is right."""


def read_with(
    classifier: Classifier,
    frames: LazyArray,
    rig: Rig,
    settings: DecodeSettings,
    cameras: NDArray[np.bool_],
    progress: Progress,
) -> Decoding:
    searching = portion(progress, 0, 0.5)
    found = decode(frames, rig, settings, cameras=cameras, progress=searching, method="matched")
    trace, score = np.full((2, found.frames_seen), np.nan, np.float32)
    chips, preamble, messages = len(settings.code_chips), settings.preamble_bits, []
    spans = message_spans(found, settings)
    for index, (located, span) in enumerate(zip(found.messages, spans, strict=True)):
        step = portion(progress, *(0.5 + 0.5 * done / len(spans) for done in (index, index + 1)))
        video = source_video(frames, span, located.source, cameras, step)
        per_chip = settings.frames_per_chip or located.frames_per_chip
        windows = np.arange(len(span))[:, None] + per_chip * np.arange(chips)
        blocks = np.split(windows, range(BLOCK_WINDOWS, len(windows), BLOCK_WINDOWS))
        scores = np.concatenate(
            list(classifier.scores(exposures(video, block, per_chip) for block in blocks))
        )
        signed = signed_score(scores)
        sent_bits = len(located.bits) + settings.overhead_bits
        starts = bit_starts(signed, sent_bits, chips * per_chip)
        sent, payload = (signed[starts] > 0).astype(int).tolist(), settings.payload_slice(sent_bits)
        edges = span.start + np.r_[starts, starts[-1] + chips * per_chip]
        # These methods cannot tell when they have slipped a bit, but the search's reading can.
        agreed = np.equal(sent[payload], located.bits)
        by_search = np.where(agreed, located.confidence, 1 - located.confidence)
        messages.append(
            Message(
                bits=sent[payload],
                scores=signed[starts][payload].astype(np.float64),
                confidence=np.minimum(classifier.confidence(scores[starts])[payload], by_search),
                edges=edges[payload.start : payload.stop + 1],
                frames_per_chip=per_chip,
                source=located.source,
                transmitter=located.transmitter,
                complete=located.complete,
                alignment_confidence=located.alignment_confidence,
                polarity_confidence=located.polarity_confidence,
                checksum_ok=settings.checksum_ok(sent),
                preamble_ok=sent[: payload.start] == preamble if preamble else None,
            )
        )
        middle = slice(video.shape[1] // 2 - 2, video.shape[1] // 2 + 2)
        brightness = video[:, middle, middle].mean(axis=(1, 2))
        trace[span.start : span.stop] = brightness - np.percentile(brightness, 25)
        score[span.start : span.stop] = signed / max(np.abs(signed).max(), 1e-12)
    return replace(
        found, messages=tuple(messages), trace=trace, score=score, series_start=0, series_step=1
    )


def message_spans(found: Decoding, settings: DecodeSettings) -> list[range]:
    """The frames round each message, reaching no further than its neighbours."""
    bit_frames = [len(settings.code_chips) * message.frames_per_chip for message in found.messages]
    lead_bits = len(settings.preamble_bits)
    extents = [
        (message.edges[0] - lead_bits * size, message.edges[-1] + closing * size)
        for message, size in zip(found.messages, bit_frames, strict=True)
        for closing in [settings.overhead_bits - lead_bits]
    ]
    ends = [0.0, *(stop for _, stop in extents)]
    beginnings = [*(start for start, _ in extents), found.frames_seen]
    return [
        range(
            int(max(start - SEARCHED_BITS * size, min(ends[index], start), 0)),
            int(min(stop + SEARCHED_BITS * size, max(beginnings[index + 1], stop), beginnings[-1])),
        )
        for index, ((start, stop), size) in enumerate(zip(extents, bit_frames, strict=True))
    ]


def signed_score(scores: Float32s) -> Float32s:
    """The larger of the scores [window, 2] of bits 0 and 1, negated if it is that of 0."""
    return np.where(scores[:, 1] >= scores[:, 0], scores[:, 1], -scores[:, 0])


def bit_starts(signed: Float32s, bits: int, bit_frames: float) -> NDArray[np.int64]:
    """The `bits` evenly spaced windows whose peaks and troughs are together most prominent."""
    from scipy.signal import find_peaks

    comb = np.rint(bit_frames * np.arange(bits)).astype(np.int64)
    prominence = np.zeros(max(len(signed), comb[-1] + 1))
    for sign in (1, -1):
        peaks, details = find_peaks(np.pad(sign * signed, 1).clip(0), prominence=0)
        prominence[peaks - 1] += details["prominences"]
    # A rate that is not a whole number of frames puts each peak up to a frame off the comb.
    if bit_frames % 1:
        prominence = np.convolve(prominence, (0.9, 1, 0.9), "same")
    count = len(prominence) - comb[-1]
    totals = sum((prominence[offset : offset + count] for offset in comb), np.zeros(count))
    return np.minimum(totals.argmax() + comb, len(signed) - 1)
