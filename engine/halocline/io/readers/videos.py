"""Video files through PyAV: exact frames in any order, and no seeking while they play."""

from collections.abc import Iterator
from pathlib import Path
from threading import Lock
from typing import Any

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


def video_film(path: Path) -> Film:
    with naming(path, av.FFmpegError):
        video = _Video(path)
    stamps = video.stamps - video.stamps[0]
    return Film(path=path, frame=video.frame, stamps=stamps, rate_hz=video.rate_hz())


class _Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._container = av.open(str(path.absolute()), container_options=_ONLY_THIS_FILE)
        if not self._container.streams.video:
            raise InputError("It holds no video.")
        self._stream = self._container.streams.video[0]
        if self._stream.codec_context is None or self._stream.format is None:
            raise InputError("Its video is damaged or in an unknown codec. Convert it to H.264.")
        check_limit(self._stream.width * self._stream.height, MAX_FRAME_PIXELS, "pixels a frame")
        self._stream.thread_type = "SLICE"
        self._pixel_format = _pixel_format(self._stream.format)
        self._index()
        self._lock = Lock()
        self._upcoming: Iterator[av.VideoFrame] = iter(())
        self._last: tuple[int, NDArray[Any]] | None = None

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
        self.stamps = np.unique([stamp for stamp, *_, hidden in timed if not hidden])
        keys = sorted((s, s if dts is None else min(s, dts)) for s, dts, key, _ in timed if key)
        if not keys or not len(self.stamps):
            raise InputError("It holds no frames.")
        self._key_stamps, self._key_seeks = np.array(keys).T
        self.stamps = self.stamps[self.stamps >= self._key_stamps[0]]

    def rate_hz(self) -> float | None:
        """From the time stamps: a header's average rate is too low when frames were dropped."""
        intervals = np.diff(self.stamps)
        if not len(intervals) or not self._stream.time_base:
            return None
        steps = np.maximum(np.rint(intervals / np.median(intervals)), 1).sum()
        measured = float(steps / intervals.sum() / self._stream.time_base)
        nominal = float(self._stream.guessed_rate or 0)
        return nominal if abs(nominal / measured - 1) < 1 / intervals.sum() + 1e-4 else measured

    def frame(self, number: int) -> NDArray[Any]:
        with self._lock, naming(self._path, av.FFmpegError):
            last, self._last = self._last, None
            if last is None or last[0] != number:
                last = number, self._decode(number, None if last is None else last[0])
            self._last = last
            return last[1]

    def _decode(self, number: int, previous: int | None) -> NDArray[Any]:
        key = int(self._key_stamps.searchsorted(self.stamps[number], "right")) - 1
        key_number = int(self.stamps.searchsorted(self._key_stamps[key]))
        if previous is None or not key_number - 1 <= previous < number:
            self._container.seek(int(self._key_seeks[key]), stream=self._stream)
            self._upcoming, previous = self._container.decode(self._stream), key_number - 1
        for count, frame in enumerate(self._upcoming, previous + 1):
            by_count = self._by_count or frame.pts is None
            if count >= number if by_count else frame.pts >= self.stamps[number]:
                picture = frame.to_ndarray(format=self._pixel_format)
                return np.rot90(picture, round(frame.rotation / 90))
        raise InputError(f"Frame {number} cannot be decoded: the video is damaged or cut short.")


def _pixel_format(stored: av.VideoFormat) -> str:
    """Grey stays as it is stored; everything else becomes RGB of 8 or 16 bits."""
    is_deep = stored.components[0].bits > 8
    if stored.name.startswith("gray"):
        return "gray16le" if is_deep else "gray"
    return "rgb48le" if is_deep else "rgb24"
