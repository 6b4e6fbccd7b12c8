"""Recovers the samples of a WAV file whose recorder never finished its header."""

import os
import struct
from dataclasses import dataclass
from typing import BinaryIO

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_WRAP_BYTES = 2**32
_MAX_CHUNKS = 1000
_APPENDED_TAGS = (b"TAG", b"ID3", b"APETAGEX")


@dataclass(frozen=True, slots=True, kw_only=True)
class RecoveredWav:
    """Where the interleaved little-endian samples really lie, and what was wrong."""

    offset_bytes: int
    n_frames: int
    n_channels: int
    sample_bytes: int
    is_float: bool
    rate_hz: int
    fault: str


def recover_wav(file: BinaryIO) -> RecoveredWav | None:
    """Return the true layout if the data size of a PCM or float WAV is wrong, else None."""
    file_bytes = file.seek(0, os.SEEK_END)
    file.seek(0)
    riff = file.read(12)
    if riff[:4] not in (b"RIFF", b"RF64") or riff[8:] != b"WAVE":
        return None
    chunks = _chunks_before_samples(file)
    if chunks is None:
        return None
    declared_bytes, sizes64, layout = chunks
    riff_bytes = int.from_bytes(riff[4:8], "little")
    if riff[:4] == b"RF64" and len(sizes64) >= 16:
        riff_bytes, declared_bytes = struct.unpack_from("<QQ", sizes64)
    encoding, n_channels, rate_hz, _, frame_bytes = struct.unpack_from("<HHIIH", layout)
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(layout[24:26], "little")
    sample_bytes, odd_bytes = divmod(frame_bytes, max(n_channels, 1))
    widths = {_PCM: (1, 2, 3, 4), _FLOAT: (4, 8)}.get(encoding, ())
    if sample_bytes not in widths or odd_bytes or not n_channels or not rate_hz:
        return None

    offset_bytes = file.tell()
    finished = declared_bytes > 0 and riff_bytes + 8 == file_bytes
    data_bytes = _true_size(file, offset_bytes, declared_bytes, file_bytes, finished=finished)
    if data_bytes != declared_bytes:
        fault = f"its header declares {declared_bytes:,} bytes of samples and it has {data_bytes:,}"
    elif data_bytes % frame_bytes:
        fault = "it ends in the middle of a sample"
    else:
        return None
    return RecoveredWav(
        offset_bytes=offset_bytes,
        n_frames=data_bytes // frame_bytes,
        n_channels=n_channels,
        sample_bytes=sample_bytes,
        is_float=encoding == _FLOAT,
        rate_hz=rate_hz,
        fault=fault,
    )


def _chunks_before_samples(file: BinaryIO) -> tuple[int, bytes, bytes] | None:
    """Move to the first sample; return the declared data size and the ds64 and fmt chunks."""
    bodies = {b"ds64": b"", b"fmt ": b""}
    for _ in range(_MAX_CHUNKS):
        header = file.read(8)
        if len(header) < 8:
            break
        name, size = struct.unpack("<4sI", header)
        if name == b"data":
            return (size, bodies[b"ds64"], bodies[b"fmt "]) if len(bodies[b"fmt "]) >= 16 else None
        following = file.tell() + size + size % 2
        if name in bodies:
            bodies[name] = file.read(min(size, 40))
        file.seek(following)
    return None


def _true_size(
    file: BinaryIO, offset_bytes: int, declared_bytes: int, file_bytes: int, *, finished: bool
) -> int:
    available_bytes = file_bytes - offset_bytes
    if declared_bytes > available_bytes:
        return available_bytes
    wraps = (available_bytes - declared_bytes) // _WRAP_BYTES
    unwrapped_bytes = declared_bytes + wraps * _WRAP_BYTES
    if finished or _only_metadata_follows(file, offset_bytes + unwrapped_bytes, file_bytes):
        return unwrapped_bytes
    return available_bytes


def _only_metadata_follows(file: BinaryIO, position: int, file_bytes: int) -> bool:
    for _ in range(_MAX_CHUNKS):
        file.seek(position)
        header = file.read(9)
        if position % 2 and header[:1] == b"\0":  # the pad byte, which some writers leave out
            position, header = position + 1, header[1:]
        if position == file_bytes or header.startswith(_APPENDED_TAGS):
            return True
        if len(header) < 8 or not all(32 <= letter < 127 for letter in header[:4]):
            break
        position += 8 + int.from_bytes(header[4:8], "little")
    return False
