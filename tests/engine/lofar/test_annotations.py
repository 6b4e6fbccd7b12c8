import csv
import json
from datetime import UTC, datetime

import numpy as np
import pytest

from halocline import __version__
from halocline.io.recordings import Segment, SoundRecording
from halocline.lofar import Annotation, Calibration, Report, read_audacity, read_raven
from halocline.lofar.annotations.editing import overlaid
from halocline.lofar.annotations.packing import packed, unpacked

HEADER = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


@pytest.fixture
def recording(tmp_path):
    """Two 5 s files that start 60 s apart."""
    paths = (tmp_path / "a.wav", tmp_path / "南海 é.wav")
    segments = tuple(
        Segment(start=start, samples=np.zeros((5000, 2)), path=path)
        for start, path in zip((0, 60_000), paths, strict=True)
    )
    paths[0].write_bytes(b"sound")
    start = datetime(2025, 8, 10, 12, 30, tzinfo=UTC)
    return SoundRecording(name="two", paths=paths, segments=segments, rate_hz=1e3, start_time=start)


def line(start_s, end_s, frequency_hz, **details):
    times_s = np.arange(start_s, end_s) + 0.5
    path = {"times_s": times_s, "frequencies_hz": np.full(len(times_s), float(frequency_hz))}
    box = {"low_hz": frequency_hz - 0.5, "high_hz": frequency_hz + 0.5}
    return Annotation(start_s=float(start_s), end_s=float(end_s), **box, **path, **details)


def rows_of(path, delimiter):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def read(tmp_path, recording, text):
    (tmp_path / "in.txt").write_text(text, encoding="utf-8")
    return read_raven(tmp_path / "in.txt", recording)


def test_raven_times_run_through_the_files_end_to_end(tmp_path, recording):
    Report(recording=recording, annotations=[line(61, 63, 50)]).write_raven(tmp_path / "out.txt")
    (row,) = rows_of(tmp_path / "out.txt", "\t")
    times = [float(row[name]) for name in ("Begin Time (s)", "End Time (s)", "File Offset (s)")]
    assert times == [6, 8, 1]
    assert (row["Begin Path"], row["Channel"]) == (str(recording.paths[1]), "1")
    assert row["Begin UTC"] == "2025-08-10T12:31:01.000Z"


@pytest.mark.parametrize("label", ["=1+1", "<b>x", '"ship', 'a "b", c', "Tromsø", "-3", "'quoted"])
def test_a_raven_table_comes_back_as_it_was_written(tmp_path, recording, label):
    marks = [line(3, 62, 50, label=label, decision="accepted", channel=1, notes={"Who": "AB"})]
    Report(recording=recording, annotations=marks).write_raven(tmp_path / "out.txt")
    assert "\t=" not in (tmp_path / "out.txt").read_text(encoding="utf-8")
    (back,) = read_raven(tmp_path / "out.txt", recording).annotations
    assert (back.start_s, back.end_s, back.low_hz, back.high_hz) == (3, 62, 49.5, 50.5)
    assert (back.label, back.decision, back.channel) == (label, "accepted", 1)
    assert back.notes["Who"] == "AB"


def test_a_selection_listed_for_two_views_is_read_once(tmp_path, recording):
    rows = "1\tWaveform 1\t1\t6\t7\t0\t500\t\n1\tSpectrogram 1\t1\t6\t7\t20\t30\tfin\n"
    (found,) = read(tmp_path, recording, f"{HEADER}\tSpecies\n{rows}").annotations
    assert (found.start_s, found.low_hz, found.label) == (61, 20, "fin")


def test_file_and_offset_place_a_table_made_on_a_longer_list_of_files(tmp_path, recording):
    rows = (
        "1\t\t1\t2\t3\t20\t30\tD:\\sea\\0.wav\t2\n2\t\t1\t11\t12\t20\t30\tD:\\sea\\南海 é.WAV\t1\n"
    )
    imported = read(tmp_path, recording, f"{HEADER}\tBegin Path\tFile Offset (s)\n{rows}")
    assert [(each.start_s, each.end_s) for each in imported.annotations] == [(61, 62)]
    assert "left out" in imported.notices[0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1\t\t1\t3\t2\t20\t30", "end must follow"),
        ("1\t\t1\t2\t3\t30\t20", "high frequency"),
        ("1\t\t3\t2\t3\t20\t30", "channels 1 to 2"),
        ("1\t\t1\t200\t300\t20\t30", "after the recording"),
        ("1\t\t1\tsoon\t3\t20\t30", "soon"),
    ],
)
def test_a_bad_selection_names_its_line(tmp_path, recording, row, cause):
    with pytest.raises(ValueError, match=f"in.txt, line 2: .*{cause}"):
        read(tmp_path, recording, f"{HEADER}\n{row}\n")


def test_audacity_labels_carry_frequencies_and_leave_out_rejections(tmp_path, recording):
    marks = [line(61, 63, 50, label="a\tship"), line(0, 2, 9, decision="rejected")]
    Report(recording=recording, annotations=marks).write_audacity(tmp_path / "out.txt")
    text = (tmp_path / "out.txt").read_text()
    assert text == "6.000000\t8.000000\ta ship\n\\\t49.500000\t50.500000\n"
    (back,) = read_audacity(tmp_path / "out.txt", recording).annotations
    assert (back.start_s, back.end_s, back.low_hz, back.label) == (61, 63, 49.5, "a ship")


def test_json_and_csv_hold_calibrated_levels_and_text(tmp_path, recording):
    marks = [line(61, 63, 50, label="=1+1", level_dbfs=-23), line(0, 2, 9, decision="rejected")]
    calibration = Calibration(sensitivity_db=-170)
    report = Report(recording=recording, annotations=marks, calibration=calibration)
    report.write_json(tmp_path / "out.json")
    report.write_csv(tmp_path / "out.csv")
    content = json.loads((tmp_path / "out.json").read_text())
    (track,) = content["tracks"]
    assert (track["start_s"], track["frequency_hz"], track["level_db"]) == (61, 50, 147)
    assert content["settings"]["sensitivity_db"] == -170
    assert content["annotations"][0]["decision"] == "rejected"
    first, _ = rows_of(tmp_path / "out.csv", ",")
    assert (first["label"], first["level_unit"]) == ("'=1+1", "dB re 1 µPa")


def test_tables_say_what_made_them_and_an_import_does_not_keep_that(tmp_path, recording):
    calibration = Calibration(sensitivity_db=-170)
    report = Report(recording=recording, annotations=[line(0, 2, 9)], calibration=calibration)
    report.write_csv(tmp_path / "out.csv")
    report.write_raven(tmp_path / "out.txt")
    for (row,) in (rows_of(tmp_path / "out.csv", ","), rows_of(tmp_path / "out.txt", "\t")):
        *_, format_version, version, settings = row.values()
        assert (format_version, version) == ("1", __version__)
        assert json.loads(settings)["sensitivity_db"] == -170
    (back,) = read_raven(tmp_path / "out.txt", recording).annotations
    assert not [name for name in back.notes if "Halocline" in name]


@pytest.mark.parametrize("kind", ["json", "csv", "raven", "audacity"])
def test_no_export_overwrites_the_recording(recording, kind):
    with pytest.raises(ValueError, match="never overwritten"):
        getattr(Report(recording=recording, annotations=[]), f"write_{kind}")(recording.paths[0])
    assert recording.paths[0].read_bytes() == b"sound"


def test_a_decision_covers_the_same_line_in_a_later_run_and_no_other():
    again, longer, beside = line(1, 41, 50.2), line(0, 90, 50), line(0, 40, 53)
    other_channel = line(0, 40, 50, channel=1)
    later = [again, longer, beside, other_channel]
    rejected = line(0, 40, 50, decision="rejected")
    assert set(overlaid(later, [rejected], tolerance_hz=1)[0]) == {rejected, *later[1:]}


def test_an_annotation_survives_json():
    before = line(0, 3, 50, label="x", snr_db=3.5, notes={"Who": "AB"})
    after = unpacked(Annotation, json.loads(json.dumps(packed(before))))
    assert packed(after) == packed(before)
    assert after.times_s.tolist() == [0.5, 1.5, 2.5]
