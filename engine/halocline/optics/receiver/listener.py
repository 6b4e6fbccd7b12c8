"""Searches the recent frames for lights, follows each one that it finds, and settles messages.

A "frame" here is one step of the history, which for a slow clock is the mean of several.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from halocline.array_types import Float32s
from halocline.optics.cameras.rig import Rig
from halocline.optics.decoders.matched.channels import Channels, History
from halocline.optics.decoders.matched.detection import channel_detections, spot_detections
from halocline.optics.decoders.matched.search import candidates
from halocline.optics.decoders.matched.spot import Onward, Spot
from halocline.optics.link.gate import margin_nats
from halocline.optics.link.leftovers import NEAR_CHIPS, chip_variance, leftover_chance
from halocline.optics.link.message import Message, Source
from halocline.optics.link.packets import WHOLE_BYTES_ODDS
from halocline.optics.link.runs import Modem, Run
from halocline.optics.receiver.follower import Link
from halocline.optics.receiver.intake import Intake
from halocline.optics.receiver.ledger import Ledger
from halocline.optics.receiver.ranging import described
from halocline.optics.receiver.series import Series
from halocline.optics.receiver.timing import MOST_DELAY_FRAMES, Delays, view_ahead, view_leads

MOST_LINKS = 8
_READ_EVERY, _LEARN_EVERY = 4, 32
# Searches take turns: a faint or slow code needs a long look, and a drifting source a short one.
_SEARCH_FRAMES = History.KEPT, 144, 272, 144
_LOOK_BACK_FRAMES = 160  # A light may have begun this long before the stretch in which it is found.
_TIMING_CHIPS, _TIMING_TRIES = 48, 6


@dataclass(frozen=True, eq=False)
class _Ended:
    """A settled message, and what it takes to see whether its light then stayed at rest."""

    message: Message
    start: int
    rate: float
    variance: float
    odds: float
    onward: Onward


class Listener:
    def __init__(
        self,
        intake: Intake,
        channels: Channels,
        modem: Modem,
        rig: Rig,
        stride: int,
        ledger: Ledger,
    ) -> None:
        self.series, self.fresh = Series(modem), list[Message]()
        self.arriving: dict[Link, Message] = {}
        self.start_frames = np.full(len(channels.steps), np.nan)
        self.gains = np.full(len(channels.steps), np.nan)
        self._intake, self._channels, self._modem, self._rig = intake, channels, modem, rig
        self._stride, self._ledger = stride, ledger
        self._history, self._delays = History(channels.count), Delays(channels)
        self._links: dict[Link, Source] = {}
        self._read_until, self._timing_tries = 0, _TIMING_TRIES * (intake.in_use.sum() > 1)
        self._timed_until = 0
        self._ended: list[_Ended] = []
        # What the trace shows between messages, and whether that is a source.
        self._watched: Onward | None = None
        self._heard = False

    def take(self, views: Float32s) -> None:
        self._channels.fill(self._delays.applied(views), self._history.append())
        if self._history.stop % _READ_EVERY == 0:
            self.advance(self._history.stop % _LEARN_EVERY == 0, last=False)

    def advance(self, learn: bool, last: bool) -> None:
        history = self._history
        for link in filter(lambda link: link in self._links, list(self._links)):
            link.extend()
            if learn or link.over:
                self._learn(link, last)
        # While one light is being read, others are looked for half as often.
        if learn and (last or not self._links or history.stop // _LEARN_EVERY % 2):
            self._search(last)
        while ended := [link for link in self._links if link.over or last]:
            self._learn(link := ended[0], last)
            if link in self._links and (link.over or last):  # Fresh weights may show more of it.
                self._settle(link)
            if not self._links:
                self._search(last)
        self._look_after(last)
        self.arriving = {link: self._read(link, settled=False)[0] for link in self._links}
        if self._watched and not self._links:
            start = max(self.series.stop, history.start)
            if start < history.stop:
                self.series.record(start, self._watched(history.rows(start, history.stop), start))

    def _search(self, last: bool) -> None:
        for run, spot in self._detections(last):
            if len(self._links) >= MOST_LINKS or self._echoes(run, self._links):
                continue
            delays = self._delays.frames.copy()
            if self._link_up(run, spot, last) and not last:
                return
            if (self._delays.frames != delays).any():  # What was found no longer fits the history.
                self._search(last)
                return

    def _echoes(self, run: Run, links: Iterable[Link]) -> bool:
        # Once the views are in step, like words at another time are another light's.
        lag = MOST_DELAY_FRAMES if self._timing_tries else 2
        return any(link.echoed_by(run, lag) for link in links)

    def _detections(self, last: bool) -> Iterator[tuple[Run, Spot | None]]:
        """Runs in the history's frames."""
        history, channels, modem = self._history, self._channels, self._modem
        turn = history.stop // _LEARN_EVERY // (1 + bool(self._links)) % len(_SEARCH_FRAMES)
        frames = _SEARCH_FRAMES[0 if last else turn]
        start = max(self._read_until, history.start, history.stop - frames)
        if history.stop - start < modem.fewest_chips:
            return
        rows = history.rows(start, history.stop)
        known = [piece for link in self._links for piece in link.pieces(start, history.stop)]
        lively = list(candidates(rows, channels, known))
        if lively and not self._heard:
            self._watch(lively[0].channel)
        for run in channel_detections(lively, rows, channels, modem):
            yield run.moved(start), None
        if last or frames < History.KEPT:
            taken = [link.fit.spot for link in self._links if link.fit.spot]
            for run, spot in spot_detections(rows, start, channels, modem, taken):
                yield run.moved(start), spot

    def _link_up(self, run: Run, spot: Spot | None, last: bool) -> bool:
        """Begin to follow a detection, unless it proves false or known."""
        history = self._history
        origin = max(history.start, min(self._read_until, run.span[0] - _LOOK_BACK_FRAMES))
        parts = history, self._channels, self._intake.scenery, self._modem
        link = Link(*parts, origin, run.moved(-origin), spot)
        source, frame = self._describe(link), run.span[0] * self._stride
        if any(self._ledger.near(source, other, frame) for other in self._links.values()):
            return False
        until = self._ledger.read_until(self._ledger.transmitter(source, frame))
        if until > origin and not link.begin_at(until):
            return False
        link.retime()
        if link.span[1] <= self._read_until and not link.begin_at(self._read_until):
            return False
        if not link.convincing:
            return False
        self._links[link] = source
        self._ended.clear()
        self._learn(link, last)
        return link in self._links

    def _watch(self, channel: int) -> None:
        """Until a source is found, the trace is that of whatever changes most."""
        rows = self._history.rows(self._history.start, self._history.stop)
        low, high = np.percentile(rows[:, channel], (5, 95))
        self._watched = lambda rows, _: (rows[:, channel] - low) / (high - low or 1.0)
        self.series.record(self._history.start, self._watched(rows, 0))

    def _learn(self, link: Link, last: bool) -> None:
        link.learn()
        oldest = link is next(iter(self._links))
        if oldest and (self._mend_dropped_frames(link) or self._put_in_step(link, last)):
            self._links = {link: self._links[link]}  # The others are found again, in step.
            link.learn()
            link.learn()
        source = self._links[link] = self._describe(link)
        frame = link.span[1] * self._stride
        older = list(self._links.items())[: list(self._links).index(link)]
        known = any(self._ledger.near(source, other, frame) for _, other in older)
        if known or self._echoes(link.run.moved(link.origin), dict(older)):
            del self._links[link]
        elif not older:
            self._watched, self._heard, self.series.rate = link.fit.onward, True, link.run.rate
            weights = link.fit.view_weights
            if link.fit.spot and np.count_nonzero(seen := weights > 0.4) > 1:
                self.gains[seen] = weights[seen] / np.median(weights[seen])

    def _put_in_step(self, link: Link, last: bool) -> bool:
        """Delay the views that started late. True if any was."""
        history, in_use, (start, stop) = self._history, self._intake.in_use.ravel(), link.span
        ripe = stop - start >= _TIMING_CHIPS * link.run.rate or link.over or last
        ripe &= stop > self._timed_until  # Otherwise there is nothing new to learn from.
        if not (self._timing_tries and ripe and start >= history.start - link.run.rate):
            return False
        first = max(history.start, start - _LOOK_BACK_FRAMES)
        start, stop = max(start, first), min(stop, history.stop)
        waveform = link.run.waveform(start - link.origin, stop - link.origin)
        rows, span = history.rows(first, history.stop), slice(start - first, stop - first)
        leads = view_leads(rows, span, waveform, link.run.rate, self._channels)
        leads[np.flatnonzero(in_use)[self._intake.ever_blank]] = np.nan
        seen = np.isfinite(leads)
        self.start_frames[seen] = (self._delays.frames + leads)[seen]
        leads = np.nan_to_num(
            leads - np.median(leads[seen] - np.rint(leads[seen])) if seen.any() else leads
        )
        more = np.where(abs(leads) > 0.7, np.rint(leads), 0).astype(np.int64)
        self._timing_tries = self._timing_tries - 1 if more.any() or not seen[in_use].all() else 0
        self._timed_until = 0 if more.any() else stop + (stop - start) // 2
        if not more.any():
            return False
        # The view that started first is never delayed, so frames are counted as it counts them.
        wait = -int((self._delays.frames + more)[seen].min())
        if not self._delays.add(np.maximum(more + wait, -self._delays.frames), history):
            return False
        self.start_frames += wait
        link.delay(wait)
        return True

    def _mend_dropped_frames(self, link: Link) -> bool:
        """Delay a view that has come to run ahead. True if there was one."""
        history, in_use = self._history, self._intake.in_use.ravel()
        if (ahead := view_ahead(link.fit.views)) is None:
            return False
        view, lead, since = ahead
        more = lead * (np.arange(len(in_use)) == view)
        if not self._delays.add(more, history, link.fitted_from + since - lead):
            return False
        link.delay(0)
        frame = (link.fitted_from + since) * self._stride
        self._intake.flag(int(in_use[:view].sum()), frame, "dropped a frame")
        return True

    def _settle(self, link: Link) -> None:
        (message, sent), ledger = self._read(link, settled=True), self._ledger
        until = min(link.origin + max(sent.span[1], 1), self._history.stop)
        kept = message.bits and margin_nats(link.trace, sent) > 0 and not ledger.repeats(message)
        variance, near = chip_variance(link.trace, sent), round(NEAR_CHIPS * sent.rate)
        # A piece of a message is seldom whole bytes, unless the light sends nothing else.
        odds = 1.0 if len(message.bits) % 8 or self._modem.sends_bytes else 1 / WHOLE_BYTES_ODDS
        if kept:
            before = link.trace[: max(sent.span[0] - 2, 0)][-near:]
            if not message.preamble_ok:
                message = ledger.doubt(message, leftover_chance(before, sent.rate, variance, odds))
            self.fresh.append(message := ledger.add(message, until))
        self._read_until = max(self._read_until, until)
        if not (link.begin_at(until) and link.convincing):
            del self._links[link]
            if kept:
                self._ended.append(
                    _Ended(message, until + 2, sent.rate, variance, odds, link.fit.onward)
                )

    def _look_after(self, last: bool) -> None:
        """Doubt a message that was followed by more blinking, if no other message explains that."""
        history = self._history
        for ended in list(self._ended):
            stop = min(ended.start + round(NEAR_CHIPS * ended.rate), history.stop)
            if last or history.stop >= stop + _LOOK_BACK_FRAMES:
                self._ended.remove(ended)
                if history.start <= ended.start < stop:
                    after = ended.onward(history.rows(ended.start, stop), ended.start)
                    chance = leftover_chance(after, ended.rate, ended.variance, ended.odds)
                    self._ledger.doubt(ended.message, chance)

    def _read(self, link: Link, settled: bool) -> tuple[Message, Run]:
        source, ledger, stride = self._links[link], self._ledger, self._stride
        if link is next(iter(self._links)):
            self.series.record(link.origin, link.trace)
        message, sent = self._modem.read(link.trace, link.run, source, settled)
        edges, margin = (link.origin + message.edges) * stride, round(4 * sent.rate)
        frames = np.arange(
            max(sent.span[0] - margin, 0), min(sent.span[1] + margin, len(link.trace))
        )
        waiting = 0 if settled else list(self._links).index(link)
        return replace(
            message,
            edges=edges,
            frames_per_chip=sent.rate * stride,
            transmitter=ledger.transmitter(source, edges[0]) or ledger.next_transmitter + waiting,
            trace=link.trace[frames].astype(np.float32),
            trace_frames=((link.origin + frames) * stride).astype(np.float32),
        ), sent

    def _describe(self, link: Link) -> Source:
        return described(link, self._intake, self._channels, self._rig, self._stride)
