import csv
import errno
import json

import numpy as np
import pytest

from halocline.io.writing.output import atomic_path, refuse_overwriting, write_csv, write_json


def test_a_full_disk_leaves_the_earlier_file_whole_and_no_litter(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("earlier")
    with pytest.raises(OSError, match="No space"), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_an_input_is_recognised_through_a_link(tmp_path):
    (recording := tmp_path / "a.h5").write_bytes(b"samples")
    (link := tmp_path / "b.h5").symlink_to(recording)
    with pytest.raises(ValueError, match="never overwritten"):
        refuse_overwriting(link, [recording])


def test_json_is_strict_and_takes_numpy_values(tmp_path):
    write_json(path := tmp_path / "a.json", {"levels": np.array([1.5, np.nan]), "n": np.int16(3)})
    assert json.loads(path.read_text()) == {"levels": [1.5, None], "n": 3}


def test_a_column_name_from_an_imported_table_cannot_become_a_formula(tmp_path):
    write_csv(path := tmp_path / "a.csv", ["=cmd()"], [])
    assert path.read_text(encoding="utf-8-sig").strip() == "'=cmd()"


def test_text_cannot_become_a_formula_but_negative_numbers_stay_numbers(tmp_path):
    write_csv(path := tmp_path / "a.csv", ["label", "level"], [["=1+1", -3.5], ["南海", 0]])
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[1:] == [["'=1+1", "-3.5"], ["南海", "0"]]
