"""Video files through PyAV: exact frames in any order, and no seeking while they play."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import av
import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.limits import MAX_FRAME_PIXELS, check_limit
from halocline.io.mapping.camera_grid import Film

# FFmpeg goes by content, and a playlist under a video's name would make it open other files.
_ONLY_THIS_FILE = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,mxf,yuv4mpegpipe",
}
_GREY_PROBES, _GREY_FIRST_FRAMES = 6, 8
_GREY_TOLERANCE = 4  # of 255, between red, green and blue: one step of chroma, as codecs leave


def video_films(paths: Sequence[Path]) -> list[Film]:
    """Most codecs store grey as colour, so videos are grey if none of them shows any."""
    videos = []
    for path in paths:
        with naming(path, av.FFmpegError):
            videos.append(_Video(path))
    if all(video.looks_grey() for video in videos):
        for video in videos:
            video.make_grey()
    return [video.film() for video in videos]


def _open(path: Path) -> av.container.InputContainer:
    """Cameras write their tags in any encoding, and none of them is needed."""
    return av.open(
        str(path.absolute()), container_options=_ONLY_THIS_FILE, metadata_errors="ignore"
    )


class _Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._container = _open(path)
        if not self._container.streams.video:
            raise InputError("It holds no video.")
        self._stream = self._container.streams.video[0]
        if self._stream.codec_context is None or self._stream.format is None:
            raise InputError("Its video is damaged or in an unknown codec. Convert it to H.264.")
        check_limit(self._stream.width * self._stream.height, MAX_FRAME_PIXELS, "pixels a frame")
        self._stream.thread_type = "SLICE"
        self._is_deep = self._stream.format.components[0].bits > 8
        self._is_grey = False
        self._palette = self._first_palette() if self._stream.format.name == "pal8" else None
        self._index()
        self._lock = Lock()
        self._upcoming: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self._last: tuple[int, NDArray[Any]] | None = None

    def _first_palette(self) -> NDArray[np.uint8] | None:
        """[256, RGB]. It comes with the first packet only, and seeking back does not repeat it."""
        with _open(self._path) as container:
            first = next(container.decode(video=0), None)
            return None if first is None else np.array(first.to_ndarray()[1][:, 1:])

    def _index(self) -> None:
        """Reading the packets without decoding them takes little time."""
        packets = [
            (packet.pts, packet.dts, packet.is_keyframe, packet.is_discard)
            for packet in self._container.demux(self._stream)
            if packet.size
        ]
        # AVI has no presentation times, and FFmpeg cannot infer those of these codecs.
        is_avi = self._container.format.name == "avi"
        self._by_count = is_avi and self._stream.codec_context.name in ("h264", "hevc")
        timed = [
            (stamp, dts, is_key, hidden)
            for pts, dts, is_key, hidden in packets
            if (stamp := dts if self._by_count or pts is None else pts) is not None
        ]
        self._stamps = np.sort([stamp for stamp, *_, hidden in timed if not hidden])
        keys = sorted((s, s if dts is None else min(s, dts)) for s, dts, key, _ in timed if key)
        if not keys or not len(self._stamps):
            raise InputError("It holds no frames.")
        self._key_stamps, self._key_seeks = np.array(keys).T
        self._stamps = self._stamps[self._stamps >= self._key_stamps[0]]
        self._stamps_repeat = not np.diff(self._stamps).all()

    def looks_grey(self) -> bool:
        if self._stream.format.name.startswith(("gray", "ya", "mono")):
            return True
        if self._palette is not None:
            return not np.ptp(self._palette, axis=1).any()
        keys = np.unique(self._stamps.searchsorted(self._key_stamps)).clip(
            max=len(self._stamps) - 1
        )
        spread = keys[np.linspace(0, len(keys) - 1, _GREY_PROBES).astype(int)].tolist()
        tolerance = _GREY_TOLERANCE * (257 if self._is_deep else 1)
        for number in sorted({*range(min(_GREY_FIRST_FRAMES, len(self._stamps))), *spread}):
            red, green, blue = np.moveaxis(self.frame(number), -1, 0)
            spans = np.maximum(np.maximum(red, green), blue) - np.minimum(
                np.minimum(red, green), blue
            )
            if spans.max() > tolerance:
                return False
        return True

    def make_grey(self) -> None:
        self._is_grey, self._last = True, None

    def film(self) -> Film:
        tick_s = float(self._stream.time_base or 0)
        stated_hz = [float(r) for r in (self._stream.guessed_rate, self._stream.average_rate) if r]
        steps, rate_hz = _steps_and_rate(self._stamps - self._stamps[0], tick_s, stated_hz)
        return Film(path=self._path, frame=self.frame, stamps=steps, rate_hz=rate_hz)

    def frame(self, number: int) -> NDArray[Any]:
        with self._lock, naming(self._path, av.FFmpegError):
            last, self._last = self._last, None
            if last is None or last[0] != number:
                last = number, self._decode(number, None if last is None else last[0])
            self._last = last
            return last[1]

    def _decode(self, number: int, previous: int | None) -> NDArray[Any]:
        # Past 1,000 frames a second Matroska's stamps repeat, so such frames are counted to.
        stamp = self._stamps[number]
        side: Literal["left", "right"] = "left" if self._stamps_repeat else "right"
        key = max(int(self._key_stamps.searchsorted(stamp, side)) - 1, 0)
        key_number = int(self._stamps.searchsorted(self._key_stamps[key]))
        if previous is None or not key_number - 1 <= previous < number:
            self._container.seek(int(self._key_seeks[key]), stream=self._stream)
            self._upcoming = self._numbered(key_number)
        for count, frame in self._upcoming:
            if count >= number:
                return np.rot90(self._picture(frame), round(frame.rotation / 90))
        raise InputError(f"Frame {number} cannot be decoded: the video is damaged or cut short.")

    def _numbered(self, first: int) -> Iterator[tuple[int, av.VideoFrame]]:
        number, stamp = first - 1, None
        for frame in self._container.decode(self._stream):
            if self._by_count or frame.pts is None or frame.pts == stamp:
                number += 1
            else:
                number = int(self._stamps.searchsorted(frame.pts)) - (frame.pts < self._stamps[0])
            stamp = frame.pts
            yield number, frame

    def _picture(self, frame: av.VideoFrame) -> NDArray[Any]:
        """Grey or RGB, of 8 or 16 bits."""
        if self._palette is not None:
            return (self._palette[:, 0] if self._is_grey else self._palette)[frame.to_ndarray()[0]]
        if self._is_grey:
            return frame.to_ndarray(format="gray16le" if self._is_deep else "gray")
        return frame.to_ndarray(format="rgb48le" if self._is_deep else "rgb24")


def _steps_and_rate(
    ticks: NDArray[np.int64], tick_s: float, stated_hz: Sequence[float]
) -> tuple[NDArray[np.int64], float | None]:
    """Number the frames on an even clock. A header's rate is too low when frames were dropped.

    Stamps are rounded to ticks, which in Matroska are as long as a fast camera's frames.
    """
    intervals, counted = np.diff(ticks), np.arange(len(ticks))
    if not ticks[-1] or not tick_s:
        return counted, None
    for nominal_hz in stated_hz:
        period = 1 / (nominal_hz * tick_s)
        nearest = np.rint(ticks / period).astype(np.int64)
        if (np.abs(ticks - counted * period) <= 1 + 1e-5 * ticks).all() and period < 2:
            return counted, nominal_hz
        fits = (np.abs(ticks - nearest * period) < 1 + 1e-5 * ticks).all()
        if fits and np.diff(nearest).min() == 1 == np.median(np.diff(nearest)):
            return nearest, nominal_hz
    usual = np.median(intervals)
    period = intervals[np.abs(intervals - usual) <= max(usual / 2, 1)].mean() or 1
    lengths = np.where(intervals > period + 1, np.maximum(np.rint(intervals / period), 1), 1)
    steps = np.r_[0, np.cumsum(lengths)].astype(np.int64)
    return steps, float(steps[-1] / (ticks[-1] * tick_s))
