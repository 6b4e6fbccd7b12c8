"""WAV, RF64, FLAC, AIFF, MP3 and whatever else libsndfile reads."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.lazy import Box, BoxArray, box_shape
from halocline.io.readers.wav_header import RecoveredWav, recover_wav
from halocline.io.timeline import Stretch

_BLOCK_VALUES = 2**20
_UNKNOWN_LENGTH = 2**62
_MP3_LEAD_FRAMES = 11_520  # a frame borrows bits from those before it


def read_sound_file(path: Path) -> Stretch:
    with naming(path, soundfile.SoundFileError):
        with path.open("rb") as file:
            recovered = recover_wav(file)
        if recovered is not None:
            samples: _Interleaved = _RecoveredSamples(path, recovered)
            rate_hz, fault = recovered.rate_hz, recovered.fault
        else:
            with soundfile.SoundFile(path) as sound:
                samples, rate_hz = _DecodedSamples(path, sound), sound.samplerate
                fault = "" if len(samples) == sound.frames else "it ends before its declared length"
        if not len(samples):
            raise InputError("It holds no samples.")
    notices = (f"{path.name} was recovered: {fault}. Every whole sample is read.",) if fault else ()
    scale = 2.0**-15 if samples.dtype == np.int16 else 1.0
    return Stretch(path=path, samples=samples, rate_hz=float(rate_hz), scale=scale, notices=notices)


class _Interleaved(BoxArray):
    """[time, channel]. Each read opens the file anew, so threads share no position."""

    def __init__(self, path: Path, n_frames: int, n_channels: int, dtype: str) -> None:
        super().__init__((n_frames, n_channels), dtype)
        self._path = path

    @abstractmethod
    def _frames(self, start: int, stop: int) -> NDArray[Any]:
        """Return every channel from `start` to `stop`."""

    def read(self, box: Box) -> NDArray[Any]:
        times, channels = box
        with naming(self._path, soundfile.SoundFileError):
            if times.step == 1 and box_shape(box)[1] == self.shape[1]:
                return self._whole_frames(times.start, times.stop)
            out = np.empty(box_shape(box), self.dtype)
            for row, start, stop in self._blocks(times):
                block = self._whole_frames(start, stop)[:: times.step, channels]
                out[row : row + len(block)] = block
        return out

    def _whole_frames(self, start: int, stop: int) -> NDArray[Any]:
        block = self._frames(start, stop)
        if len(block) < stop - start:
            raise InputError("It is damaged, or shorter than when it was opened. Open it again.")
        return block

    def _blocks(self, times: slice) -> Iterator[tuple[int, int, int]]:
        # One channel of many is read in blocks, so that memory follows what is asked for.
        rows = max(_BLOCK_VALUES // (self.shape[1] * times.step), 1)
        for count, start in enumerate(range(times.start, times.stop, rows * times.step)):
            yield count * rows, start, min(start + (rows - 1) * times.step + 1, times.stop)


class _DecodedSamples(_Interleaved):
    def __init__(self, path: Path, sound: soundfile.SoundFile) -> None:
        self._lead = _MP3_LEAD_FRAMES if sound.format == "MP3" else 0
        # NumPy scales 16-bit samples faster than libsndfile does.
        dtype = "int16" if sound.subtype == "PCM_16" else "float32"
        super().__init__(path, sound.frames, sound.channels, dtype)
        if sound.format in ("FLAC", "MP3", "OGG"):  # libsndfile takes their headers on trust
            self.shape = (self._true_length(min(sound.frames, _UNKNOWN_LENGTH)), sound.channels)

    def _frames(self, start: int, stop: int) -> NDArray[Any]:
        lead = min(self._lead, start)
        with soundfile.SoundFile(self._path) as sound:
            sound.seek(start - lead)
            return sound.read(stop - start + lead, self.dtype.name, always_2d=True)[lead:]

    def _true_length(self, declared: int) -> int:
        readable, unreadable = 0, declared
        if declared == 0 or self._has(declared):
            return declared
        while unreadable - readable > 1:
            middle = (readable + unreadable) // 2
            readable, unreadable = (middle, unreadable) if self._has(middle) else (readable, middle)
        return readable

    def _has(self, length: int) -> bool:
        try:
            return len(self._frames(length - 1, length)) == 1
        except soundfile.SoundFileError:
            return False


class _RecoveredSamples(_Interleaved):
    def __init__(self, path: Path, layout: RecoveredWav) -> None:
        super().__init__(path, layout.n_frames, layout.n_channels, "float32")
        self._layout = layout

    def _frames(self, start: int, stop: int) -> NDArray[Any]:
        width = self._layout.sample_bytes
        frame_bytes = width * self._layout.n_channels
        offset = self._layout.offset_bytes + start * frame_bytes
        stored = np.fromfile(self._path, np.uint8, (stop - start) * frame_bytes, offset=offset)
        stored = stored[: len(stored) // frame_bytes * frame_bytes]
        values: NDArray[Any]
        if self._layout.is_float:
            with np.errstate(over="ignore", invalid="ignore"):
                values = stored.view(f"<f{width}").astype(np.float32)
        elif width == 1:
            values = (stored.astype(np.float32) - 128) / 128
        elif width == 3:
            padded = np.zeros((len(stored) // 3, 4), np.uint8)
            padded[:, 1:] = stored.reshape(-1, 3)
            values = padded.view("<i4").astype(np.float32) / 2**31
        else:
            values = stored.view(f"<i{width}").astype(np.float32) / 2 ** (8 * width - 1)
        return values.reshape(-1, self._layout.n_channels)
