"""`halocline simulate`."""

from collections.abc import Sequence
from pathlib import Path

from halocline.errors import InputError
from halocline.io import open_recording, write_recording
from halocline.results.protection import check_output
from halocline_app.cli.console import progress_bar
from halocline_app.cli.options import Parser, choose
from halocline_app.domains import DOMAINS


def run(words: Sequence[str]) -> int:
    domain = DOMAINS[choose(words, "simulate", DOMAINS)]
    parser = Parser(
        f"simulate {domain.name}", "-o OUT.h5", "Write a simulated recording with its truth."
    )
    parser.add_output("The HDF5 file to write.")
    parser.add_settings("scene", domain.simulator.settings)
    values = parser.values(words[1:])
    scene = domain.simulator.settings.from_values(values)
    if not _is_simulated(values["output"]):
        check_output(values["output"], (".h5", ".hdf5", ".hdf", ".he5"))
    with progress_bar("Simulating") as progress:
        recording = domain.simulator.run(scene, progress=progress)
        write_recording(values["output"], recording)
    print(f"{values['output']}: {recording.name}")
    return 0


def _is_simulated(path: Path) -> bool:
    """Then it is an earlier output of this command, and can be made again."""
    try:
        return path.is_file() and open_recording(path).simulation is not None
    except InputError:
        return False
