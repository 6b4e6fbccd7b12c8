"""`halocline`: choose the command, and turn bad input into one line and status 2."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from halocline import InputError, __version__
from halocline_app.domains import COMMANDS, DOMAINS
from halocline_app.failures import explain

_BAD_INPUT, _INTERRUPTED, _TERMINATED = 2, 130, 143
_MODULES = {"batch": "batch.command", "export": "export", "simulate": "simulate", "train": "train"}
_JOBS = "\n".join(
    f"  halocline {c.name:<6} INPUT -o OUT{'':<18}{c.purpose}" for c in COMMANDS.values()
)
_NETWORKS = ", ".join(network for domain in DOMAINS.values() for network in domain.networks)
_HELP = f"""\
Halocline: a workstation for underwater sonar and optics analysts.

  halocline [FILE ...]                           Open the window
{_JOBS}
  halocline batch JOB INPUT ... -o FOLDER        Run one of those on many files
  halocline export PROJECT -o OUT.csv            List the work in a project
  halocline simulate oawrs|lofar|optics -o OUT   Write a simulated recording
  halocline train NETWORK -o OUT                 Train {_NETWORKS}

Options of the window:
  --tab oawrs|lofar|optics   the tab to show, and how to read FILE
  --screenshot OUT.png       wait for the results, save the window and exit
  --theme dark|light
  --dataset, --sample-rate-hz and the other options that describe a file;
  with --tab, also the settings of that tab's command

`halocline COMMAND --help` lists a command's options, and --version prints the version."""


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        # Torch and Numba make many lasting objects. Searching those for garbage, as they load
        # and again at the exit, would take a tenth of a short job's time.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    words = list(sys.argv[1:] if arguments is None else arguments)
    first = words[0] if words else ""
    if first in ("-h", "--help", "--version"):
        print(f"halocline {__version__}" if first == "--version" else _HELP)
        return 0
    module = _MODULES.get(first) or ("job" if first in COMMANDS else "window")
    if arguments is None and module != "window":
        # Ending by an exception removes half-written files and stops a batch's workers.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        return import_module(f"halocline_app.cli.{module}").run(words[first in _MODULES :])
    except (InputError, OSError, MemoryError) as error:
        print(f"halocline: {explain(error).message}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
