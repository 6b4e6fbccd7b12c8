import csv
import inspect
import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import halocline
from halocline import optics

FORMAT_1 = Path(__file__).parent / "samples" / "format_1.json"


@pytest.fixture(scope="module")
def found():
    made = optics.simulate(optics.LinkScene(message="=A", width_px=80))
    return optics.decode(made).using(optics.KnownMessage(known_text="=C"))


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_decoding_loads_whole(found, tmp_path):
    found.save(str(tmp_path / "a.json"))
    loaded = halocline.load(tmp_path / "a.json")
    assert repr(loaded) == repr(found) and "\n" not in repr(found)
    assert set(loaded.settings) == set(found.settings)
    np.testing.assert_array_equal(loaded.trace, found.trace)
    for ours, theirs in (found.messages[0], loaded.messages[0]), (found.source, loaded.source):
        for name in {each.name for each in fields(ours)} - {"source"}:
            np.testing.assert_array_equal(getattr(theirs, name), getattr(ours, name))


def test_release_0_1s_result_loads_and_keeps_its_values(tmp_path):
    halocline.load(FORMAT_1).save(tmp_path / "a.json")
    old, new = (json.loads(path.read_text()) for path in (FORMAT_1, tmp_path / "a.json"))
    assert new["messages"][0].items() >= old["messages"][0].items()
    assert new["settings"].items() >= old["settings"].items()
    assert all(new[key] == old[key] for key in ("bits", "depth_mm", "frames", "score"))


def test_release_0_2s_result_loads_with_its_rig_and_keeps_its_values(tmp_path):
    stored = FORMAT_1.with_name("release_0_2.json")
    halocline.load(stored).save(tmp_path / "a.json")
    old, new = (json.loads(path.read_text()) for path in (stored, tmp_path / "a.json"))
    assert old["rig"]["corrected"] and old["messages"][0]["checksum_ok"]
    assert new["messages"][0].items() >= old["messages"][0].items()
    assert all(new[key].items() >= old[key].items() for key in ("rig", "settings", "series"))


def test_the_tables_agree_with_the_list(found, tmp_path):
    for name in "a.csv", "a.messages.csv", "a.traces.csv":
        found.save(tmp_path / name)
    bits, (message,) = table(tmp_path / "a.csv"), table(tmp_path / "a.messages.csv")
    assert [int(row["bit"]) for row in bits] == optics.text_to_bits("=A")
    assert float(bits[0]["time_s"]) == float(message["start_s"]) == found.messages[0].edges[0] / 20
    assert message["text"] == "'=A"
    assert json.loads(bits[0]["settings"])["camera_pitch_mm"] == 80
    traces = table(tmp_path / "a.traces.csv")
    assert [float(row["trace"]) for row in traces] == pytest.approx(found.trace)


def test_it_becomes_a_table_a_dataset_and_a_figure(found):
    assert found.to_dataframe()["text"].tolist() == ["=A"]
    assert found.to_xarray()["trace"].sizes == {"frame": found.frames_seen}
    assert "=A" in found.plot(Figure()).axes[0].texts[0].get_text()
    assert list(optics.Decoding().to_dataframe()) == list(found.to_dataframe())


def test_decode_lists_its_settings_and_refuses_others():
    assert "message_bits" in inspect.signature(optics.decode).parameters
    with pytest.raises(halocline.InputError, match="Did you mean message_bits"):
        optics.decode(np.zeros((1, 1, 1, 4, 4)), mesage_bits=8)
