import json

import h5py
import numpy as np
import pytest

import halocline
from halocline import lofar
from halocline.io import SoundRecording


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:200], "damaged or cut short"),
        (lambda text: json.dumps(json.loads(text) | {"format_version": "one"}), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format_version": 99}), "newer Halocline"),
        (lambda text: json.dumps(json.loads(text) | {"job": "decode"}), "Method must be one of"),
        (lambda text: "start_s,end_s", "not a whole Halocline result"),
    ],
)
def test_a_result_that_cannot_be_read_is_named_with_the_cause(tmp_path, damage, words):
    sound = SoundRecording.from_samples(np.zeros(1000), 1000)
    lofar.Report(recording=sound, annotations=[]).save(path := tmp_path / "a.json")
    path.write_text(damage(path.read_text()))
    with pytest.raises(halocline.InputError, match=f"a.json: .*{words}"):
        halocline.load(path)


def test_a_result_loads_while_the_notebook_has_its_file_open(tmp_path):
    sound = SoundRecording.from_samples(np.random.default_rng(0).normal(size=5000), 1000)
    lofar.band_levels(sound).save(path := tmp_path / "levels.nc")
    with h5py.File(path):
        assert halocline.load(path).job == "levels"
