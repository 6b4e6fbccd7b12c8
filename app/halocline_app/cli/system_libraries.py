"""Name the Linux packages that Qt needs, since Qt itself aborts without saying which is missing."""

import ctypes
import os
import sys

from halocline.errors import InputError

ALWAYS = {
    "libdbus-1.so.3": "libdbus-1-3",
    "libEGL.so.1": "libegl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
ON_X11 = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
ON_WAYLAND = {
    "libwayland-client.so.0": "libwayland-client0",
    "libwayland-cursor.so.0": "libwayland-cursor0",
}


def require_window_libraries() -> None:
    sessions = {"WAYLAND_DISPLAY": "wayland", "DISPLAY": "xcb"}
    default = next((name for variable, name in sessions.items() if os.environ.get(variable)), "")
    platform = os.environ.get("QT_QPA_PLATFORM", default)
    needed = ALWAYS | {"xcb": ON_X11, "wayland": ON_WAYLAND}.get(platform, {})
    if missing := [package for library, package in needed.items() if not _loads(library)]:
        raise InputError(
            "Qt needs system libraries that are missing. On Debian or Ubuntu, run: "
            f"sudo apt-get install {' '.join(missing)}"
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


if __name__ == "__main__" and sys.platform == "linux":
    try:
        require_window_libraries()
    except InputError as error:
        sys.exit(str(error))
