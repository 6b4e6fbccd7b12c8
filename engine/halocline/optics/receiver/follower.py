"""One light, followed from the moment that it is found until it stops sending."""

import numpy as np

from halocline.array_types import Complex128s, Float32s, Float64s
from halocline.optics.decoders.matched.channels import Channels, History
from halocline.optics.decoders.matched.combiner import fit_source
from halocline.optics.decoders.matched.spot import Spot
from halocline.optics.link.gate import margin_nats
from halocline.optics.link.glitches import without_glitches
from halocline.optics.link.runs import Modem, Run

_LEARNING_FRAMES = 320  # Weights come from this many frames, so they follow a drifting source.
_PIECE_CHIPS = 28
_KEPT_SHARE = 0.7  # of the evidence for the message


class Link:
    """The source's trace since `origin`, its weights, and the symbols read so far.

    Frames of `trace` and `run` count from `origin`.
    """

    def __init__(
        self,
        history: History,
        channels: Channels,
        scenery: Float32s,
        modem: Modem,
        origin: int,
        run: Run,
        spot: Spot | None,
    ) -> None:
        self.origin, self.run = origin, run
        self.trace = self._raw_trace = np.zeros(0)
        self.places: Complex128s = np.zeros(0, complex)  # [frame of the trace], in cells
        self.over = False
        self._current = True  # whether the history is still the one that the trace was made from
        self._history, self._channels, self._modem = history, channels, modem
        self._scenery, self._spot = scenery, spot
        self._final_before = 0  # The trace before this frame is no longer rewritten.
        self._fit()
        if self.fit.signature.inverted and spot is None:
            self.run, self._spot = run.upside_down(), None
            self._fit()

    @property
    def span(self) -> tuple[int, int]:
        """That of the run, in the history's frames."""
        return self.origin + self.run.span[0], self.origin + self.run.span[1]

    @property
    def convincing(self) -> bool:
        return margin_nats(self.trace, self.run) > 0

    def extend(self) -> None:
        """Read on through the frames that have arrived."""
        first = self.origin + len(self.trace)
        rows = self._history.rows(first, self._history.stop)
        if len(rows):
            self._rewrite(len(self.trace), self.fit.onward(rows, first))
        run, self.over = self._modem.follow(self.trace, self.run)
        self.run = run or self.run
        unheard = len(self.trace) - self.run.span[1]
        self.over |= unheard > max(_LEARNING_FRAMES / 2, 56 * self.run.rate)

    def retime(self) -> None:
        for _ in range(2):
            self.run = self._modem.retimed(self.trace, self.run)
            self.extend()

    def learn(self) -> None:
        """Refit position and weights to the bits so far, and read those again."""
        before, margin = dict(vars(self)), margin_nats(self.trace, self.run)
        self._fit()
        self.retime()
        # A fit that has lost the light would cut the message short.
        if before["_current"] and margin_nats(self.trace, self.run) < _KEPT_SHARE * margin:
            vars(self).update(before)
        self._current = True
        recent = self.run.span[1] - _LEARNING_FRAMES
        if recent > self.run.span[0]:
            self._final_before = max(self._final_before, recent)

    def delay(self, frames: int) -> None:
        """The views have been put in step, which made the light so much later."""
        self.run, self._final_before, self._current = self.run.moved(frames), 0, False
        if self._spot and not self._spot.roams:
            self._spot = None  # All the views together will place it better.

    def begin_at(self, frame: int) -> bool:
        """Forget what came before a frame of the history. False if no message follows it."""
        start = max(frame - self.origin, 0)
        run, over = self._modem.follow(self.trace, self.run, start)
        if run is None:
            return False
        self.origin, self.run, self.over = self.origin + start, run.moved(-start), over
        self.trace, self._raw_trace = self.trace[start:], self._raw_trace[start:]
        self.places, self._final_before = self.places[start:], max(self._final_before - start, 0)
        return True

    def pieces(self, start: int, stop: int) -> Float64s:
        """Its trace over frames of the history, cut up as [piece, time].

        A view may see the light for only a part of the time. Taking the whole trace out of such a
        view would leave the rest of it upside down, as if a second light had sent that.
        """
        times = np.arange(start, stop)
        trace = np.interp(times - self.origin, np.arange(len(self.trace)), self.trace)
        piece = (times - start) // (_PIECE_CHIPS * self.run.rate)
        return np.asarray((trace - trace.mean()) * (piece == np.unique(piece)[:, None]))

    def echoed_by(self, run: Run, lag: int) -> bool:
        """Whether a run, in the history's frames, is this light: reflected, or seen out of step."""
        start, stop = run.span
        theirs = run.waveform(start, stop)
        ours = self.run.moved(self.origin).waveform(start - lag, stop + lag)
        windows = np.lib.stride_tricks.sliding_window_view(ours, len(theirs))
        # Glare may brighten a place at first and darken it later, so pieces are compared too.
        count = max(run.lit.size // _PIECE_CHIPS, 1)
        pieces = zip(
            np.array_split(windows[lag], count), np.array_split(theirs, count), strict=True
        )
        now = np.mean([_likeness(*pair) for pair in pieces])
        return bool(now > 0.7 or _likeness(windows, theirs).max() > 0.8)

    def _fit(self) -> None:
        history = self._history
        oldest = max(self._final_before, history.start - self.origin)
        start = max(self.run.span[0], oldest)
        stop = min(self.run.span[1], history.stop - self.origin)
        if len(self.trace) and stop - start < 16:
            return
        self.fitted_from, first = self.origin + start, self.origin + oldest
        rows, span = history.rows(first, history.stop), slice(start - oldest, stop - oldest)
        waveform = self.run.waveform(start, stop)
        self.fit = fit_source(
            rows, first, span, waveform, self._channels, self._scenery, self._spot
        )
        self._spot = self.fit.spot
        self._rewrite(oldest, self.fit.trace)

    def _rewrite(self, start: int, values: Float64s) -> None:
        self._raw_trace = np.append(self._raw_trace[:start], values)
        places = self.fit.places(self.origin + start + np.arange(len(values)))
        self.places = np.append(self.places[:start], places)
        self.trace = self._raw_trace
        if not self._modem.holds_levels:  # A lone dot or start bit would pass for a glitch.
            self.trace = without_glitches(self.trace, self._modem.longest_chips * self.run.rate)


def _likeness(ours: Float64s, theirs: Float64s) -> Float64s:
    """The size of the correlation, along the last axis."""
    scale = ours.std(axis=-1) * theirs.std() * len(theirs) + 1e-30
    return np.asarray(abs(ours @ (theirs - theirs.mean())) / scale)
