"""Time every feature beside its peers: python tests/benchmarks [WORD ...]

Words choose the cases whose titles hold them. The peers are in tests/benchmarks/peers.txt.
"""

import contextlib
import importlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from harness import CASES

_ENOUGH_S = 1.5
_MOST_TURNS = 7


def fastest(work):
    """The first turn warms caches and compilers; it counts too, in case it is the only one."""
    seconds, result = [], None
    while len(seconds) < 2 or (sum(seconds[1:]) < _ENOUGH_S and len(seconds) < _MOST_TURNS):
        result = None
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


@contextlib.contextmanager
def peak_memory(*, of_children):
    """Yields a list whose one entry is the highest resident size seen, in bytes."""
    peak, stop, process = [0], threading.Event(), psutil.Process()

    def watch():
        while True:
            with contextlib.suppress(psutil.Error):
                watched = process.children(recursive=True) if of_children else [process]
                peak[0] = max(peak[0], sum(each.memory_info().rss for each in watched))
            if stop.wait(0.03):
                return

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peak
    finally:
        stop.set()
        watcher.join()


def run_case(title, folder):
    race = CASES[title](folder)
    with peak_memory(of_children=title.endswith("[command]")) as peak:
        seconds, result = fastest(race.ours)
    notes = [race.remark(seconds, result), race.accuracy(result)]
    for name, work in race.peers.items():
        try:
            theirs, result = fastest(work)
        except ImportError:
            notes.append(f"{name}: not installed")
        else:
            lead = f"{name} {theirs:.3g} s: {theirs / seconds:.1f}×"
            notes.append(", ".join(filter(None, (lead, race.accuracy(result)))))
    print(f"| {title} | {seconds:.3g} | {peak[0] / 1e6:.0f} | {'; '.join(filter(None, notes))} |")


def main(words):
    for module in sorted(Path(__file__).parent.glob("bench_*.py")):
        importlib.import_module(module.stem)
    if words[:1] == ["--case"]:
        run_case(words[1], Path(words[2]))
        return 0
    print("| Case | Seconds | Peak MB | Remarks; each peer's time, and our lead |")
    print("| --- | --- | --- | --- |", flush=True)
    failed = 0
    for title in CASES:
        if all(word.lower() in title.lower() for word in words):
            with tempfile.TemporaryDirectory() as folder:
                command = [sys.executable, Path(__file__).parent, "--case", title, folder]
                environment = {
                    "QT_QPA_PLATFORM": "offscreen",
                    **os.environ,
                    "HALOCLINE_HOME": folder,
                }
                failed += subprocess.run(command, env=environment).returncode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
