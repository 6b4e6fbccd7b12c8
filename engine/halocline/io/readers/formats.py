"""Tells which format a file is in, and opens those that hold a tree of arrays."""

import re
import struct
from collections.abc import Iterable
from pathlib import Path
from weakref import WeakValueDictionary

from halocline.errors import InputError
from halocline.io.faults import naming
from halocline.io.readers.containers.tree import Container

READ = (
    "HDF5, netCDF, MATLAB, NumPy, SEG-Y, TDMS, WAV, RF64, FLAC, AIFF, MP3, SEED, SAC, "
    "videos and images"
)
SUFFIXES = {
    "container": ".h5 .hdf5 .hdf .he5 .nc .nc4 .cdf .mat .npy .npz .sgy .segy .tdms",
    "sound": ".wav .rf64 .bwf .w64 .flac .aif .aiff .aifc .mp3 .ogg .caf",
    "miniseed": ".mseed .miniseed .msd .ms .ms3 .mseed3 .seed",
    "sac": ".sac",
    "video": ".mp4 .mov .m4v .avi .mkv .webm .mts .mpg .wmv .mxf",
    "image": ".png .jpg .jpeg .tif .tiff .bmp .pgm .ppm .webp",
}
FORMAT_OF_SUFFIX = {suffix: name for name, own in SUFFIXES.items() for suffix in own.split()}
MINISEED_RECORD = re.compile(rb"[0-9 \0]{6}[DRQM][ \0]|MS\x03")
SAC_HEADER_BYTES = 632
_HDF5 = b"\x89HDF\r\n\x1a\n"
_HDF5_OFFSETS = (0, 512, 1024, 2048, 4096)  # a user block, such as MATLAB's, may come first
_SIGNATURES = {
    "container": re.compile(rb"MATLAB|CDF[\1\2\5]|\x93NUMPY|TDSm"),
    "sound": re.compile(rb"(RIFF|RIFX|RF64|BW64)....WAVE|fLaC|FORM....AIF", re.DOTALL),
    "miniseed": re.compile(MINISEED_RECORD.pattern + rb"|[0-9]{6}V 0"),
}
_SEGY = (".sgy", ".segy")  # it has no signature
_IN_USE: WeakValueDictionary[tuple[Path, int, int, int], Container] = WeakValueDictionary()
_NUMBER = re.compile(r"([0-9]+)")


def file_format(path: Path) -> str | None:
    """Return a key of `SUFFIXES`. Content decides: SEED and SAC files often have no suffix."""
    head, by_suffix = _head(path), FORMAT_OF_SUFFIX.get(path.suffix.lower())
    if _is_hdf5(head) or path.suffix.lower() in _SEGY:
        return "container"
    by_content = (name for name, signature in _SIGNATURES.items() if signature.match(head))
    return next(by_content, by_suffix) or ("sac" if sac_byte_order(head) else None)


def sac_byte_order(head: bytes) -> str | None:
    """SAC has no signature, but its header's version is 6 or 7 and its flags are 0, 1 or unset."""
    for order in "<>" if len(head) >= SAC_HEADER_BYTES else "":
        whole = struct.unpack_from(f"{order}40i", head, 280)
        if whole[6] in (6, 7) and whole[9] >= 0 and whole[35] in (0, 1, -12345):
            return order
    return None


def open_container(path: Path) -> Container:
    """An unchanged file that is still in use, as in the import dialog, is not parsed again."""
    head = _head(path)
    status = path.stat()
    key = (path, status.st_ino, status.st_mtime_ns, status.st_size)
    container = _IN_USE[key] = _IN_USE.get(key) or _new_container(path, head)
    return container


def _new_container(path: Path, head: bytes) -> Container:
    """Each reader is imported with its first file."""
    suffix, is_matlab = path.suffix.lower(), head.startswith(b"MATLAB")
    with naming(path):
        if _is_hdf5(head):
            from halocline.io.readers.containers.hdf5 import Hdf5Container

            return Hdf5Container(path, is_matlab=is_matlab)
        if is_matlab or suffix == ".mat":
            from halocline.io.readers.containers.matlab import MatlabContainer

            return MatlabContainer(path)
        if head.startswith(b"CDF"):
            from halocline.io.readers.containers.netcdf3 import open_netcdf3

            return open_netcdf3(path, version=head[3:4])
        if head.startswith(b"\x93NUMPY") or suffix == ".npz":
            from halocline.io.readers.containers.numpy_files import open_npy, open_npz

            return open_npy(path) if head.startswith(b"\x93NUMPY") else open_npz(path)
        if head.startswith(b"TDSm"):
            from halocline.io.readers.containers.tdms import open_tdms

            return open_tdms(path)
        if suffix in _SEGY:
            from halocline.io.readers.containers.segy import open_segy

            return open_segy(path, head)
        if head.startswith(b"\x0e\x03\x13\x01"):
            raise InputError("It is HDF4, which is not read. Convert it with h4toh5.")
        raise InputError(
            f"It does not begin as a {suffix} file does: it is damaged, or in another format. "
            "Copy it again from its source."
        )


def natural_key(name: str) -> list[str | int]:
    """Sorts numbers by value, so that 5_8 comes before 11_5."""
    parts: list[str | int] = _NUMBER.split(name.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: natural_key(str(path)))


def _head(path: Path) -> bytes:
    with naming(path):
        if path.exists() and not path.is_file():
            raise InputError("It is not an ordinary file.")
        with path.open("rb") as file:
            head = file.read(_HDF5_OFFSETS[-1] + len(_HDF5))
        if not head:
            raise InputError("It is empty. Copy it again from its source.")
        return head


def _is_hdf5(head: bytes) -> bool:
    return any(head.startswith(_HDF5, offset) for offset in _HDF5_OFFSETS)
