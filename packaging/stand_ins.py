"""Replace libraries that the bundle must load, but never calls, with stand-ins of a few kilobytes.

OpenCV and PyAV link to every codec and driver that they could use, and the loader refuses to start
them unless each is there. A stand-in has the symbols that they link to, and no code. Linux only.
"""

import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

NEVER_CALLED = (
    # Videos go through PyAV, and matrices through NumPy.
    *(
        f"opencv_python_headless.libs/lib{name}*"
        for name in ("av[cfu]", "sw", "vpx", "ssl", "crypto", "openblas", "gfortran", "quadmath")
    ),
    # Encoders other than H.264's, a quality meter, and screen capture.
    *(f"av.libs/lib{name}*" for name in ("x265", "SvtAv1Enc", "vmaf", "xcb", "Xau", "drm")),
)
# Asked of a library when it loads: by threadpoolctl, and by FFmpeg, for which 0 means "no encoder".
_ANSWERS = {"openblas_get_num_threads": 1, "x265_api_get": 0}
_LINKED_TO_THEM = ("cv2/*.so", "av.libs/*")
_FUNCTION_KINDS = "TWi"  # in nm's letters; the rest are data
_PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
static void absent(void) { fputs("%s is not part of this bundle.\\n", stderr); abort(); }
#define ABSENT __attribute__((alias("absent")))
"""


def replace_unused(internal: Path) -> None:
    users = (library for pattern in _LINKED_TO_THEM for library in internal.glob(pattern))
    needed = {row[0].partition("@")[0] for user in users for row in _symbols(user, "undefined")}
    for pattern in NEVER_CALLED:
        libraries = list(internal.glob(pattern))
        if not libraries:
            raise SystemExit(f"Nothing matches {pattern}. Update {Path(__file__).name}.")
        for library in libraries:
            _replace(library, needed)


def _symbols(library: Path, which: str) -> list[list[str]]:
    """Rows of name@@version, kind, address and size."""
    command = ("nm", "--dynamic", f"--{which}-only", "--portability", library)
    return [line.split() for line in subprocess.check_output(command, text=True).splitlines()]


def _replace(library: Path, needed: set[str]) -> None:
    source, versions = [_PRELUDE % library.name], defaultdict(list)
    for number, (symbol, kind, *place) in enumerate(_symbols(library, "defined")):
        name, _, version = symbol.partition("@@")
        answers = [value for start, value in _ANSWERS.items() if name.startswith(start)]
        if not (name in needed or answers):
            continue
        if answers:
            source.append(f"long {name}(void) {{ return {answers[0]}; }}")
        elif kind in _FUNCTION_KINDS:
            source.append(f'void s{number}(void) __asm__("{name}") ABSENT;')
        else:
            source.append(f'char s{number}[0x{place[-1]}] __asm__("{name}");')
        if version:
            versions[version].append(name)
    with tempfile.TemporaryDirectory() as folder:
        code, script = Path(folder, "stand_in.c"), Path(folder, "versions")
        code.write_text("\n".join(source), encoding="utf-8")
        options = ["-shared", "-fPIC", "-s", f"-Wl,-soname,{library.name}"]
        if versions:
            nodes = (f"{version} {{ {'; '.join(names)}; }};" for version, names in versions.items())
            script.write_text("\n".join(nodes), encoding="utf-8")
            options.append(f"-Wl,--version-script,{script}")
        library.unlink()
        subprocess.run(["cc", *options, "-o", library, code], check=True)
