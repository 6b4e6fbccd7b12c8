"""`halocline simulate`."""

from collections.abc import Sequence

from halocline.io import write_recording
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
    with progress_bar("Simulating") as progress:
        recording = domain.simulator.run(scene, progress=progress)
        write_recording(values["output"], recording)
    print(f"{values['output']}: {recording.name}")
    return 0
