"""One message, followed from the moment that it is found until it ends."""

import numpy as np

from halocline.array_types import Float32s, Float64s
from halocline.optics.decoders.matched.channels import Channels, History
from halocline.optics.decoders.matched.clock import Levels, Run, acquire, follow
from halocline.optics.decoders.matched.evidence import margin_nats
from halocline.optics.decoders.matched.glitches import without_glitches
from halocline.optics.decoders.matched.reading import sent_bits
from halocline.optics.decoders.settings import MAX_MESSAGE_BITS, DecodeSettings
from halocline.optics.receiver.combiner import fit_source

_LEARNING_FRAMES = 320  # Weights come from this many frames, so they follow a drifting source.
_SURE_OF_RATE_SYMBOLS = 24


class Link:
    """The source's trace since `origin`, its weights, and the symbols read so far.

    Frames of `trace` and `run` count from `origin`.
    """

    def __init__(
        self,
        history: History,
        channels: Channels,
        scenery: Float32s,
        settings: DecodeSettings,
        rates: Float64s,
        origin: int,
        run: Run,
    ) -> None:
        self.origin, self.run = origin, run
        self.trace = self._raw_trace = np.zeros(0)
        self.over = False
        self.disparity: float | None = None  # from the latest fit that two views took part in
        self._history, self._channels, self._rates = history, channels, rates
        self._scenery = scenery
        self._code, self._expected = settings.code_chips, sent_bits(settings)
        self._most = (self._expected or MAX_MESSAGE_BITS + settings.overhead_bits) + 2
        self._final_before = 0  # The trace before this frame is no longer rewritten.
        self._fit()
        if self.fit.signature.inverted:
            self.run = Run(run.chip_starts, ~run.bits, run.rate)
            self._fit()
        self._side_with_most_views()
        self._retime()

    def extend(self) -> None:
        """Read on through the frames that have arrived."""
        rows = self._history.rows(self.origin + len(self.trace), self._history.stop)
        self._rewrite(len(self.trace), self.fit.onward.trace(rows))
        run, self.over = follow(
            self.trace, self._code, self.run.rate, self.levels, self._expected, self._most
        )
        self.run = run or self.run
        unheard = len(self.trace) - self.run.span[1]
        self.over |= unheard > max(_LEARNING_FRAMES / 2, 8 * len(self._code) * self.run.rate)

    def learn(self) -> None:
        """Refit position and weights to the bits so far, and read those again."""
        self._fit()
        self._retime()
        if self.fit.has_parallax:
            self.disparity = self.fit.location.sharpest.disparity
        recent = self.run.span[1] - _LEARNING_FRAMES
        if recent > self.run.span[0]:
            self._final_before = max(self._final_before, recent)

    def margin_nats(self, run: Run) -> float:
        """As at detection, except that a found source need only tie with an uncoded lamp."""
        return margin_nats(self.trace, run, self._code, rates_searched=1, blinker_nats=0)

    def _fit(self) -> None:
        history = self._history
        oldest = max(self._final_before, history.start - self.origin)
        start = max(self.run.span[0], oldest)
        stop = min(self.run.span[1], history.stop - self.origin)
        if len(self.trace) and stop - start < 16:
            return
        self.fitted_from = self.origin + start
        rows = history.rows(self.origin + oldest, history.stop)
        waveform = self.run.waveform(self._code, start, stop)
        span = slice(start - oldest, stop - oldest)
        self.fit = fit_source(rows, span, waveform, self._channels, self._scenery)
        self._rewrite(oldest, self.fit.trace)

    def _rewrite(self, start: int, values: Float64s) -> None:
        self._raw_trace = np.append(self._raw_trace[:start], values)
        self.trace = without_glitches(self._raw_trace, len(self._code) * self.run.rate)

    def _side_with_most_views(self) -> None:
        """A run that only one view agrees with may come from a camera that dropped frames."""
        if self.fit.has_parallax or self.fit.views[0].size == 1:
            return
        found, margin = self.run, self.margin_nats(self.run)
        for frames in 1, 2, 0:
            self.run = found.moved(frames)
            self._fit()
            if self.fit.has_parallax and self.margin_nats(self.run) > 0.7 * margin:
                return

    def _retime(self) -> None:
        searching = len(self._rates) > 1
        if searching and len(self.run) < _SURE_OF_RATE_SYMBOLS:
            # A few symbols in a noisy trace may have given the wrong rate.
            start = max(self.run.span[0], 0)
            rival = acquire(self.trace[start:], self._code, self._rates)
            if rival and abs(rival.rate / self.run.rate - 1) > 0.05:
                self.run = max(self.run, rival.moved(start), key=self.margin_nats)
        for _ in range(2):
            if searching:
                self.run = Run(self.run.chip_starts, self.run.bits, self.run.measured_rate())
            self.levels = Levels.measured(self.trace, self.run, self._code)
            self.extend()
