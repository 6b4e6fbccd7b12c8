import csv
import json

import numpy as np
import pytest

from halocline.optics.receiver import text_to_bits
from halocline_app.cli.main import main


def decoded(path, *options):
    output = path.with_suffix(".json")
    assert main(["decode", str(path), "-o", str(output), *options]) == 0
    return json.loads(output.read_text())


def test_a_simulated_file_decodes_and_is_scored(tmp_path):
    path = tmp_path / "Tromsø 南海.h5"
    assert main(["simulate", "optics", "-o", str(path), "--message", "ok", "--width-px", "96"]) == 0
    record = decoded(path, "--known-text", "oK")
    assert (record["present"], record["bits"]) == (True, text_to_bits("ok"))
    assert record["depth_mm"] == pytest.approx(1300, rel=0.02)
    assert record["score"]["errors"] == 1


def test_an_output_named_csv_is_a_table_of_bits(save, tank, tmp_path):
    output = tmp_path / "a.csv"
    assert main(["decode", str(save(tank[1])), "-o", str(output)]) == 0
    rows = csv.DictReader(output.read_text("utf-8-sig").splitlines())
    assert [int(row["bit"]) for row in rows] == text_to_bits("Hi")


def test_a_wall_turns_apparent_depth_into_true_depth(save, tank):
    record = decoded(save(tank[1]), "--wall-distance-mm", "1000")
    assert record["depth_mm"] == pytest.approx(1000 + 300 * 1.333, rel=0.02)


def test_a_mirrored_rig_decodes_at_its_depth_once_flipped(save, tank):
    record = decoded(save(tank[1][:, ::-1, ::-1]), "--flip-rows", "--flip-columns")
    assert record["bits"] == text_to_bits("Hi")
    assert record["depth_mm"] == pytest.approx(1300, rel=0.02)


@pytest.mark.parametrize("form", ["rgb", "bgr", "12-bit"])
def test_a_red_lamp_gives_the_same_bits_in_any_form(save, tank, form):
    frames = tank[1]
    dark = np.broadcast_to(frames[0], frames.shape)
    stored = {
        "rgb": lambda: np.stack([frames, dark, dark], axis=-1),
        "bgr": lambda: np.stack([dark, dark, frames], axis=-1),
        "12-bit": lambda: frames.astype(np.uint16) << 4,
    }[form]()
    options = ["--colour-order", "bgr", "--colour-channel", "red"] if form == "bgr" else []
    assert decoded(save(stored), *options)["bits"] == text_to_bits("Hi")


def test_a_blank_camera_is_flagged_and_the_bits_stay_right(save, tank):
    frames = tank[1].copy()
    frames[:, 0, 2] = 0
    record = decoded(save(frames))
    assert record["bits"] == text_to_bits("Hi")
    assert [(f["row"], f["col"], f["kind"]) for f in record["camera_faults"]] == [(0, 2, "blank")]


def test_a_missing_calibration_is_one_line_and_status_2(save, tank, capsys, tmp_path):
    words = [str(save(tank[1][:2])), "-o", str(tmp_path / "a.json"), "--calibration", "lens.yml"]
    assert main(["decode", *words]) == 2
    assert "lens.yml" in capsys.readouterr().err
