"""What a light sent, and where it is. Frames count from the first one that was decoded."""

from dataclasses import dataclass

import numpy as np

from halocline.array_types import Float32s, Float64s, Mask
from halocline.optics.link.framing import bits_to_hex, bits_to_text

BLOCKED_BELOW = 0.25  # of the best view's signal
DOUBTFUL_BELOW = 0.95
_LUCKY_CHECK = 1 / 256  # Wrong bits pass a checksum no more often than this.
_FAILED_CHECK = 0.05  # A failed check spares the payload only if the check alone was misread.


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """Where a light is, in the pixels of the centre view once that is steadied.

    Attributes
    ----------
    disparity_px
        Its shift between neighbouring views. None unless two of them see it.
    depth_mm, depth_uncertainty_mm
        Its distance, and the standard error of that. None where the rig cannot support a depth,
        and `depth_doubt` then says why.
    blur_px
        The standard deviation of its spot or halo.
    view_weights
        [row, col]: the signal in each view, over the best view's.
    energy_map
        [y, x]: the signal's amplitude over its noise, focused on the source, over the whole view.
    track
        [point, 3]: frame, x and y along its path during the message.

    Examples
    --------
    >>> optics.Source(x_px=3, y_px=4, view_weights=np.array([[1, 0.1]])).blocked.tolist()
    [[False, True]]
    """

    x_px: float
    y_px: float
    disparity_px: float | None = None
    depth_mm: float | None = None
    depth_uncertainty_mm: float | None = None
    depth_doubt: str = ""
    blur_px: float | None = None
    view_weights: Float64s | None = None
    energy_map: Float32s | None = None
    track: Float64s | None = None

    @property
    def blocked(self) -> Mask | None:
        """The views [row, col] that hardly see the source, or are off."""
        return None if self.view_weights is None else self.view_weights < BLOCKED_BELOW

    def place_at(self, frame: float) -> tuple[float, float]:
        """Its x and y at a frame. Before and after its message, those at the nearer end."""
        if self.track is None:
            return self.x_px, self.y_px
        frames, xs, ys = self.track.T
        return float(np.interp(frame, frames, xs)), float(np.interp(frame, frames, ys))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Message:
    """One payload, without its preamble and checksum.

    Attributes
    ----------
    scores, confidence
        [bit]: the log odds of a 1, and the chance that the bit is right if the message is aligned.
    edges
        [bit + 1]: the frame at which each bit begins, and the last one ends.
    transmitter
        Which light sent it, counted from 1 in the order in which they were found.
    settled
        False while it is still arriving, and may change.
    complete
        False if it stops short of `message_bits`, or if the recording may have cut it off.
    preamble_ok, checksum_ok
        None where the link has none.
    alignment_confidence
        The chance that it begins and ends where it is said to, with no bit lost or gained.
    inverted, polarity_confidence
        Whether the driver is taken to swap lit and dark, and the chance that this is right.
    hidden_bits
        The places, from 0, of bits during which the light was out of sight. They are guesses.
    snr_db
        Of one bit's decision.
    trace, trace_frames
        The light's level while it sent this, from 0 (dark) to 1 (lit), and the frame of each value.

    Examples
    --------
    >>> made = optics.simulate(optics.LinkScene(message="A", width_px=80))
    >>> (message,) = optics.decode(made).messages
    >>> message.text, message.hex, message.overall_confidence > 0.99
    ('A', '41', True)
    """

    bits: list[int]
    scores: Float64s
    confidence: Float64s
    edges: Float64s
    frames_per_chip: float
    source: Source
    transmitter: int = 1
    settled: bool = True
    complete: bool = True
    preamble_ok: bool | None = None
    checksum_ok: bool | None = None
    alignment_confidence: float | None = None
    inverted: bool = False
    polarity_confidence: float = 1.0
    hidden_bits: tuple[int, ...] = ()
    snr_db: float | None = None
    trace: Float32s | None = None
    trace_frames: Float32s | None = None

    def __repr__(self) -> str:
        sure = f"{self.overall_confidence:.1%} sure"
        return f"<Message {self.text!r}: {len(self.bits)} bits, frame {self.edges[0]:.0f}, {sure}>"

    @property
    def text(self) -> str:
        """The whole bytes as UTF-8, with a dot for whatever cannot be printed."""
        return bits_to_text(self.bits)

    @property
    def hex(self) -> str:
        """The bytes, such as `48 69`."""
        return bits_to_hex(self.bits)

    @property
    def overall_confidence(self) -> float:
        """The chance that all of it is right: its bits, its ends, its polarity and its checks."""
        bits = float(self.confidence.prod())
        if self.checksum_ok:
            bits /= bits + (1 - bits) * _LUCKY_CHECK
        aligned = 1.0 if self.alignment_confidence is None else self.alignment_confidence
        failures = [self.checksum_ok, self.preamble_ok].count(False)
        return float(bits * aligned * self.polarity_confidence * _FAILED_CHECK**failures)

    @property
    def doubts(self) -> list[str]:
        """Each reason to distrust it, in a few words, the gravest first."""
        weak = np.count_nonzero(np.delete(self.confidence, self.hidden_bits) < DOUBTFUL_BELOW)
        unaligned = self.alignment_confidence is not None and (
            self.alignment_confidence < DOUBTFUL_BELOW
        )
        reasons = {
            "still arriving": not self.settled,
            "failed its checksum": self.checksum_ok is False,
            "wrong preamble": self.preamble_ok is False,
            "cut short": not self.complete,
            f"{_counted(len(self.hidden_bits))} hidden": self.hidden_bits and not self.checksum_ok,
            "may be inverted": self.polarity_confidence < DOUBTFUL_BELOW,
            "may have gained or lost bits": unaligned and self.complete,
            f"{_counted(int(weak))} unsure": weak and not self.checksum_ok,
        }
        return [reason for reason, holds in reasons.items() if holds]


def _counted(bits: int) -> str:
    return "1 bit" if bits == 1 else f"{bits} bits"
