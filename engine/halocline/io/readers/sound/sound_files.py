"""WAV and RF64, whose plain samples are read as they lie, and whatever else libsndfile decodes."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import Damaged, naming
from halocline.io.lazy import Box, BoxArray, Salvaged, box_shape
from halocline.io.readers.sound.recorder_clocks import stated_clock
from halocline.io.readers.sound.wav_header import WavLayout, read_wav_header
from halocline.io.timeline.stretches import Stretch

if TYPE_CHECKING:
    from soundfile import SoundFile

_BLOCK_VALUES = 2**20
_UNKNOWN_LENGTH = 2**62
_MP3_LEAD_FRAMES = 11_520  # a frame borrows bits from those before it
_SALVAGED_FRAMES = 4096  # FLAC's usual block
_UNSUPPORTED = ("unimplemented", "unsupported", "malformed 'fmt '")


def read_sound_file(path: Path, damage: list[str], *, check_length: bool = True) -> Stretch:
    """Without `check_length`, the missing end of a cut FLAC is found only when it is read."""
    samples: BoxArray
    with naming(path):
        with open(path, "rb") as file:  # noqa: PTH123  (quicker, which counts in a large folder)
            layout, chunks = read_wav_header(file)
        if layout is not None:
            samples, rate_hz, fault = _Plain(path, layout), layout.rate_hz, layout.fault
        else:
            coded, rate_hz, fault = _open_coded(path, chunks, check_length)
            samples = Salvaged(coded, _SALVAGED_FRAMES, path.name, damage)
        if not samples.shape[0]:
            raise InputError("It holds no samples.")
    clock = stated_clock(path, chunks, samples.shape, layout.sample_bytes if layout else 2, rate_hz)
    if fault:
        recovered = f"{path.name} was recovered: {fault}. Every whole sample is read."
        clock["notices"] = (recovered, *clock.get("notices", ()))
    return Stretch(
        path=path,
        samples=samples,
        rate_hz=float(clock.pop("rate_hz", rate_hz)),
        scale=2.0**-15 if samples.dtype.kind == "i" else 1.0,
        is_export=b"halocline_version" in chunks.get(b"LIST", b""),
        **clock,
    )


def _open_coded(
    path: Path, chunks: dict[bytes, bytes], check_length: bool
) -> tuple["_Coded", int, str]:
    from soundfile import SoundFile, SoundFileError

    with naming(path, SoundFileError):
        try:
            sound = SoundFile(path)
        except SoundFileError as error:
            if any(word in str(error).lower() for word in _UNSUPPORTED) and b"fmt " in chunks:
                raise InputError("Its encoding is not read. Save it as PCM WAV or FLAC.") from error
            raise
        with sound:
            samples = _Coded(path, sound, check=check_length)
            chunks.setdefault(b"LIST", sound.comment.encode(errors="replace"))
            if path.name.lower().endswith(".x.flac"):  # it keeps the chunks of its x.wav
                with path.open("rb") as file:
                    if table := file.read(2**17).partition(b"harp")[2][4:]:
                        chunks[b"harp"] = table
            whole = len(samples) == sound.frames
            return samples, sound.samplerate, "" if whole else "it ends before its declared length"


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
        with naming(self._path):
            if times.step == 1 and box_shape(box)[1] == self.shape[1]:
                return self._frames(times.start, times.stop)
            out = np.empty(box_shape(box), self.dtype)
            for row, start, stop in self._blocks(times):
                block = self._frames(start, stop)[:: times.step, channels]
                out[row : row + len(block)] = block
        return out

    def _blocks(self, times: slice) -> Iterator[tuple[int, int, int]]:
        # One channel of many is read in blocks, so that memory follows what is asked for.
        rows = max(_BLOCK_VALUES // (self.shape[1] * times.step), 1)
        for count, start in enumerate(range(times.start, times.stop, rows * times.step)):
            yield count * rows, start, min(start + (rows - 1) * times.step + 1, times.stop)


class _Plain(_Interleaved):
    def __init__(self, path: Path, layout: WavLayout) -> None:
        dtype = "int16" if layout.sample_bytes == 2 else "float32"
        super().__init__(path, layout.n_frames, layout.n_channels, dtype)
        self._layout = layout

    def _frames(self, start: int, stop: int) -> NDArray[Any]:
        width, count = self._layout.sample_bytes, (stop - start) * self.shape[1]
        lead = -width % 4 if width > 2 else 0  # so that each sample is the top of a whole word
        stored = np.empty(count * width + lead, np.uint8)
        with self._path.open("rb") as file:
            file.seek(self._layout.offset_bytes + start * width * self.shape[1] - lead)
            if file.readinto(stored.data) < len(stored):
                raise InputError("It is shorter than when it was opened. Open it again.")
        values: NDArray[Any]
        if self._layout.is_float or width == 2:
            with np.errstate(over="ignore", invalid="ignore"):
                kind = "f" if self._layout.is_float else "i"
                values = stored.view(f"<{kind}{width}").astype(self.dtype, copy=False)
        elif width == 1:
            values = (stored.astype(np.float32) - 128) / 128
        else:
            words = np.ndarray(count, f"<i{width + lead}", stored, strides=width)
            values = (words >> 8 * lead if lead else words).astype(np.float32)
            values *= 2.0 ** (1 - 8 * width)
        return values.reshape(-1, self.shape[1])


class _Coded(_Interleaved):
    def __init__(self, path: Path, sound: "SoundFile", *, check: bool) -> None:
        super().__init__(path, sound.frames, sound.channels, "float32")
        self._lead = _MP3_LEAD_FRAMES if sound.format == "MP3" else 0
        self._is_16_bit = sound.subtype == "PCM_16"
        # libsndfile takes the headers of these on trust.
        in_doubt = check or sound.format != "FLAC" or sound.frames >= _UNKNOWN_LENGTH
        if in_doubt and sound.format in ("FLAC", "MP3", "OGG"):
            self.shape = (self._true_length(min(sound.frames, _UNKNOWN_LENGTH)), sound.channels)

    def _frames(self, start: int, stop: int) -> NDArray[Any]:
        if (block := self._decode(start, stop)) is not None:
            return block
        self._path.open("rb").close()  # a file that has gone is no gap
        raise Damaged(f"{self._path.name}: It is damaged.")

    def _decode(self, start: int, stop: int) -> NDArray[Any] | None:
        from soundfile import SoundFile, SoundFileError

        lead = min(self._lead, start)
        try:
            with SoundFile(self._path) as sound:
                sound.seek(start - lead)
                # NumPy scales 16-bit samples faster than libsndfile does.
                dtype = "int16" if self._is_16_bit else "float32"
                block = sound.read(stop - start + lead, dtype, always_2d=True)[lead:]
        except SoundFileError:
            return None
        if len(block) < stop - start:
            return None
        return block * np.float32(2**-15) if self._is_16_bit else block

    def _true_length(self, declared: int) -> int:
        def has(length: int) -> bool:
            return self._decode(length - 1, length) is not None

        readable, unreadable = 0, declared
        if declared == 0 or has(declared):
            return declared
        while unreadable - readable > 1:
            middle = (readable + unreadable) // 2
            readable, unreadable = (middle, unreadable) if has(middle) else (readable, middle)
        return readable
