"""DEMON of the time that the analyst is looking at, worked out only while it is on show."""

from halocline.io.recordings import SoundRecording
from halocline.lofar import Demon, DemonSettings, demon
from halocline.lofar.lofargram.grid import Span
from halocline_app.shell.jobs import NewJob
from halocline_app.shell.value import Value


class Demodulator:
    def __init__(self, new_job: NewJob) -> None:
        self.settings = Value(DemonSettings())
        self.wanted = Value(False)
        self.result: Value[Demon | None] = Value(None)
        self.job = new_job("DEMON")
        self._sound: tuple[SoundRecording, int, Span] | None = None
        for given in (self.settings, self.wanted):
            given.listen(self._start)

    def clear(self) -> None:
        self._sound = None
        self.job.reset()
        self.result.set(None)

    def look_at(self, recording: SoundRecording, channel: int, span_s: Span) -> None:
        if (recording, channel, span_s) != self._sound:
            self._sound = recording, channel, span_s
            self._start()

    def resume(self) -> None:
        if self.job.state.value.stale and not self.job.busy:
            self._start()

    def _start(self) -> None:
        if self._sound is None or not self.wanted.value:
            self.job.reset()
            return
        (recording, channel, span_s), settings = self._sound, self.settings.value
        self.job.submit(
            lambda progress: demon(
                recording, settings, span_s=span_s, channel=channel, progress=progress
            ),
            self.result.set,
        )
