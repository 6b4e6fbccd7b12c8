import csv

import numpy as np

from halocline import io, lofar
from halocline.io.writing.output import provenance
from halocline.lofar.annotations.raven import write_raven

SOUND = io.SoundRecording.from_samples(np.zeros(10_000), 1000)


def test_a_one_sided_label_marks_an_instant(tmp_path):
    (tmp_path / "a.txt").write_bytes("1.5\tbåt\r\n2\r\n3\t4\t5 calls\r\n".encode("cp1252"))
    found = lofar.read_audacity(tmp_path / "a.txt", SOUND).annotations
    expected = [(1.5, 1.5, "båt"), (2, 2, ""), (3, 4, "5 calls")]
    assert [(each.start_s, each.end_s, each.label) for each in found] == expected


def test_a_raven_table_has_no_missing_label_and_no_heading_that_runs(tmp_path):
    box = {"start_s": 1, "end_s": 2, "low_hz": 10, "high_hz": 20, "notes": {"=1+1": "x"}}
    marks = [lofar.Annotation(label=label, **box) for label in ("", "NA")]
    write_raven(tmp_path / "a.txt", marks, SOUND, [{}, {}], provenance() | {"settings": ""})
    rows = list(csv.DictReader((tmp_path / "a.txt").read_text().splitlines(), delimiter="\t"))
    assert [(row["Annotation"], row["'=1+1"]) for row in rows] == [
        ("unlabelled", "x"),
        ("'NA", "x"),
    ]
    back = lofar.read_raven(tmp_path / "a.txt", SOUND).annotations
    assert [(each.label, each.notes) for each in back] == [(m.label, m.notes) for m in marks]
