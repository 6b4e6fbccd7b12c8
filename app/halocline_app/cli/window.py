"""`halocline [FILE ...]`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from halocline.errors import InputError
from halocline.io import ImportOptions
from halocline.io.origin import Origin
from halocline_app.cli.options import Parser, given
from halocline_app.cli.system_libraries import require_window_libraries
from halocline_app.domains import DOMAINS


def run(words: Sequence[str]) -> int:
    parser = Parser("", "[FILE ...]", "Open the window.")
    parser.add_argument("--tab", choices=DOMAINS)
    tab = parser.parse_known_args([word for word in words if word not in ("-h", "--help")])[0].tab
    parser.add_argument("files", type=Path, nargs="*", metavar="FILE")
    parser.add_argument("--screenshot", type=Path, metavar="OUT.png")
    parser.add_argument("--theme", choices=("dark", "light"))
    setups = [DOMAINS[tab].setup] if tab else [domain.setup for domain in DOMAINS.values()]
    parser.add_settings("describing the file", ImportOptions, *setups)
    # A tab's code loads after the window shows, unless its settings are among the options.
    wants_more = tab and ("--help" in words or parser.parse_known_intermixed_args(words)[1])
    groups = DOMAINS[tab].command.job.settings if wants_more else ()
    parser.add_settings("settings", *groups)
    values = parser.values(words)

    source = Origin(
        paths=tuple(path.absolute() for path in values["files"]),
        kind=DOMAINS[tab].kind if tab else None,
        options=given(values, [ImportOptions]),
        overrides=given(values, setups),
    )
    settings = given(values, groups)
    if not source.paths and (settings or source.options or source.overrides):
        raise InputError("Those options apply to a recording. Name the FILE to open.")
    if sys.platform == "linux":
        if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
            if values["screenshot"] is None:
                raise InputError(
                    "There is no display for the window. See `halocline --help` for the commands."
                )
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
        require_window_libraries()

    from halocline_app.shell.launch import run_window

    opened = source if source.paths else None
    return run_window(
        opened, settings, tab=tab, theme=values["theme"], screenshot=values["screenshot"]
    )
