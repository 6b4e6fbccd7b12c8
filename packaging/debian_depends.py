"""The Debian packages that a bundle needs, read from what its files link."""

import re
import subprocess
import sys
from pathlib import Path

_LOADED_AT_RUN_TIME = {"libportaudio.so.2"}


def needed_packages(bundle: Path) -> list[str]:
    binaries = [path for path in bundle.rglob("*") if path.is_file() and _is_elf(path)]
    linked = set(re.findall(r"\(NEEDED\).*\[(.+)\]", _output("readelf", "--dynamic", *binaries)))
    outside = (linked | _LOADED_AT_RUN_TIME) - {path.name for path in binaries}
    return sorted({_package_of(library) for library in outside})


def _is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _package_of(library: str) -> str:
    architecture = _output("dpkg", "--print-architecture").strip()
    owners = subprocess.run(
        ["dpkg-query", "--search", f"*-linux-gnu/{library}"], capture_output=True, text=True
    )
    if not (found := re.search(rf"^(\S+):{architecture}: ", owners.stdout, re.MULTILINE)):
        sys.exit(f"The bundle links {library}. Add its package to .ci/packages.txt, or exclude it.")
    return found[1]


def _output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)
