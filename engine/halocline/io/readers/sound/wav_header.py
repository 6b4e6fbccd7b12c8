"""The chunks of a WAV file, and where its samples lie even if its header was never finished."""

import os
import struct
from typing import BinaryIO, NamedTuple

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_WRAP_BYTES = 2**32
_MAX_CHUNKS = 1000
_APPENDED_TAGS = (b"TAG", b"ID3", b"APETAGEX")
_KEPT_BYTES = {
    b"ds64": 40,
    b"fmt ": 40,
    b"bext": 346,
    b"LIST": 2**14,
    b"guan": 2**14,
    b"harp": 2**22,
}


class WavLayout(NamedTuple):
    """Interleaved little-endian samples."""

    offset_bytes: int
    n_frames: int
    n_channels: int
    sample_bytes: int
    is_float: bool
    rate_hz: int
    fault: str  # what was wrong with the header, if anything


def read_wav_header(file: BinaryIO) -> tuple[WavLayout | None, dict[bytes, bytes]]:
    """Return the true layout of a PCM or float WAV, or None, and the chunks that describe it."""
    chunks: dict[bytes, bytes] = {}
    riff = file.read(12)
    if riff[:4] not in (b"RIFF", b"RF64", b"BW64") or riff[8:] != b"WAVE":
        return None, chunks
    declared_bytes = _read_chunks(file, chunks)
    offset_bytes, layout = file.tell(), chunks.get(b"fmt ", b"")
    if declared_bytes is None or len(layout) < 16:
        return None, chunks
    riff_bytes = int.from_bytes(riff[4:8], "little")
    if riff[:4] != b"RIFF" and len(chunks.get(b"ds64", b"")) >= 16:
        riff_bytes, declared_bytes = struct.unpack_from("<QQ", chunks[b"ds64"])
    encoding, n_channels, rate_hz, _, frame_bytes = struct.unpack_from("<HHIIH", layout)
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(layout[24:26], "little")
    sample_bytes, odd_bytes = divmod(frame_bytes, max(n_channels, 1))
    widths = {_PCM: range(1, 9), _FLOAT: (4, 8)}.get(encoding, ())
    if sample_bytes not in widths or odd_bytes or not n_channels or not rate_hz:
        return None, chunks

    file_bytes = file.seek(0, os.SEEK_END)
    finished = declared_bytes > 0 and riff_bytes + 8 == file_bytes
    data_bytes = _true_size(file, offset_bytes, declared_bytes, file_bytes, finished=finished)
    if offset_bytes + data_bytes + 8 < file_bytes:
        file.seek(offset_bytes + data_bytes + data_bytes % 2)
        _read_chunks(file, chunks)
    fault = "it ends in the middle of a sample" if data_bytes % frame_bytes else ""
    if data_bytes != declared_bytes:
        fault = f"its header declares {declared_bytes:,} bytes of samples and it has {data_bytes:,}"
    n_frames, is_float = data_bytes // frame_bytes, encoding == _FLOAT
    found = WavLayout(offset_bytes, n_frames, n_channels, sample_bytes, is_float, rate_hz, fault)
    return found, chunks


def _read_chunks(file: BinaryIO, chunks: dict[bytes, bytes]) -> int | None:
    """Collect chunks up to the first sample, and return the size that the samples declare."""
    for _ in range(_MAX_CHUNKS):
        header = file.read(8)
        if len(header) < 8:
            break
        name, size = struct.unpack("<4sI", header)
        if name == b"data":
            return size
        body = file.read(min(size, _KEPT_BYTES.get(name, 0)))
        if body and (name != b"LIST" or body.startswith(b"INFO")):
            chunks.setdefault(name, body)
        file.seek(size + size % 2 - len(body), os.SEEK_CUR)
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
