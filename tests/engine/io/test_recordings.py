import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from halocline import InputError, io
from halocline.io.faults import naming

T0 = datetime(2024, 3, 5, 6, tzinfo=UTC)
VALUES = {"sample_rate_hz": 100, "sound_speed_mps": 1500}


def test_an_array_keeps_its_positions_sea_and_start_through_a_file(tmp_path):
    places = [(0, 0), (1, 0), (2, 0)]
    array = io.ArrayRecording.from_samples(
        np.ones((50, 3)), element_position_m=places, start_time=T0, water_depth_m=80, **VALUES
    )
    io.write_recording(tmp_path / "a.h5", replace(array, full_scale_db=120))
    copy = io.open_recording(tmp_path / "a.h5")
    np.testing.assert_array_equal(copy.positions_m, array.positions_m)
    assert (copy.setup, copy.start_time, copy.full_scale_db) == (array.setup, T0, 120)


def test_a_derived_sound_keeps_its_name_and_a_copy_takes_its_files(tmp_path):
    beam = io.SoundRecording.from_samples(np.ones(50), 100, name="Beam at 20°", start_time=T0)
    io.write_recording(tmp_path / "a.h5", beam)
    io.write_recording(tmp_path / "b.h5", replace(beam, name="samples"))
    io.write_recording(tmp_path / "c.h5", io.open_recording(tmp_path / "b.h5"))
    opened = [io.open_recording(tmp_path / name) for name in ("a.h5", "c.h5")]
    assert [(each.name, each.start_time) for each in opened] == [("Beam at 20°", T0), ("c.h5", T0)]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: io.ArrayRecording.from_samples(np.ones((9, 3)), **VALUES), "spacing or"),
        (lambda: io.ArrayRecording.from_samples(np.ones(9), **VALUES), r"\[time, element\]"),
        (lambda: io.ArrayRecording.from_samples(np.ones((9, 3)), spacing=1), "no setting called"),
        (lambda: io.SoundRecording.from_samples(np.ones(9) * 1j, 100), "real numbers"),
        (lambda: io.SoundRecording.from_samples(np.ones(9), 0), "at least"),
        (lambda: io.CameraRecording.from_frames(np.ones((2, 9, 8, 8))), "RGB last"),
    ],
)
def test_arrays_that_make_no_recording_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_stray_value_error_is_not_called_bad_input(tmp_path):
    with pytest.raises(ValueError, match=r"^cannot reshape") as raised, naming(tmp_path):
        np.zeros(3).reshape(2)
    assert not isinstance(raised.value, InputError)


FILLS = """
import resource, signal, sys
from halocline import InputError, io
import numpy as np
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for room in (100, 5000, 300_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
    for recording in (
        io.SoundRecording.from_samples(np.ones(10**6), 100),
        io.CameraRecording.from_frames(np.ones((9, 99, 99))),
    ):
        try:
            io.write_recording(sys.argv[1], recording)
        except InputError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_disk_that_fills_gives_a_plain_message_and_leaves_nothing(tmp_path):
    command = [sys.executable, "-B", "-c", FILLS, tmp_path / "a.h5"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.count("could not be written")) == (0, "", 6)
    assert not list(tmp_path.iterdir())
