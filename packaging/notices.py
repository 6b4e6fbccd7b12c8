"""Gather the licence texts of everything that the bundle holds."""

import re
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

_LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|copyright)[^/]*$", re.IGNORECASE)
_INTRODUCTION = """\
Halocline includes the third-party software below, each under its own licence.
Qt and PySide6 are used under the LGPL v3 as shared libraries, which may be replaced; their source
is at https://code.qt.io. The FFmpeg libraries inside PyAV include GPL codecs; their source and
build scripts are at https://github.com/PyAV-Org/pyav-ffmpeg.
"""


def notices() -> str:
    sections = [_INTRODUCTION, _python()]
    for package in sorted(_needed("halocline"), key=lambda package: package.name.lower()):
        about = package.metadata
        licence = about.get("License-Expression") or about.get("License") or ""
        files = [
            f
            for f in package.files or ()
            if _LICENCE_FILE.search(str(f)) and f.suffix not in (".py", ".pyc")
        ]
        texts = dict.fromkeys(file.locate().read_text("utf-8", "replace") for file in files)
        sections.append("\n\n".join([f"{package.name} {package.version}", licence, *texts]))
    return f"\n\n{'=' * 79}\n".join(sections)


def _needed(root: str) -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    names = [root]
    while names:
        package = metadata.distribution(names.pop())
        if found.setdefault(package.name, package) is package:
            requirements = map(Requirement, package.requires or ())
            names += [
                r.name for r in requirements if not r.marker or r.marker.evaluate({"extra": ""})
            ]
    del found[root]
    return list(found.values())


def _python() -> str:
    folder = sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib")
    return f"Python {sys.version.split()[0]}\n\n" + Path(folder, "LICENSE.txt").read_text("utf-8")
