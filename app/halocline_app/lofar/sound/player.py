"""Playing a selection through the machine's sound output."""

from collections.abc import Callable

from halocline.lofar.lofargram.listening import OUTPUT_RATE_HZ, Excerpt, ListeningSettings
from halocline.progress import Progress
from halocline_app.shell.jobs import NewJob, Reporter
from halocline_app.shell.value import Value

_BLOCK_SAMPLES = OUTPUT_RATE_HZ // 20


class NoSoundOutput(Exception):
    """There is no device or no PortAudio. The rest of the tab works as usual."""


class Player:
    def __init__(self, new_job: NewJob) -> None:
        self.settings = Value(ListeningSettings())
        self.playhead_s: Value[float | None] = Value(None)
        self.notice = Value("")
        self.job = new_job("Playing")
        self.job.state.listen(self._hide_idle_playhead)

    def play(self, make: Callable[[Progress], Excerpt]) -> None:
        self.notice.set("")
        self.job.submit(
            lambda reporter: _play(make(reporter), reporter),
            lambda _: None,
            self.playhead_s.set,
            self._failed,
        )

    def stop(self) -> None:
        self.job.reset()

    def _hide_idle_playhead(self) -> None:
        if not self.job.busy:
            self.playhead_s.set(None)

    def _failed(self, error: Exception) -> bool:
        if isinstance(error, NoSoundOutput):
            self.notice.set(
                f"This machine has no working sound output ({error}). "
                "File > Export > Selection as sound saves what you would have heard."
            )
        return isinstance(error, NoSoundOutput)


def _play(sound: Excerpt, reporter: Reporter) -> None:
    try:
        import sounddevice
    except OSError as error:
        raise NoSoundOutput(error) from error
    try:
        with sounddevice.OutputStream(OUTPUT_RATE_HZ, channels=1, dtype="float32") as stream:
            for first in range(0, len(sound.samples), _BLOCK_SAMPLES):
                reporter(first / len(sound.samples))
                reporter.publish(sound.span_s[0] + sound.speed * first / OUTPUT_RATE_HZ)
                stream.write(sound.samples[first : first + _BLOCK_SAMPLES])
    except sounddevice.PortAudioError as error:
        raise NoSoundOutput(error) from error
