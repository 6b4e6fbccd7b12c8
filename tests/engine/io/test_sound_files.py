import io
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile

from halocline.io import ImportOptions, NeedsMapping, open_recording
from halocline.io.readers.sound.wav_header import read_wav_header

RATE_HZ = 1000
SINE = 0.1 * np.sin(2 * np.pi * 50 * np.arange(5 * RATE_HZ) / RATE_HZ)
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (2000, 2))


def saved(path, samples=SINE, rate_hz=RATE_HZ, **details):
    soundfile.write(path, samples, rate_hz, **details)
    return path


def everything(sound, channel=0):
    return sound.read(0, sound.length, channel)


def wav_bytes(subtype="PCM_16", layout="WAV"):
    buffer = io.BytesIO()
    soundfile.write(buffer, NOISE, RATE_HZ, subtype, format=layout)
    return bytearray(buffer.getvalue())


def declare(wav, data_bytes):
    """Leave the header as a recorder does when its battery dies."""
    place = wav.index(b"data") + 4
    wav[place : place + 4] = struct.pack("<I", data_bytes)
    wav[4:8] = struct.pack("<I", min(place - 4 + data_bytes, 2**32 - 1))
    return wav


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *(("a.wav", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        ("a.rf64", "PCM_24"),
        ("a.flac", "PCM_16"),
        ("a.flac", "PCM_24"),
        ("a.aiff", "PCM_24"),
    ],
)
def test_a_sine_has_one_level_in_every_encoding(tmp_path, name, subtype):
    sound = open_recording(saved(tmp_path / f"Tromsø 南海 {name}", subtype=subtype))
    level_db = 10 * np.log10(np.mean(everything(sound) ** 2))
    assert level_db == pytest.approx(10 * np.log10(0.1**2 / 2), abs=0.01)
    assert (sound.rate_hz, sound.length, sound.notices) == (RATE_HZ, len(SINE), ())


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3"])
def test_threads_reading_parts_get_what_one_whole_read_gives(tmp_path, name):
    path = saved(tmp_path / name, np.tile(NOISE, (20, 1)), 8000)
    whole, sound = soundfile.read(path, dtype="float32")[0][:, 1], open_recording(path)
    starts = range(0, len(whole) - 3000, 2777)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda start: sound.read(start, start + 3000, 1), starts))
    np.testing.assert_allclose(parts, [whole[s : s + 3000] for s in starts], atol=1e-6)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("declared", [0, 0xFFFFFFFF, 480])
def test_a_wav_with_a_false_data_size_gives_every_sample(tmp_path, subtype, declared):
    wav = wav_bytes(subtype, "WAVEX" if subtype == "PCM_24" else "WAV")
    clean = soundfile.read(io.BytesIO(wav), dtype="float32")[0]
    (tmp_path / "a.wav").write_bytes(declare(wav, declared))
    sound = open_recording(tmp_path / "a.wav")
    np.testing.assert_array_equal(everything(sound, 1), clean[:, 1])
    assert "recovered" in sound.notices[0]


def test_an_unfinished_rf64_gives_every_sample(tmp_path):
    wav = wav_bytes(layout="RF64")
    wav[20:44] = bytes(24)
    (tmp_path / "a.wav").write_bytes(wav)
    assert open_recording(tmp_path / "a.wav").length == len(NOISE)


def test_a_wav_that_ends_mid_frame_gives_every_whole_frame(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_bytes("PCM_24")[:-2])
    sound = open_recording(tmp_path / "a.wav")
    np.testing.assert_allclose(everything(sound, 1), NOISE[:-1, 1], atol=1e-6)
    assert sound.notices


@pytest.mark.parametrize("trailer", [b"", b"LIST\4\0\0\0INFO"])
def test_a_wav_wrapped_past_4_gib_gives_every_sample(tmp_path, trailer):
    wav = wav_bytes()
    with (tmp_path / "a.wav").open("wb") as file:
        file.write(wav[:44])
        file.seek(44 + 2**32)  # a hole, which takes no room
        file.write(wav[44:] + trailer)
    sound = open_recording(tmp_path / "a.wav")
    assert sound.length == 2**30 + len(NOISE)
    np.testing.assert_allclose(sound.read(2**30, sound.length), NOISE[:, 0], atol=1e-4)


@pytest.mark.parametrize("trailer", [b"LIST\4\0\0\0INFOid3 \1\0\0\0x\0", b"TAG" + bytes(125)])
def test_tags_after_the_samples_are_not_read_as_sound(tmp_path, trailer):
    (tmp_path / "a.wav").write_bytes(wav_bytes() + trailer)
    sound = open_recording(tmp_path / "a.wav")
    assert (sound.length, sound.notices) == (len(NOISE), ())


def test_a_flac_that_was_cut_short_gives_what_is_left(tmp_path):
    samples = np.tile(NOISE, (20, 1))
    path = saved(tmp_path / "a.flac", samples)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    sound = open_recording(path)
    assert 0.35 * len(samples) < sound.length < 0.5 * len(samples)
    np.testing.assert_allclose(everything(sound), samples[: sound.length, 0], atol=1e-4)
    assert "recovered" in sound.notices[0]


def test_a_flac_that_never_got_its_length_opens(tmp_path):
    path = saved(tmp_path / "a.flac", np.tile(NOISE, (10, 1)))
    flac = bytearray(path.read_bytes())
    flac[22:26] = bytes(4)  # the low 32 bits of STREAMINFO's sample count
    path.write_bytes(flac)
    assert open_recording(path).length == pytest.approx(20_000, abs=1)


def test_fuzzed_wav_headers_open_within_the_file_or_are_refused(tmp_path):
    rng, path, outcomes = np.random.default_rng(1), tmp_path / "a.wav", set()
    seeds = [wav_bytes(*kind)[:400] for kind in [(), ("FLOAT",), ("PCM_24", "WAVEX")]]
    seeds.append(wav_bytes(layout="RF64")[:400])
    for trial in range(6000):
        wav = seeds[trial % 4][: rng.choice([400, rng.integers(1, 400)])]
        for place in rng.integers(0, min(len(wav), 110), rng.integers(1, 5)):
            wav[place] = rng.choice([0, 1, 255, rng.integers(256)])
        if found := read_wav_header(io.BytesIO(wav))[0]:
            size = found.n_frames * found.n_channels * found.sample_bytes
            assert 0 <= size <= len(wav) - found.offset_bytes
        if trial % 7 == 0:
            path.write_bytes(wav)
            try:
                outcomes.add(open_recording(path).read(0, 400).shape)
            except ValueError as error:
                outcomes.add(str(error).partition(":")[0])
    assert outcomes == {(400,), "a.wav"}


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed")
@pytest.mark.parametrize("zone", ["UTC", "Pacific/Auckland", "America/Los_Angeles"])
@pytest.mark.parametrize(
    "name",
    [
        "8565.250810123000.wav",
        "AMAR613.20250810T123000Z.wav",
        "PAM_20250810_123000.wav",
        "buoy 2025-08-10 12-30-00.wav",
    ],
)
def test_the_start_time_in_a_name_does_not_depend_on_the_zone(tmp_path, name, zone):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        start = open_recording(saved(tmp_path / name)).start_time
    time.tzset()
    assert start == datetime(2025, 8, 10, 12, 30, tzinfo=UTC)


def test_a_local_time_is_corrected_by_the_offset_or_by_the_soundtrap_log(tmp_path):
    path = saved(tmp_path / "8565.250810123000.wav")
    assert "taken as UTC" in open_recording(path).notices[0]
    assert open_recording(path, options=ImportOptions(utc_offset_h=2)).start_time.hour == 10
    log = '<ST><WavFileHandler SamplingStartTimeUTC="2025-08-10T00:30:00"/></ST>'
    (tmp_path / "8565.250810123000.log.xml").write_text(log)
    sound = open_recording(tmp_path)
    assert (sound.start_time.hour, sound.notices) == (0, ())


def test_files_that_start_a_minute_apart_leave_a_gap(tmp_path):
    later = saved(tmp_path / "a_20250810_123100.wav", np.full(10 * RATE_HZ, 0.5))
    earlier = saved(tmp_path / "b_20250810_123000.wav", np.full(10 * RATE_HZ, 0.25))
    sound = open_recording(tmp_path)
    expected = np.repeat([0.25, np.nan, 0.5], np.array([10, 50, 10]) * RATE_HZ)
    np.testing.assert_array_equal(everything(sound), expected)
    assert [segment.path for segment in sound.segments] == [earlier, later]


def test_files_that_follow_on_join_without_a_gap_though_names_round_to_seconds(tmp_path):
    for number in range(6):
        saved(tmp_path / f"a_20250810_1230{int(number * 4.4):02}.wav", SINE[:4400])
    sound = open_recording(tmp_path)
    assert [segment.start for segment in sound.segments] == list(range(0, 26_400, 4400))


def test_a_drifting_sample_clock_never_moves_a_file_a_second_from_its_name(tmp_path):
    for number in range(10):
        saved(tmp_path / f"a_20250810_1230{number * 4:02}.wav", SINE[:4300])
    starts = [segment.start for segment in open_recording(tmp_path).segments]
    assert np.abs(starts - 4000 * np.arange(10)).max() < RATE_HZ


def test_files_without_times_join_in_numeric_order(tmp_path):
    for number in (10, 9):
        saved(tmp_path / f"part{number}.wav", np.full(5, number / 16))
    assert everything(open_recording(tmp_path)).tolist() == [9 / 16] * 5 + [10 / 16] * 5


def test_a_damaged_file_in_a_folder_becomes_a_gap_with_a_notice(tmp_path):
    for second in (0, 5, 10):
        saved(tmp_path / f"a_20250810T1230{second:02}Z.wav")
    (tmp_path / "a_20250810T123005Z.wav").write_bytes(b"RIFF")
    sound = open_recording(tmp_path)
    assert np.isnan(everything(sound)).sum() == 5 * RATE_HZ
    assert "a_20250810T123005Z.wav" in sound.notices[0]


@pytest.mark.parametrize(
    ("name", "rate_hz", "cause"),
    [
        ("b_20250810_123100.wav", 2000, "2000 Hz"),
        ("b_20250810_123000.wav", RATE_HZ, "overlaps"),
        ("b.wav", RATE_HZ, "no start time"),
    ],
)
def test_files_that_make_no_single_timeline_are_refused(tmp_path, name, rate_hz, cause):
    saved(tmp_path / "a_20250810_123000.wav")
    saved(tmp_path / name, rate_hz=rate_hz)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        open_recording(tmp_path)


def test_a_multichannel_wav_opens_as_an_array_once_its_geometry_is_given(tmp_path):
    path = saved(tmp_path / "a.wav", NOISE, subtype="FLOAT")
    with pytest.raises(NeedsMapping, match="--element-spacing-m --sound-speed-mps"):
        open_recording(path, kind="array")
    array = open_recording(path, overrides={"element_spacing_m": 0.03, "sound_speed_mps": 343})
    np.testing.assert_array_equal(array.samples[0], NOISE.astype(np.float32))
    assert array.setup.sample_rate_hz == RATE_HZ


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", b"", "empty"),
        ("a.wav", bytes(declare(wav_bytes(), 0)[:44]), "no samples"),
        ("a.flac", b"fLaC" + bytes(99), "damaged"),
        ("a.xyz", b"hello", "format is unknown"),
        ("a.wav", None, "no such file"),
    ],
    ids=["empty", "header only", "damaged", "unknown", "missing"],
)
def test_a_file_that_cannot_be_read_is_named_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"^{name}: .*{cause}"):
        open_recording(tmp_path / name)
