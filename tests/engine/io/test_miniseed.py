from datetime import UTC, datetime

import numpy as np
import pytest
from pymseed import DataEncoding, MS3TraceList

from halocline.io import open_recording

START = datetime(2019, 4, 1, 18, 43, tzinfo=UTC)
COUNTS = np.random.default_rng(0).integers(-500, 500, 3000, np.int32)


def saved(path, traces, version=2):
    """Each trace is (channel code, seconds after START, rate, counts)."""
    stream = MS3TraceList()
    for code, after_s, rate_hz, counts in traces:
        start_ns = int(START.timestamp()) * 10**9 + round(after_s * 1e9)
        source = f"FDSN:XX_OBS_00_{'_'.join(code)}"
        stream.add_data(source, counts.tolist(), "i", rate_hz, starttime=start_ns)
    stream.to_file(path, max_record_length=512, encoding=DataEncoding.INT32, format_version=version)
    return path


@pytest.mark.parametrize("version", [2, 3])
def test_channels_and_gaps_keep_their_true_times_at_a_fractional_rate(tmp_path, version):
    traces = [
        ("EDH", 0, 62.5, COUNTS[:1000]),
        ("EDH", 32, 62.5, COUNTS[2000:]),
        ("EHZ", 8, 62.5, -COUNTS[:500]),
        ("LKO", 0, 1.0, COUNTS[:40]),
    ]
    sound = open_recording(saved(tmp_path / "XX.OBS..2019.091", traces, version))
    assert (sound.rate_hz, sound.channels, sound.start_time) == (62.5, 2, START)
    expected = np.full((2, 3000), np.nan)
    expected[0, :1000], expected[0, 2000:] = COUNTS[:1000], COUNTS[2000:]
    expected[1, 500:1000] = -COUNTS[:500]
    for channel in (0, 1):
        np.testing.assert_array_equal(sound.read(0, 3000, channel), expected[channel])
        np.testing.assert_array_equal(sound.read(777, 2222, channel), expected[channel, 777:2222])
    assert "XX.OBS.00.LKO" in sound.notices[0]


def test_day_files_make_one_timeline(tmp_path):
    saved(tmp_path / "b.mseed", [("EDH", 0, 100.0, COUNTS[:1000])])
    saved(tmp_path / "a.mseed", [("EDH", 10, 100.0, COUNTS[1000:])])
    sound = open_recording(tmp_path)
    np.testing.assert_array_equal(sound.read(0, sound.length), COUNTS)
    assert [(s.path.name, s.start) for s in sound.segments] == [("b.mseed", 0), ("a.mseed", 1000)]


def test_a_large_offset_costs_the_signal_no_precision(tmp_path):
    sound = open_recording(saved(tmp_path / "a.mseed", [("EDH", 0, 100.0, COUNTS + 2 * 10**9)]))
    np.testing.assert_allclose(np.diff(sound.read(0, 3000)), np.diff(COUNTS), atol=1e-3)


def test_a_file_cut_inside_a_record_keeps_the_whole_records(tmp_path):
    path = saved(tmp_path / "a.mseed", [("EDH", 0, 100.0, COUNTS)])
    path.write_bytes(path.read_bytes()[: 5 * 512 + 200])
    sound = open_recording(path)
    np.testing.assert_array_equal(sound.read(0, sound.length), COUNTS[: sound.length])
    assert sound.length > 500 and "200 bytes" in sound.notices[0]


def test_a_damaged_record_costs_only_its_own_samples(tmp_path):
    path = saved(tmp_path / "a.mseed", [("EDH", 0, 100.0, COUNTS)])
    stored = bytearray(path.read_bytes())
    stored[1024:1536] = bytes(512)
    path.write_bytes(stored)
    sound = open_recording(path)
    samples = sound.read(0, 3000)
    kept = ~np.isnan(samples)
    np.testing.assert_array_equal(samples[kept], COUNTS[kept])
    assert 0 < np.count_nonzero(~kept) < 128 and "512 bytes" in sound.notices[0]


def steim(path, counts, version=2):
    stream = MS3TraceList()
    stream.add_data("FDSN:XX_OBS__E_D_H", counts, "i", 100.0, starttime=10**18)
    stream.to_file(
        path, max_record_length=512, encoding=DataEncoding.STEIM2, format_version=version
    )
    return bytearray(path.read_bytes())


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("is_large", [False, True])
def test_a_flipped_bit_in_steim_data_is_a_gap_and_is_told(tmp_path, monkeypatch, version, is_large):
    if is_large:
        monkeypatch.setattr("halocline.io.readers.sound.miniseed._BLOCK_BYTES", 1500)
        monkeypatch.setattr("halocline.io.readers.sound.miniseed._CHECKED_BYTES", 0)
    stored = steim(path := tmp_path / "a.mseed", COUNTS, version)
    stored[len(stored) // 2 + 203] ^= 4
    path.write_bytes(stored)
    sound = open_recording(path)
    samples = sound.read(0, 3000)
    kept = ~np.isnan(samples)
    np.testing.assert_array_equal(samples[kept], COUNTS[kept])
    assert 0 < np.count_nonzero(~kept) < 400
    assert "damaged" in " ".join([*sound.notices, *sound.damage])


def test_any_box_of_interleaved_channels_reads_alike_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("halocline.io.readers.sound.miniseed._BLOCK_BYTES", 2000)
    traces = [("EH1", 0, 100.0, COUNTS), ("EH2", 0, 100.0, -COUNTS)]
    (segment,) = open_recording(saved(tmp_path / "a.mseed", traces)).segments
    for index in (np.s_[:], np.s_[5:2900:7], np.s_[1234:1235, 1], np.s_[::1000, 0]):
        np.testing.assert_array_equal(segment.samples[index], np.c_[COUNTS, -COUNTS][index])


def test_the_control_headers_of_full_seed_are_no_damage(tmp_path):
    records = steim(tmp_path / "a.mseed", COUNTS)
    volume, span = b"000001V 0100018 2.409~~~~~".ljust(512), b"000009T 0700000".ljust(512)
    (tmp_path / "volume").write_bytes(volume + records[:1024] + span + records[1024:])
    sound = open_recording(tmp_path / "volume")
    np.testing.assert_array_equal(sound.read(0, sound.length), COUNTS)
    assert "damaged" not in " ".join(sound.notices)


@pytest.mark.parametrize("codes", [["EHZ"] * 3, ["EH3", "EH2", "EH1"]])
def test_a_file_for_each_element_is_taken_in_the_order_of_the_files(tmp_path, codes):
    for number, code in zip((1, 2, 10), codes, strict=True):
        saved(tmp_path / f"h{number}.mseed", [(code, 0, 100.0, COUNTS * number)])
    array = open_recording(tmp_path, overrides={"element_spacing_m": 1, "sound_speed_mps": 1500})
    np.testing.assert_array_equal(array.samples[0], np.outer(COUNTS, (1, 2, 10)))
