"""Every format gives the same samples, and what a file states is used or asked about."""

import struct
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
import segyio
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import netcdf_file, savemat, wavfile

from halocline import InputError
from halocline.io import ImportOptions, NeedsMapping, open_recording
from halocline.io.upgrading import level_drop_db

T0 = datetime(2024, 3, 5, 6, tzinfo=UTC)
COUNTS = np.random.default_rng(0).integers(-30_000, 30_000, (400, 3), np.int16)
LINE = {"element_spacing_m": 0.5, "sound_speed_mps": 1500}


def hdf5(path, contents):
    """Keys are datasets, or `object@attribute`."""
    with h5py.File(path, "w") as file:
        for key, value in contents.items():
            name, _, attribute = key.partition("@")
            if attribute:
                (file[name] if name in file else file.require_group(name or "/")).attrs[
                    attribute
                ] = value
            else:
                file[name] = value
    return path


def netcdf3(path, counts=COUNTS, **attributes):
    with netcdf_file(path, "w") as file:
        file.createDimension("time", None), file.createDimension("channel", 3)
        variable = file.createVariable("p", counts.dtype, ("time", "channel"))
        variable[:], file.fs = counts, 500
        for name, value in attributes.items():
            setattr(variable, name, value)


def tdms(path):
    stated = {"wf_increment": 0.002, "wf_start_time": np.datetime64("2024-03-05T06:00")}
    with TdmsWriter(path) as file:
        for part in np.split(COUNTS, 2):
            file.write_segment([ChannelObject("g", f"{n}", part[:, n], stated) for n in range(3)])


def segy(path, pings=1, endian="big"):
    spec = segyio.spec()
    spec.format, spec.samples, spec.tracecount, spec.endian = (
        3,
        2 * np.arange(400),
        3 * pings,
        endian,
    )
    with segyio.create(str(path), spec) as file:
        for number in range(3 * pings):
            ping, channel = divmod(number, 3)
            file.trace[number] = np.ascontiguousarray(COUNTS[:, channel] // (ping + 1))
            time = {157: 2024, 159: 65, 161: 6, 165: 10 * ping, 167: 4}
            file.header[number] = {9: ping, 71: -10, 81: 15 * channel**2, 85: 7} | time


WRITERS = {
    "a.h5": lambda path: hdf5(path, {"p": COUNTS, "@fs": 500}),
    "filled.h5": lambda path: hdf5(path, {"p": COUNTS, "@fs": 500, "p@_FillValue": -32768}),
    "unsigned.h5": lambda path: hdf5(path, {"p": COUNTS.view("u2") ^ 2**15, "@fs": 500}),
    "a.mat": lambda path: savemat(path, {"p": COUNTS, "fs": 500.0}),
    "v4.mat": lambda path: savemat(path, {"p": COUNTS, "fs": 500.0}, format="4"),
    "a.npz": lambda path: np.savez_compressed(path, p=COUNTS.T, fs=500, o=np.array([{}])),
    "a.nc": netcdf3,
    "unsigned.nc": lambda path: netcdf3(path, COUNTS ^ -(2**15), _Unsigned="true"),
    "a.tdms": tdms,
    "a.sgy": segy,
    "little.segy": lambda path: segy(path, endian="little"),
    "a.wav": lambda path: soundfile.write(path, COUNTS, 500),
    "64.wav": lambda path: wavfile.write(path, 500, COUNTS.astype("i8") << 48),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_same_counts_have_one_level_in_every_format(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    sound = open_recording(path, kind="sound")
    np.testing.assert_array_equal(sound.read_channels(0, 400), COUNTS / 2**15)
    np.testing.assert_array_equal(sound.read(7, 333, 2), COUNTS[7:333, 2] / 2**15)
    assert (sound.rate_hz, sound.start_time) == (500, T0 if name[-1] in "sy" else None)
    samples = open_recording(path, overrides=LINE).samples[0]
    np.testing.assert_array_equal(samples, COUNTS if samples.dtype == "i2" else COUNTS / 2**15)


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_opens_or_is_refused_by_name_in_every_format(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    clean, rng = path.read_bytes(), np.random.default_rng(0)
    for trial in range(0 if name.endswith(".h5") else 12):
        stored = bytearray(clean[: rng.integers(1, len(clean)) if trial % 2 else None])
        stored[rng.integers(min(len(stored), 150))] = rng.integers(256)
        (path := tmp_path / f"{trial}{name}").write_bytes(stored)
        try:
            assert open_recording(path, kind="sound").read(0, 400).shape == (400,)
        except InputError as error:
            assert str(error).startswith(path.name)


@pytest.mark.parametrize(("name", "drop_db"), [("a.mat", 90.3), ("filled.h5", 90.3), ("a.h5", 0)])
def test_a_project_of_format_1_learns_how_far_its_levels_fell(tmp_path, name, drop_db):
    WRITERS[name](path := tmp_path / name)
    assert level_drop_db([path], "sound", {}) == pytest.approx(drop_db, abs=0.01)


def test_doubles_that_matlab_packed_as_integers_keep_their_values(tmp_path):
    savemat(path := tmp_path / "a.mat", {"p": COUNTS, "fs": 500.0, "z": 1j})
    stored = bytearray(path.read_bytes())
    stored[144] = 6  # the class of the first variable, from int16 to double
    path.write_bytes(stored)
    np.testing.assert_array_equal(open_recording(path, kind="sound").read(0, 400), COUNTS[:, 0])


@pytest.mark.parametrize(
    ("attributes", "missing"),
    [
        ({"valid_range": np.int16([-100, 100])}, [0, 1, 4]),
        ({"valid_max": np.int16(0), "missing_value": np.int16([-200, 7])}, [0, 1, 3, 4]),
        ({}, [0]),
        ({"_FillValue": np.int16(200)}, [4]),
    ],
)
def test_invalid_and_unwritten_values_are_gaps(tmp_path, attributes, missing):
    counts = np.tile(np.int16([-32767, -200, 0, 7, 200])[:, None], (20, 3))
    netcdf3(tmp_path / "a.nc", counts, **attributes)
    read = open_recording(tmp_path / "a.nc", kind="sound").read(0, 5)
    assert np.flatnonzero(np.isnan(read)).tolist() == missing


def test_the_records_of_segy_are_pings_with_times_and_positions(tmp_path):
    segy(tmp_path / "a.sgy", pings=2)
    array = open_recording(tmp_path / "a.sgy", kind="array", overrides={"sound_speed_mps": 1500})
    np.testing.assert_array_equal(array.samples[1], COUNTS // 2)
    assert (array.start_time, array.navigation["time_s"].tolist()) == (T0, [0, 10])
    np.testing.assert_allclose(array.positions_m[:, 0], [0, 1.5, 6])


@pytest.mark.parametrize("order", "<>")
def test_sac_files_of_one_time_are_channels_whatever_their_names(tmp_path, order):
    for number, code in enumerate((b"BHE", b"BHZ")):
        reals, whole = np.full(70, -12345, f"{order}f4"), np.full(40, -12345, f"{order}i4")
        reals[[0, 5]], whole[:7] = (1 / 30, -1.5), (2024, 65, 6, 0, 1, 500, 6)
        whole[[9, 15, 35]] = 400, 1, 1
        header = struct.pack("280s160s160s32s", reals.tobytes(), whole.tobytes(), b"", code)
        samples = COUNTS[:, number].astype(f"{order}f4")
        (tmp_path / f"event.{code.decode()}").write_bytes(header + samples.tobytes())
    sound = open_recording(tmp_path)
    np.testing.assert_array_equal(sound.read_channels(0, 400), COUNTS[:, :2])
    assert (sound.rate_hz, sound.start_time) == (30, T0)


WIDE = np.zeros((100, 800), np.int16)
EPOCH_S = T0.timestamp()


@pytest.mark.parametrize(
    "stated",
    [
        {"g/data@Dimensions": "time, locus"},
        {"g/data@dims": [b"sample", b"distance"]},
        {"header/dimensionNames": [b"time", b"distance"]},
        {"g@NumberOfLoci": 800},
        {"g/data@StreamTime[s]": "0.2"},
        {"g/RawDataTime": int(EPOCH_S * 1e6) + 2000 * np.arange(100)},
        {"g/distance": np.arange(800) * 2.0},
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("data", [WIDE, WIDE.T], ids=["wide", "tall"])
def test_a_short_axis_is_time_where_the_file_says_so(tmp_path, stated, data):
    ((key, value),) = stated.items()
    if data is not WIDE and "im" in key.rpartition("/")[2][:8] and "Time" not in key:
        value = "locus, time" if isinstance(value, str) else value[::-1]
    path = hdf5(tmp_path / "a.h5", {"g/data": data, "g@SamplingFrequency[Hz]": 500, key: value})
    sound = open_recording(path, kind="sound")
    assert (sound.length, sound.channels) == (100, 800)


@pytest.mark.parametrize(
    "contents",
    [
        {"data": WIDE},
        {"data": WIDE.T, "@GaugeLength": 10},
        {"data": WIDE, "data@dims": "time, channel", "time": np.arange(800) / 500},
    ],
)
def test_axes_that_could_be_either_way_are_asked_for(tmp_path, contents):
    with pytest.raises(NeedsMapping, match="--time-axis"):
        open_recording(hdf5(tmp_path / "a.h5", contents | {"@fs": 500}), kind="sound")


@pytest.mark.parametrize(
    ("stated", "rate_hz"),
    [
        ({"@fs": "100 mHz"}, 0.1),
        ({"@fs": "0.1 MHz"}, 1e5),
        ({"@Sampling rate (kS/s)": 2}, 2000),
        ({"@sampleRateHz": 250}, 250),
        ({"@OutputDataRate": 2, "@OutputDataRate.uom": "kHz"}, 2000),
        ({"acq/rate": 1e8, "header/dt": 0.002, "header/phases": np.zeros(280)}, 500),
        ({"time": EPOCH_S + np.arange(400) / 3000}, 3000),
        ({"@fs": "100 mhz"}, None),
        ({"laser/rate": 1e8}, None),
        ({"acq/fs": 1e8, "timing/dt": 0.002, "timing/pps": np.zeros(280)}, None),
        ({"@fs": 1000, "time": np.arange(400) / 500, "time@units": "s"}, None),
    ],
    ids=str,
)
def test_a_rate_is_read_with_its_unit_or_asked_for(tmp_path, stated, rate_hz):
    path = hdf5(tmp_path / "a.h5", {"data": COUNTS} | stated)
    if rate_hz is None:
        with pytest.raises(NeedsMapping, match="--sample-rate-hz"):
            open_recording(path, kind="sound")
    else:
        assert open_recording(path, kind="sound").rate_hz == rate_hz


def test_a_jump_in_the_times_is_a_gap(tmp_path):
    times = np.datetime64("2024-03-05T06:00") + np.r_[0:300, 1000:1100] * np.timedelta64(2, "ms")
    np.savez(tmp_path / "a.npz", data=COUNTS, time=times)
    sound = open_recording(tmp_path / "a.npz", kind="sound")
    assert (sound.rate_hz, sound.start_time) == (500, T0)
    assert [(segment.start, segment.stop) for segment in sound.segments] == [(0, 300), (1000, 1100)]


def test_a_calendar_that_is_not_ours_gives_no_time(tmp_path):
    time = {"t": np.arange(400) / 500, "t@units": "s since 2024-01-01", "t@calendar": "360_day"}
    sound = open_recording(hdf5(tmp_path / "a.h5", {"data": COUNTS} | time), kind="sound")
    assert (sound.rate_hz, sound.start_time) == (500, None)


PROBE = {"data": COUNTS, "fs": 2e7, "fc": 5e6, "c": 1540, "pitch": 3e-4}


def test_a_bandwidth_in_per_cent_is_converted_or_asked_about(tmp_path):
    path = hdf5(tmp_path / "a.h5", PROBE | {"bandwidth": 60, "bandwidth@units": "%"})
    setup = open_recording(path, kind="array").setup
    assert (setup.bandwidth_hz, setup.element_spacing_m) == (3e6, 3e-4)
    with pytest.raises(NeedsMapping, match=r"per cent.*--bandwidth-hz"):
        open_recording(hdf5(tmp_path / "b.h5", PROBE | {"bandwidth": 60}), kind="array")


def test_a_lasers_pulse_and_a_vehicles_pitch_are_not_the_arrays(tmp_path):
    stated = {"@GaugeLength": 10, "@PulseWidth[ns]": 50, "imu/pitch": 2.0, "imu/roll": 1.0}
    path = hdf5(tmp_path / "a.h5", {"data": COUNTS, "@fs": 500, "@c": 1500} | stated)
    with pytest.raises(NeedsMapping) as question:
        open_recording(path, kind="array")
    assert question.value.missing == ("element_spacing_m",)


@pytest.mark.parametrize(
    "stated",
    [
        {"array/element_x": [0, 0.5, 2]},
        {"hydrophone_positions_mm": [[0, 500, 2000], [0, 0, 0]]},
        {"x": [0, 0.5, 2], "y": [0, 0, 0]},
    ],
    ids=" ".join,
)
def test_uneven_positions_beat_a_nominal_pitch_and_navigation_is_named(tmp_path, stated):
    path = hdf5(tmp_path / "a.h5", PROBE | stated | {"nav/heading": [1.0, 2.0]})
    array = open_recording(path, kind="array")
    np.testing.assert_allclose(array.positions_m[:, 0], [0, 0.5, 2])
    assert "navigation: /nav/heading." in array.notices[-1]
    typed = open_recording(path, overrides={"element_spacing_m": 1})
    assert typed.element_position_m is None and "replaces" in typed.notices[-1]


def test_a_fibre_of_fifty_thousand_channels_opens_and_one_past_the_limit_does_not(tmp_path):
    choice = {"kind": "sound", "options": ImportOptions(time_axis=0)}
    path = hdf5(tmp_path / "a.h5", {"data": np.zeros((4, 50_001), "i1"), "@fs": 5})
    assert open_recording(path, **choice).channels == 50_001
    path = hdf5(tmp_path / "b.h5", {"data": np.zeros((4, 200_001), "i1"), "@fs": 5})
    with pytest.raises(InputError, match="channels; the limit"):
        open_recording(path, **choice)
