import subprocess
import sys
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime

import h5py
import hdf5plugin
import numpy as np
import pytest

from halocline.io import ImportOptions, NeedsMapping, open_recording, write_recording
from halocline.io.recordings import (
    ArrayRecording,
    BeamformedImage,
    CameraRecording,
    Segment,
    SoundRecording,
)
from halocline.io.setups import ArraySetup, CameraSetup

SAMPLES = np.random.default_rng(0).normal(size=(600, 8)).astype(np.float32)
FRAMES = np.random.default_rng(0).integers(0, 4096, (4, 3, 3, 6, 8, 3), np.uint16)
UNKNOWN_FILTER = {"compression": 399, "allow_unknown_filter": True}
ARRAY = {"sample_rate_hz": 8000.0, "element_spacing_m": 0.4, "sound_speed_mps": 1500.0}


def saved(path, contents):
    """Keys are datasets, or `object@attribute`; a dict holds create_dataset's arguments."""
    with h5py.File(path, "w") as file:
        for key, value in contents.items():
            name, _, attribute = key.partition("@")
            if attribute:
                holder = file[name] if name in file else file.require_group(name or "/")
                holder.attrs[attribute] = value
            elif isinstance(value, dict):
                file.create_dataset(name, **value)
            else:
                file[name] = value
    return path


def ours(path, samples=SAMPLES, values=ARRAY):
    return saved(path, {"samples": samples} | {f"@{k}": v for k, v in values.items()})


def test_an_array_round_trips_with_truth_and_navigation_under_a_unicode_path(tmp_path):
    path = tmp_path / "Tromsø" / "南海 é" / "a b.h5"
    path.parent.mkdir(parents=True)
    original = ArrayRecording(
        name="scene",
        samples=(SAMPLES * 1j).reshape(3, 8, 200),  # fewer samples than elements
        setup=ArraySetup(**ARRAY, centre_frequency_hz=1800),
        navigation={"axis_deg": np.array([10.0, 20.0, 30.0])},
        truth={
            "east_m": np.arange(4.0),
            "kind": np.array(["shoal", "rif å"]),
            "on": np.array(True),
        },
        simulation={"seed": 3},
    )
    write_recording(path, original)
    copy = open_recording(path)
    np.testing.assert_array_equal(copy.samples[:], original.samples)
    np.testing.assert_equal(copy.truth, original.truth)
    np.testing.assert_equal(copy.navigation, original.navigation)
    assert (copy.setup, copy.simulation, copy.notices) == (original.setup, {"seed": 3}, ())
    turned = open_recording(path, overrides={"axis_deg": 5.0})
    assert (turned.setup.axis_deg, turned.navigation) == (5.0, {})
    with pytest.raises(ValueError, match="is an input"):
        write_recording(path, copy)


def test_sound_round_trips_with_its_gap_and_start_time(tmp_path):
    segments = tuple(Segment(start=start, samples=SAMPLES, scale=0.5) for start in (0, 1000))
    start = datetime(2025, 8, 10, 12, 30, tzinfo=UTC)
    original = SoundRecording(name="a", segments=segments, rate_hz=100.0, start_time=start)
    write_recording(tmp_path / "a.h5", original)
    copy = open_recording(tmp_path / "a.h5")
    np.testing.assert_array_equal(copy.read(0, 1600, 7), original.read(0, 1600, 7))
    assert (copy.rate_hz, copy.start_time) == (100.0, start)


@pytest.mark.parametrize("frames", [FRAMES, FRAMES[..., 0], FRAMES[:1, :1, :1]])
def test_cameras_round_trip(tmp_path, frames):
    original = CameraRecording(name="a", frames=frames, setup=CameraSetup(focal_length_mm=20))
    write_recording(tmp_path / "a.h5", original)
    copy = open_recording(tmp_path / "a.h5")
    np.testing.assert_array_equal(copy.frames[:], frames, strict=True)
    assert copy.setup == original.setup


def test_the_much_longer_axis_is_time_in_our_layout_unless_told_otherwise(tmp_path):
    path = ours(tmp_path / "a.h5", SAMPLES.T)
    np.testing.assert_array_equal(open_recording(path).samples[0], SAMPLES)
    told = open_recording(path, options=ImportOptions(time_axis=0))
    np.testing.assert_array_equal(told.samples[0], SAMPLES.T)


def test_an_array_file_opens_as_sound_on_request(tmp_path):
    sound = open_recording(ours(tmp_path / "a.h5"), kind="sound")
    np.testing.assert_array_equal(sound.read(0, 600, 3), SAMPLES[:, 3])


@pytest.mark.parametrize(
    "stored",
    [np.full(64, 2**14, ">i2"), np.full(64, 2**30, np.int32), np.full(64, 192, np.uint8)],
    ids=str,
)
def test_integers_are_shares_of_full_scale(tmp_path, stored):
    sound = open_recording(ours(tmp_path / "a.h5", stored, {"sample_rate_hz": 10}))
    assert set(sound.read(0, 64)) == {0.5}


def test_a_beamformed_image_opens_on_rising_axes(tmp_path):
    polar = {"cbf": SAMPLES, "range_m": np.arange(600.0), "bearing_deg": -np.arange(8.0)}
    path = saved(tmp_path / "a.h5", {f"polar/{k}": v for k, v in polar.items()} | {"@elements": 32})
    image = open_recording(path)
    assert isinstance(image, BeamformedImage) and image.attributes["elements"] == 32
    np.testing.assert_array_equal(image.cbf_db, SAMPLES[:, ::-1])


@pytest.mark.parametrize(
    "rate",
    [
        {"g/data@sample_freq": 250.0},
        {"g@SamplingRate": np.array([250.0])},
        {"header/device@Sample Rate": "0.25 kHz"},
        {"g/fs": np.array([[250]], np.uint16)},
        {"g/data@dt": 4, "g/data@dt_units": "ms"},
        {"g/time": 100 + np.arange(600) / 250},
        {"t": np.arange(600) * 4, "t@units": "milliseconds since 2020-01-01"},
        {"g/data@fs": 250, "@fs": 1},
    ],
    ids=" ".join,
)
def test_a_foreign_rate_is_found_wherever_it_is_and_its_place_is_reported(tmp_path, rate):
    sound = open_recording(saved(tmp_path / "a.h5", {"g/data": SAMPLES.T} | rate), kind="sound")
    assert sound.rate_hz == 250
    assert "sample rate 250 Hz from /" in sound.notices[0]
    np.testing.assert_array_equal(sound.read(0, 600, 2), SAMPLES[:, 2])


@pytest.mark.parametrize(
    "doubt",
    [
        {},
        {"data@fs": 250, "data@sample_freq": 500},
        {"data@fs": "fast"},
        {"data@sample_rate_hz": -1},
        {"data@fs": 250, "data@fs_units": "rpm"},
        {"time": np.arange(600.0)},
        {"time": 738_000 + np.arange(600) / 86_400},
        {"time": np.arange(600) ** 2 / 1e6},
        {"ctd/salinity": np.zeros(300), "ctd@sample_rate": 1},
    ],
    ids=" ".join,
)
def test_a_rate_in_doubt_is_asked_for(tmp_path, doubt):
    path = saved(tmp_path / "a.h5", {"data": SAMPLES} | doubt)
    with pytest.raises(NeedsMapping, match=r"^a\.h5: .*--sample-rate-hz"):
        open_recording(path, kind="sound")
    assert open_recording(path, kind="sound", overrides={"sample_rate_hz": 7}).rate_hz == 7


@pytest.mark.parametrize(
    ("contents", "kind", "remedy"),
    [
        ({"data": SAMPLES}, None, "--tab"),
        ({"a": SAMPLES, "b": SAMPLES}, "sound", "--dataset: /a .600 × 8., /b"),
        ({"data": SAMPLES.reshape(60, 80)}, "sound", "--time-axis"),
        ({"data": SAMPLES.reshape(6, 100, 8)}, "array", "--axes"),
        ({"samples": SAMPLES * 1j} | {f"@{k}": v for k, v in ARRAY.items()}, None, "--centre-freq"),
    ],
)
def test_a_choice_that_the_file_leaves_open_names_its_option(tmp_path, contents, kind, remedy):
    with pytest.raises(NeedsMapping, match=remedy):
        open_recording(saved(tmp_path / "a.h5", contents), kind=kind)


def test_an_optional_value_in_an_unknown_unit_is_asked_for_and_not_defaulted(tmp_path):
    path = saved(tmp_path / "a.h5", {"data": SAMPLES, "t0": 500, "t0@units": "samples"})
    with pytest.raises(NeedsMapping, match=r"500 samples in /t0.*--start-s"):
        open_recording(path, overrides=ARRAY)


def test_named_axes_give_pings_or_blocks(tmp_path):
    blocks = SAMPLES.reshape(6, 100, 8)
    path = saved(tmp_path / "a.h5", {"data": blocks.transpose(2, 0, 1)})
    choice = {"options": ImportOptions(axes="element, ping, time"), "overrides": ARRAY}
    np.testing.assert_array_equal(open_recording(path, **choice).samples[:], blocks)
    sound = open_recording(path, kind="sound", **choice)
    np.testing.assert_array_equal(sound.read(50, 555, 4), SAMPLES[50:555, 4])


def test_nine_bgr_cameras_on_one_axis_become_an_rgb_grid(tmp_path):
    stored = FRAMES.reshape(4, 9, 6, 8, 3)[..., ::-1]
    path = saved(tmp_path / "a.h5", {"video": stored, "@fps": 20})
    cameras = open_recording(path, kind="cameras", options=ImportOptions(colour_order="bgr"))
    np.testing.assert_array_equal(cameras.frames[1:, :, 2], FRAMES[1:, :, 2])
    assert cameras.setup.frame_rate_hz == 20


def test_netcdf_dimensions_packing_and_epoch_are_honoured(tmp_path):
    packed = np.arange(64, dtype=np.int16).reshape(8, 8)
    contents = {"p": packed, "p@scale_factor": 0.5, "p@add_offset": 1.0, "p@_FillValue": 10}
    contents |= {"time": 60 + np.arange(8) / 2, "time@units": "seconds since 2020-01-01 00:00:00"}
    with h5py.File(saved(tmp_path / "a.nc", contents), "r+") as file:
        file["time"].make_scale()
        file["p"].dims[1].attach_scale(file["time"])
    sound = open_recording(tmp_path / "a.nc", kind="sound")
    np.testing.assert_array_equal(sound.read(0, 4, 1), [5, 5.5, np.nan, 6.5])
    assert (sound.rate_hz, sound.start_time) == (2, datetime(2020, 1, 1, 0, 1, tzinfo=UTC))


@pytest.mark.parametrize("packing", [hdf5plugin.Blosc(), hdf5plugin.Zstd()], ids=["blosc", "zstd"])
def test_plugin_filters_load_by_themselves_and_other_libraries_stay_unloaded(tmp_path, packing):
    path = ours(tmp_path / "a.h5", {"data": np.full((600, 8), 3.0), **packing})
    script = (
        "import sys; from halocline.io import open_recording; assert 'h5py' not in sys.modules;"
        "print(open_recording(sys.argv[1]).samples[0, 9, 1],"
        "{'av', 'cv2', 'soundfile', 'scipy', 'pymseed'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path]).split() == [
        b"3.0",
        b"set()",
    ]


def test_reads_through_the_chunk_cache_equal_the_data(tmp_path):
    stored = {"data": SAMPLES, "chunks": (64, 3), "compression": "gzip"}
    samples = open_recording(ours(tmp_path / "a.h5", stored)).samples
    for index in [np.s_[3:9, 1], np.s_[4:60:7, :2], np.s_[60:70], np.s_[590:, 7], np.s_[::50]]:
        samples[0][index] *= 0  # a caller's changes must not reach the cache
        np.testing.assert_array_equal(samples[0, *np.index_exp[index]], SAMPLES[index])


WRITER = """
import sys, h5py
mode = sys.argv[2]
with h5py.File(sys.argv[1], "w", libver="earliest" if mode == "plain" else "latest") as file:
    file.attrs["frame_rate_hz"] = 20.0
    frames = file.create_dataset("frames", (0, 3, 3, 8, 8), "u1", maxshape=(None, 3, 3, 8, 8))
    if mode == "swmr":
        file.swmr_mode = True
    for count in (1, 2, 3):
        frames.resize(count, 0)
        frames[-1] = count
        file.flush()
        print(flush=True)
        input()
"""


@pytest.mark.parametrize("mode", ["plain", "latest", "swmr"])
def test_a_file_that_is_being_written_opens_and_is_left_alone(tmp_path, mode):
    path, opened = tmp_path / "a.h5", []
    command = [sys.executable, "-c", WRITER, path, mode]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as writer:
        for count in (1, 2, 3):
            writer.stdout.readline()
            before = path.read_bytes()
            opened.append(open_recording(path))
            assert opened[-1].frames[:, 1, 1, 0, 0].tolist() == [1, 2, 3][:count]
            assert path.read_bytes() == before
            print(file=writer.stdin, flush=True)
    assert writer.returncode == 0
    with h5py.File(path, "r+"):  # needs the lock
        assert opened[0].frames[:].mean() == 1


def test_a_file_caught_in_the_middle_of_a_write_is_tried_again(tmp_path, monkeypatch):
    whole = ours(path := tmp_path / "a.h5").read_bytes()
    path.write_bytes(whole[:-1000])
    monkeypatch.setattr("time.sleep", lambda _: path.write_bytes(whole))
    np.testing.assert_array_equal(open_recording(path).samples[0], SAMPLES)


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<f4"])
def test_plain_frames_read_alike_after_a_user_block_and_after_the_file_changes(tmp_path, dtype):
    with h5py.File(path := tmp_path / "a.h5", "w", userblock_size=1024) as file:
        file["frames"] = FRAMES.astype(dtype)
    frames = open_recording(path).frames
    for index in (2, slice(1, 3), slice(0, 4, 2), (1, 2)):
        np.testing.assert_array_equal(frames[index], FRAMES[index])
    with h5py.File(path, "w") as file:  # the same file, with the frames elsewhere in it
        file["first"], file["frames"] = np.ones(999), FRAMES.astype(dtype)
    np.testing.assert_array_equal(frames[2], FRAMES[2])


def test_a_file_replaced_while_open_is_not_read_as_the_old_one(tmp_path):
    array = open_recording(ours(tmp_path / "a.h5"))
    write_recording(tmp_path / "a.h5", replace(array, samples=SAMPLES[None] * 2, paths=()))
    with pytest.raises(ValueError, match="replaced"):
        array.samples[0]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"samples": np.array([b"a"] * 99)}, "holds text, not numbers"),
        ({"samples": np.empty((0, 8))}, "no samples"),
        ({"samples": {"shape": (10**12, 2), "dtype": "f4", "chunks": (9, 2)}}, "limit"),
        (
            {"samples": {"shape": (2**29,), "dtype": "f4", "chunks": (2**29,)}},
            "one chunk; the limit",
        ),
        ({"/".join("g" * 50): SAMPLES}, "nesting; the limit"),
        ({"samples": h5py.SoftLink("/samples")}, "links in a chain"),
        ({"samples": {"shape": (99,), "dtype": "f4", "external": "raw.bin"}}, "raw side files"),
        ({"samples": SAMPLES, "@format_version": 99, "@halocline_version": "9.0"}, "format 99"),
        (
            {"samples": {"shape": (99,), "dtype": "f4"} | UNKNOWN_FILTER},
            "unknown HDF5 filter, number 399",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_or_outsize_file_is_refused_by_cause_in_little_memory(tmp_path, contents, cause):
    path = saved(tmp_path / "a.h5", contents | {"@sample_rate_hz": 10})
    tracemalloc.start()
    with pytest.raises(ValueError, match=rf"^a\.h5: .*{cause}"):
        open_recording(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2**24


def test_too_many_objects_are_refused(tmp_path):
    with h5py.File(saved(tmp_path / "a.h5", {"g/data": SAMPLES}), "r+") as file:
        for number in range(20_000):
            file.id.links.create_soft(b"g/%d" % number, b"data")
    with pytest.raises(ValueError, match="groups and datasets; the limit is 20,000"):
        open_recording(tmp_path / "a.h5")


def test_a_truncated_file_is_refused(tmp_path):
    path = ours(tmp_path / "a.h5")
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(ValueError, match="cut short"):
        open_recording(path)


def test_zeroed_texts_are_refused_before_hdf5_can_hang_on_them(tmp_path):
    stored = bytearray(ours(tmp_path / "a.h5", values=ARRAY | {"site": "bay"}).read_bytes())
    heap = stored.index(b"GCOL")
    stored[heap + 16 : heap + 64] = bytes(48)
    (tmp_path / "a.h5").write_bytes(stored)
    with pytest.raises(ValueError, match="texts are unreadable"):
        open_recording(tmp_path / "a.h5")


def test_a_group_that_holds_itself_is_searched_once(tmp_path):
    path = saved(tmp_path / "a.h5", {"data": SAMPLES, "@fs": 5, "g/loop": h5py.SoftLink("/g")})
    assert open_recording(path, kind="sound").rate_hz == 5


def linking(path, target, how):
    with h5py.File(path, "w") as file:
        file.attrs.update(ARRAY)
        file["door"] = h5py.ExternalLink(target, "/")
        if how == "external":
            file["samples"] = h5py.ExternalLink(target, "/samples")
        elif how == "soft":
            file["samples"] = h5py.SoftLink("/door/samples")
        else:
            layout = h5py.VirtualLayout(SAMPLES.shape, SAMPLES.dtype)
            source = (target, "samples") if how == "virtual" else (".", "door/samples")
            layout[:] = h5py.VirtualSource(*source, SAMPLES.shape)
            file.create_virtual_dataset("samples", layout)
    return path


@pytest.mark.parametrize("how", ["external", "soft", "virtual", "virtual through a link"])
def test_links_are_followed_only_within_the_folder(tmp_path, how):
    folder = tmp_path / "survey"
    folder.mkdir()
    outside = ours(tmp_path / "outside.h5")
    ours(folder / "inside.h5")
    array = open_recording(linking(folder / "a.h5", "inside.h5", how))
    np.testing.assert_array_equal(array.samples[0], SAMPLES)
    for target in ("../outside.h5", str(outside), "gone.h5"):
        with pytest.raises(ValueError, match="not in its folder"):
            open_recording(linking(folder / "a.h5", target, how))


@pytest.mark.parametrize("scale", [1, 10])
def test_memory_for_a_view_does_not_grow_with_the_recording(tmp_path, scale):
    stored = {"shape": (scale * 10**6, 4), "dtype": "i2", "chunks": (10**4, 4), "fillvalue": 2**14}
    path = ours(tmp_path / "a.h5", stored, {"sample_rate_hz": 10})
    tracemalloc.start()
    sound = open_recording(path)
    assert sound.read(sound.length - 10**4, sound.length).mean() == 0.5
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10**6
