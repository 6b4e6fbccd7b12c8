import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import halocline
from halocline import io, lofar

SAMPLE = Path(__file__).with_name("samples") / "lines-format-1.json"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """Three harmonics in two files a minute apart, calibrated by a curve."""
    folder, time_s = tmp_path_factory.mktemp("sound"), np.arange(4000) / 200
    tones = sum(0.02 * np.sin(2 * np.pi * hz * time_s) for hz in (20, 40, 60))
    paths = [folder / f"1.25081012{minute}00.wav" for minute in ("00", "01")]
    for seed, path in enumerate(paths):
        soundfile.write(path, tones + np.random.default_rng(seed).normal(0, 0.01, 4000), 200)
    (folder / "curve.csv").write_text("Frequency (Hz),Sensitivity (dB)\n0,-170\n100,-160\n")
    calibration = lofar.Calibration(calibration_curve=str(folder / "curve.csv"))
    return lofar.detect_recording(io.open_recording(paths), None, calibration)


def test_a_result_loads_whole_and_exports_the_same_tables(found, tmp_path):
    found.save(str(tmp_path / "lines.json"))
    loaded = halocline.load(tmp_path / "lines.json")
    assert repr(loaded) == repr(found) and "\n" not in repr(found)
    assert (loaded.settings, loaded.origin) == (found.settings, found.origin)
    assert loaded.probability == pytest.approx(found.probability, abs=0.5 / 255 + 1e-6)
    bare = [asdict(replace(each.detection, chances=0)) for each in (loaded, found)]
    np.testing.assert_equal(*bare)
    for suffix in (".contacts.csv", ".txt", ".labels.txt"):
        for name, report in (("a", found), ("b", loaded)):
            report.save(tmp_path / f"{name}{suffix}")
        assert (tmp_path / f"a{suffix}").read_text() == (tmp_path / f"b{suffix}").read_text()
    assert loaded.origin.open().duration_s == 80


def test_stored_levels_outlive_the_calibration_curve(found, tmp_path):
    found.save(tmp_path / "lines.json")
    stored = (tmp_path / "lines.json").read_text().replace("curve.csv", "gone.csv")
    (tmp_path / "lines.json").write_text(stored)
    table = halocline.load(tmp_path / "lines.json").to_dataframe()
    sine_dbfs = 10 * np.log10(0.02**2 / 2)
    assert table.level_db.to_numpy() == pytest.approx(
        sine_dbfs + 170 - table.frequency_hz.to_numpy() / 10, abs=0.7
    )


def test_a_result_plots_and_becomes_arrays(found):
    from matplotlib.figure import Figure

    axes = found.plot(Figure()).axes[0]
    assert len(axes.images) == 1 and len(axes.lines) >= 2 * len(found.tracks)
    chance = found.to_xarray().probability.sel(time=10, method="nearest")
    assert (
        chance.sel(frequency=40, method="nearest") > 0.5 > chance.sel(frequency=slice(27, 33)).max()
    )


def test_a_result_of_release_0_1_loads_without_its_recording(tmp_path):
    stored, loaded = json.loads(SAMPLE.read_text()), halocline.load(SAMPLE)
    assert loaded.present and len(loaded.tracks) == 6
    assert loaded.origin.paths == tuple(map(Path, stored["recording"]["files"]))
    loaded.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())
    for old, new in zip(stored["tracks"], again["tracks"], strict=True):
        assert {name: new[name] for name in old} == old
    assert again["recording"].items() >= stored["recording"].items()


def test_a_result_of_release_0_2_loads_with_its_contact():
    loaded = halocline.load(SAMPLE.with_name("lines-with-contacts.json"))
    (contact,) = loaded.contacts
    assert contact.figure("shaft_hz") == "9.00 ± 0.04"
    assert [line.harmonic for line in loaded.lines_of(contact)] == [2, 3, 5]
    assert loaded.probability[8, [18, 27, 45]].min() > 0.9


def test_a_damaged_result_is_refused_by_name(found, tmp_path):
    found.save(tmp_path / "lines.json")
    stored = json.loads((tmp_path / "lines.json").read_text())
    stored["tracks"][0]["start_s"] = "soon"
    (tmp_path / "lines.json").write_text(json.dumps(stored))
    with pytest.raises(halocline.InputError, match=r"lines\.json.*start_s"):
        halocline.load(tmp_path / "lines.json")


def test_the_writers_take_a_string(found, tmp_path):
    found.write_csv(str(tmp_path / "a.csv"))
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 1 + len(found.tracks)
