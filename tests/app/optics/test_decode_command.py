import csv
import json

import av
import numpy as np
import pytest
import tifffile

import halocline
from halocline.optics import LinkScene, simulate, text_to_bits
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


def test_a_red_lamp_is_read_from_its_own_colour(save, tank):
    frames = tank[1]
    dark = np.broadcast_to(frames[0], frames.shape)
    path = save(np.stack([dark, dark, frames], axis=-1))
    options = "--colour-order", "bgr", "--colour-channel", "red"
    assert decoded(path, *options)["bits"] == text_to_bits("Hi")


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


def test_a_loose_rigs_nine_videos_give_their_message_and_pictures(tmp_path):
    faults = {"loose_rig": True, "shake_px": 1, "modulation": "manchester", "lamp_brightness": 10}
    frames = simulate(LinkScene(message="Eel", width_px=96, **faults)).frames[:]
    (folder := tmp_path / "take").mkdir()
    for camera, at in enumerate(np.ndindex(3, 3), 1):
        with av.open(folder / f"cam{camera}.mp4", "w") as video:
            stream = video.add_stream("h264", 20, {"crf": "18", "preset": "veryfast"})
            stream.height, stream.width = frames.shape[3:]
            for picture in frames[:, *at]:
                video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
            video.mux(stream.encode())
    record = decoded(folder, "--modulation", "manchester")
    assert [message["text"] for message in record["messages"]] == ["Eel"]
    assert record["camera_faults"] == []
    for name in "a.eye.tif", "a.energy.tif":
        halocline.load(tmp_path / "take.json").save(tmp_path / name)
        assert tifffile.imread(tmp_path / name).max() > 0
