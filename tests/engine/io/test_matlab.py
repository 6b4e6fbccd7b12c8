import struct
import zlib

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from halocline.io import ImportOptions, NeedsMapping, open_recording
from halocline.io.setups import ArraySetup

PING = np.random.default_rng(0).normal(size=(200, 8, 2)) @ [1, 1j]
SCALARS = {"fs": np.uint16(40_000), "fc": np.int32(100_000), "B": np.uint16(30_000)}
SCALARS |= {"c": np.uint16(1480), "T_p": 0.008, "t_0": 0.0125}


def save_v5(path, variables):
    savemat(path, variables, do_compression=True)


def save_v73(path, variables):
    """As MATLAB writes it: a text header, reversed axes, real and imag, cells by reference."""

    def write(group, name, value):
        if isinstance(value, dict):
            for key, member in value.items():
                write(group.require_group(name), key, member)
        elif isinstance(value, str):
            group[name] = np.array([[ord(letter)] for letter in value], np.uint16)
            group[name].attrs["MATLAB_class"] = np.bytes_("char")
        elif (value := np.atleast_2d(value).T).dtype == object:
            store = group.file.require_group("#refs#")
            for number, entry in enumerate(value.flat):
                write(store, f"{name}{number}", entry)
            group[name] = np.array(
                [[store[f"{name}{n}"].ref] for n in range(value.size)], h5py.ref_dtype
            )
        elif value.dtype.kind == "c":
            group[name] = np.rec.fromarrays([value.real, value.imag], names="real,imag")
        else:
            group[name] = value

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            write(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


both_versions = pytest.mark.parametrize("save", [save_v5, save_v73])


@both_versions
def test_a_complex_ping_in_nested_structs_needs_only_its_pitch(tmp_path, save):
    save(tmp_path / "a.mat", {"run": {"raw": {"data": PING}, "setup": SCALARS}})
    with pytest.raises(NeedsMapping, match=r"Give --element-spacing-m\.$"):
        open_recording(tmp_path / "a.mat", kind="array")
    array = open_recording(tmp_path / "a.mat", overrides={"element_spacing_m": 0.0375})
    np.testing.assert_array_equal(array.samples[0], PING)
    assert array.setup == ArraySetup(
        sample_rate_hz=40_000,
        element_spacing_m=0.0375,
        sound_speed_mps=1480,
        centre_frequency_hz=100_000,
        bandwidth_hz=30_000,
        pulse_s=0.008,
        start_s=0.0125,
    )
    assert 3 * array.setup.sample_rate_hz == 120_000  # uint16 would have wrapped


@both_versions
def test_a_row_vector_in_a_cell_array_opens_by_its_dotted_name(tmp_path, save):
    cells = np.empty(2, object)
    cells[:] = [PING.real[:, 0], PING.real[:, 1]]
    save(tmp_path / "a.mat", {"s": {"takes": cells, "Fs": "2 kHz"}})
    options = ImportOptions(dataset="s.takes.2")
    sound = open_recording(tmp_path / "a.mat", kind="sound", options=options)
    np.testing.assert_allclose(sound.read(0, 200), PING.real[:, 1], rtol=1e-6)
    assert (sound.rate_hz, sound.channels) == (2000, 1)


@both_versions
def test_a_half_matrix_of_transmit_pairs_becomes_one_ping_a_transmitter(tmp_path, save):
    tx, rx = np.triu_indices(12)
    capture = {"time_data": np.tile(100.0 * tx + rx, (50, 1)), "tx": tx + 1, "rx": rx + 1}
    capture |= {"time": 5e-6 + np.arange(50) / 25e6, "array": {"el_xc": np.arange(12) * 3e-4}}
    save(tmp_path / "a.mat", {"exp_data": capture | {"ph_velocity": 6300}})
    array = open_recording(tmp_path / "a.mat", kind="array")
    assert array.samples[2, 7, :5].tolist() == [2, 102, 202, 203, 204]
    setup = array.setup
    assert (setup.sample_rate_hz, setup.element_spacing_m, setup.start_s) == (25e6, 3e-4, 5e-6)
    np.testing.assert_allclose(array.navigation["source_east_m"][[0, -1]], [-1.65e-3, 1.65e-3])


def test_a_small_file_that_would_inflate_past_the_limit_is_refused(tmp_path):
    savemat(tmp_path / "a.mat", {})
    bomb = zlib.compress(struct.pack("<II", 14, 2**32 - 8) + bytes(1000))
    with (tmp_path / "a.mat").open("ab") as file:
        file.write(struct.pack("<II", 15, len(bomb)) + bomb)
    with pytest.raises(ValueError, match=r"limit of 2 GiB.*-v7\.3"):
        open_recording(tmp_path / "a.mat")


def test_structs_nested_past_the_limit_are_refused(tmp_path):
    nest = {"data": PING}
    for _ in range(40):
        nest = {"inner": nest}
    savemat(tmp_path / "a.mat", nest)
    with pytest.raises(ValueError, match="nesting; the limit"):
        open_recording(tmp_path / "a.mat")


def test_fuzzed_v5_files_open_or_are_refused_by_name(tmp_path):
    path, rng, outcomes = tmp_path / "a.mat", np.random.default_rng(2), set()
    cells = np.array([1.5, "x"], object)
    savemat(path, {"s": {"data": np.arange(40, dtype=np.int8), "fs": 8, "z": 1j, "cells": cells}})
    clean = path.read_bytes()
    for _ in range(1500):
        stored = bytearray(clean)
        for place in rng.integers(128, len(clean), rng.integers(1, 4)):
            stored[place] = rng.choice([0, 1, 14, 255, rng.integers(256)])
        path = tmp_path / "a.mat"
        path.write_bytes(stored)
        try:
            outcomes.add(open_recording(path, kind="sound").read(0, 40).shape)
        except ValueError as error:
            outcomes.add(str(error).partition(":")[0])
    assert outcomes == {(40,), "a.mat"}
