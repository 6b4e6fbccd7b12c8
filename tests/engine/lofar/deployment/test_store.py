import subprocess
import sys

import numpy as np
import pytest
import soundfile

from halocline import InputError, lofar
from halocline.io import open_recording
from halocline.lofar.deployment.store import stores_in
from halocline.lofar.levels.minutes import Welch
from halocline.progress import Cancelled


def write(folder, hour, minute=0, deviation=0.1):
    folder.mkdir(exist_ok=True)
    samples = np.random.default_rng(hour).normal(0, deviation, 9000)
    soundfile.write(folder / f"a_20240101_{hour:02}{minute:02}00.wav", samples, 100)


@pytest.fixture
def sound(tmp_path):
    for hour in range(1, 5):
        write(tmp_path / "sound", hour)
    return tmp_path / "sound"


@pytest.fixture
def computed(monkeypatch, tmp_path):
    """Measures a folder through the store, and gives how many minutes that had to compute."""
    calls, spectrum = [], Welch._spectrum
    monkeypatch.setattr(Welch, "_spectrum", lambda *given: calls.append(1) or spectrum(*given))

    def count(folder):
        recording = open_recording(folder)
        calls.clear()
        levels, made = lofar.band_levels(recording, store=tmp_path / "store"), len(calls)
        assert np.array_equal(levels.psd_db, lofar.band_levels(recording).psd_db)
        return made

    return count


def test_only_new_and_changed_files_are_read(sound, computed, tmp_path):
    assert [computed(sound), computed(sound)] == [8, 0]
    write(sound, 0, 7)  # which moves every other file along the timeline
    assert computed(sound) == 2
    write(sound, 3, deviation=0.01)
    assert computed(sound) == 2
    (tmp_path / "disk").mkdir()
    assert computed(moved := sound.rename(tmp_path / "disk" / "sound")) == 0
    assert {path.suffix for path in moved.iterdir()} == {".wav"}


def test_a_stopped_pass_resumes(sound, computed, tmp_path):
    def stop_halfway(fraction):
        if fraction >= 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        lofar.band_levels(open_recording(sound), store=tmp_path / "store", progress=stop_halfway)
    assert computed(sound) == 4


def test_a_killed_pass_resumes(sound, computed, tmp_path):
    script = (
        "import os, sys; from halocline import io, lofar; "
        "lofar.deployment.store._SAVING_INTERVAL_S = 0; "
        "lofar.band_levels(io.open_recording(sys.argv[1]), store=sys.argv[2], "
        "progress=lambda done: done >= 0.5 and os._exit(9))"
    )
    assert subprocess.call([sys.executable, "-c", script, sound, tmp_path / "store"]) == 9
    assert computed(sound) == 4


def test_a_damaged_store_is_named(sound, computed, tmp_path):
    computed(sound)
    stores_in(tmp_path / "store")[0].write_bytes(b"not a store" * 100)
    with pytest.raises(InputError, match=r"sound\.halocline-store cannot be used"):
        computed(sound)
