"""Cut Qt's ICU data down to the tables that Qt reads. Linux only: elsewhere Qt uses the system's.

Qt sorts text and converts encodings through ICU, but has its own names and line breaking.
"""

import ctypes
import struct
import subprocess
import tempfile
from pathlib import Path

_UNUSED_FOLDERS = {"brkitr", "curr", "lang", "rbnf", "region", "translit", "unit", "zone"}
_ALIGNMENT = 16


def cut_down(library: Path) -> None:
    symbol = f"icudt{library.suffix[1:]}_dat"
    header, items = _unpacked(_contents(library, symbol))
    kept = {name: item for name, item in items if name.split("/")[1] not in _UNUSED_FOLDERS}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tables").write_bytes(header + _packed(kept))
        lines = (
            ".section .rodata",
            f".globl {symbol}",
            ".balign 16",
            f'{symbol}: .incbin "tables"',
        )
        Path(folder, "tables.s").write_text("\n".join([*lines, ""]), encoding="utf-8")
        library.unlink()
        options = ("-shared", "-nostdlib", "-Wl,-z,noexecstack", f"-Wl,-soname,{library.name}")
        subprocess.run(["cc", *options, "-o", library, "tables.s"], cwd=folder, check=True)


def _contents(library: Path, symbol: str) -> bytes:
    listing = subprocess.check_output(["nm", "--dynamic", "--portability", library], text=True)
    (size,) = (line.split()[3] for line in listing.splitlines() if line.startswith(symbol))
    return bytes((ctypes.c_char * int(size, 16)).in_dll(ctypes.CDLL(library), symbol))


def _unpacked(package: bytes) -> tuple[bytes, list[tuple[str, bytes]]]:
    """After the header come a count, and the offsets of each item's name and bytes."""
    (header_size,) = struct.unpack_from("H", package)
    body = package[header_size:]
    offsets = struct.unpack_from(f"{2 * struct.unpack_from('I', body)[0]}I", body, 4)
    names = [body[start : body.index(0, start)].decode() for start in offsets[::2]]
    items = [body[a:b] for a, b in zip(offsets[1::2], [*offsets[3::2], None], strict=True)]
    return package[:header_size], list(zip(names, items, strict=True))


def _packed(items: dict[str, bytes]) -> bytes:
    body = bytearray(4 + 8 * len(items))
    struct.pack_into("I", body, 0, len(items))
    for place, name in enumerate(items):
        struct.pack_into("I", body, 4 + 8 * place, len(body))
        body += name.encode() + b"\0"
    for place, item in enumerate(items.values()):
        body += bytes(-len(body) % _ALIGNMENT)
        struct.pack_into("I", body, 8 + 8 * place, len(body))
        body += item
    return bytes(body)
