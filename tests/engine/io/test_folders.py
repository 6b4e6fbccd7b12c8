import json
import os
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
import soundfile

from halocline import InputError
from halocline.io import ImportOptions, SoundRecording, open_recording, write_recording
from halocline.io.writing.output import provenance

RATE_HZ = 1000
T0 = datetime(2024, 3, 5, 6, tzinfo=UTC)
LINE = {"element_spacing_m": 0.5, "sound_speed_mps": 1500}


def saved(path, level=0.25, shape=2000, rate_hz=RATE_HZ, comment=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.full(shape, level).reshape(np.ravel(shape)[0], -1)
    layout = "FLAC" if path.suffix == ".flac" else "WAV"
    with soundfile.SoundFile(path, "w", rate_hz, samples.shape[1], format=layout) as file:
        if comment:
            file.comment = comment
        file.write(samples)
    return path


def deployment(folder, name="s_20240305T06000{}Z.wav", **details):
    return tuple(saved(folder / name.format(second), **details) for second in (0, 4, 8))


def test_folders_for_each_day_are_opened_and_the_rest_is_named(tmp_path):
    files = [saved(tmp_path / f"2024/03/0{d}/s_2024030{d}T060000Z.wav") for d in (5, 6)]
    files.insert(0, saved(tmp_path / "s_20240304T060000Z.wav"))
    saved(files[1].with_suffix(".dwv"), rate_hz=9000), saved(files[2].with_suffix(".flac"))
    (
        saved(tmp_path / "clips" / "s_20240305T060001Z.wav"),
        saved(tmp_path / "a.halocline-results/b.wav"),
    )
    sound = open_recording(tmp_path)
    assert sound.paths == tuple(files)
    assert sound.notices == (
        "Left out side files: s_20240305T060000Z.dwv.",
        "Left out copies in another format: s_20240306T060000Z.flac.",
        "Left out folders: clips.",
    )


@pytest.mark.parametrize(
    ("name", "details"),
    [
        ("s_20240305T060002Z.wav", {"rate_hz": 48_000, "comment": json.dumps(provenance())}),
        ("whale.wav", {}),
        ("s_20240305T060004Z call.wav", {}),
        ("s_20240305T070000Z fast.wav", {"rate_hz": 48_000}),
    ],
    ids=["ours", "with no time", "overlapping", "at another rate"],
)
def test_a_sound_exported_into_a_deployment_is_left_out_by_name(tmp_path, name, details):
    files = deployment(tmp_path)
    saved(tmp_path / name, **details)
    sound = open_recording(tmp_path)
    assert sound.paths == files and name in sound.notices[0]


def test_exports_and_results_do_not_hide_a_recording_in_another_format(tmp_path):
    write_recording(tmp_path / "a.h5", SoundRecording.from_samples(np.zeros(500), RATE_HZ))
    saved(tmp_path / "b.wav", comment=json.dumps(provenance()))
    with h5py.File(tmp_path / "levels.nc", "w") as file:
        file["psd"], file.attrs["halocline_version"] = np.zeros((99, 99)), "0.2.0"
    assert open_recording(tmp_path).paths == (tmp_path / "a.h5",)


def test_a_bad_flac_frame_costs_only_its_own_samples(tmp_path):
    samples = np.random.default_rng(0).integers(-999, 999, 60_000) / 2**15
    soundfile.write(path := tmp_path / "a.flac", samples, RATE_HZ)
    stored = bytearray(path.read_bytes())
    stored[len(stored) // 2] ^= 1
    path.write_bytes(stored)
    sound = open_recording(path)
    read = sound.read(0, 60_000)
    kept = np.isfinite(read)
    np.testing.assert_array_equal(read[kept], samples[kept])
    assert 0 < np.count_nonzero(~kept) <= 3 * 4096 and "a.flac is damaged" in sound.damage[0]


@pytest.mark.parametrize("name", ["h{}.wav", "20240305_060000_{:03}.wav", "h{}/a.wav", "h{}.npy"])
def test_a_file_for_each_element_makes_an_array_in_numeric_order(tmp_path, name):
    for number in range(1, 13):
        if name.endswith(".npy"):
            np.save(tmp_path / name.format(number), np.full(2000, number * 2**11, np.int16))
        else:
            saved(tmp_path / name.format(number), number / 16)
    array = open_recording(tmp_path, overrides=LINE | {"sample_rate_hz": RATE_HZ})
    np.testing.assert_array_equal(array.samples[:], np.tile(np.arange(1, 13) / 16, (1, 2000, 1)))


@pytest.mark.parametrize("name", ["h{0}_20240305T06000{1}Z.wav", "h{0}/20240305T06000{1}Z.wav"])
def test_each_element_may_have_a_series_of_files(tmp_path, name):
    for number, second in [(1, 0), (1, 2), (2, 0), (2, 2), (10, 2)]:
        saved(tmp_path / name.format(number, second), number / 16)
    array = open_recording(tmp_path, overrides=LINE)
    np.testing.assert_array_equal(array.samples[0, ::2000] * 16, [[1, 2, np.nan], [1, 2, 10]])
    assert array.start_time == T0


def test_a_damaged_element_is_refused_because_the_others_would_move(tmp_path):
    for number in range(4):
        saved(tmp_path / f"h{number}.wav")
    (tmp_path / "h1.wav").write_bytes(b"RIFF")
    with pytest.raises(InputError, match=r"^h1\.wav"):
        open_recording(tmp_path, overrides=LINE)


def test_files_with_pauses_are_pings_and_files_that_follow_on_are_one(tmp_path):
    deployment(tmp_path / "pings", shape=(2000, 3))
    pings = open_recording(tmp_path / "pings", overrides=LINE)
    assert (pings.samples.shape, pings.start_time) == ((3, 2000, 3), T0)
    assert pings.navigation["time_s"].tolist() == [0, 4, 8]
    deployment(tmp_path / "tow", shape=(4000, 3))
    saved(tmp_path / "tow" / "s_20240305T060014Z.wav", shape=(1000, 3))
    tow = open_recording(tmp_path / "tow", overrides=LINE)
    np.testing.assert_array_equal(tow.samples[0, 11_000::1000, 2], [0.25, np.nan, np.nan, 0.25])


STATION = '<Station code="{}"><Latitude>{}</Latitude><Longitude>{}</Longitude><Elevation>0</Elevation></Station>'  # noqa: E501
STATIONS = "".join(STATION.format(*row) for row in [("A", 0, 0), ("B", 0, 1e-4), ("C", 1e-4, 0)])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", "0,0\n11.132,0\n0,11.057\n"),
        ("p.csv", "file;East (mm);North (mm)\nh3.wav;0;11057\nh1.wav;0;0\nh2.wav;11132;0\n"),
        ("p.csv", "channel,easting,northing\n2,500011.132,6e6\n1,5e5,6e6\n3,5e5,6000011.057\n"),
        ("p.csv", "lat,lon\n0,179.99995\n0,-179.99995\n0.0001,179.99995\n"),
        ("p.xml", '<MicArray><pos x="0" y="0"/><pos x="11.132" y="0"/><pos x="0" y="11.057"/></MicArray>'),  # noqa: E501
        ("p.xml", f'<a xmlns="http://www.fdsn.org/xml/station/1"><Network>{STATIONS}</Network></a>'),
    ],
    ids=["bare", "by name", "projected", "across the date line", "Acoular", "StationXML"],
)  # fmt: skip
def test_positions_come_from_a_table_or_from_xml(tmp_path, name, text):
    for number in (1, 2, 3):
        saved(tmp_path / f"h{number}.wav")
    (tmp_path / name).write_text(text)
    options = ImportOptions(positions=str(tmp_path / name))
    array = open_recording(tmp_path, options=options, overrides={"sound_speed_mps": 1500})
    expected = [[0, 0, 0], [11.132, 0, 0], [0, 11.057, 0]]  # 1e-4° each way at the equator
    np.testing.assert_allclose(array.positions_m - array.positions_m[0], expected, atol=1e-3)


def test_too_few_positions_are_refused(tmp_path):
    (tmp_path / "p.csv").write_text("x,y\n0,0\n1,0\n")
    options = ImportOptions(positions=str(tmp_path / "p.csv"))
    with pytest.raises(InputError, match=r"^p\.csv: It has 2 positions.* 3 channels"):
        open_recording(saved(tmp_path / "a.wav", shape=(99, 3)), options=options)


def test_pings_that_are_shorter_than_their_names_resolution_stay_pings(tmp_path):
    for second in range(3):
        saved(tmp_path / f"s_20240305T06000{second}Z.wav", second / 4, shape=(200, 3))
    pings = open_recording(tmp_path, overrides=LINE)
    assert pings.samples[:, 0, 0].tolist() == [0, 0.25, 0.5]
    assert pings.navigation["time_s"].tolist() == [0, 1, 2]


def test_a_damaged_first_file_does_not_block_a_folder_of_hdf5(tmp_path):
    for second in (0, 2, 4):
        sound = SoundRecording.from_samples(
            np.ones(2000), RATE_HZ, start_time=T0.replace(second=second)
        )
        write_recording(tmp_path / f"part{second}.h5", sound)
    (tmp_path / "part0.h5").write_bytes((tmp_path / "part0.h5").read_bytes()[:900])
    sound = open_recording(tmp_path)
    assert sound.duration_s == 4 and sound.notices[0].startswith("Left out part0.h5")


def test_a_bad_chunk_of_hdf5_costs_only_its_own_samples(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        stored = file.create_dataset("p", data=np.ones(1280), chunks=(10,), compression="gzip")
        file.attrs["fs"], place = RATE_HZ, stored.id.get_chunk_info(7).byte_offset
    with path.open("r+b") as file:
        file.seek(place)
        file.write(bytes(8))
    os.utime(path, (0, 0))  # a fresh file might be in the middle of a write, and is tried again
    sound = open_recording(path)
    assert np.flatnonzero(np.isnan(sound.read(0, 1280))).tolist() == list(range(70, 80))
    assert "a.h5 is damaged" in " ".join([*sound.notices, *sound.damage])
    path.unlink()
    with pytest.raises(InputError, match="no such file"):
        sound.read(500, 600)
