import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile

from halocline import InputError
from halocline.io import ImportOptions, NeedsMapping, open_recording
from halocline.io.timeline.time_texts import parse_time, time_in_name
from halocline.io.upgrading import timeline_s

RATE_HZ = 100
T0 = datetime(2019, 3, 5, 6, tzinfo=UTC)


def wav(path, seconds=10, before=b"", after=b""):
    """Sample n is n counts. `before` and `after` are chunks on either side of the samples."""
    path.parent.mkdir(parents=True, exist_ok=True)
    form = struct.pack("<HHIIHH", 1, 1, RATE_HZ, 2 * RATE_HZ, 2, 16)
    samples = np.arange(seconds * RATE_HZ, dtype="<i2").tobytes()
    body = b"WAVE" + chunk(b"fmt ", form) + before + chunk(b"data", samples) + after
    path.write_bytes(chunk(b"RIFF", body))
    return path


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def log(path, *streams):
    events = "".join(
        f'<PROC_EVENT ID="{number}">\n<WavFileHandler {key}="{value}"/>\n</PROC_EVENT>\n'
        for number, pairs in streams
        for key, value in pairs
    )
    clicks = '<CFG ID="4"><SUFFIX> wav </SUFFIX></CFG><CFG ID="12"><SUFFIX> dwv </SUFFIX></CFG>'
    path.with_suffix(".log.xml").write_text(f"<ST>{clicks}{events}</ST>")


def layout(sound):
    """Each segment's start and length in seconds, and the number of its first sample."""
    return [
        (s.start / sound.rate_hz, (s.stop - s.start) / sound.rate_hz, int(s.samples[0, 0]))
        for s in sound.segments
    ]


@pytest.mark.parametrize(
    ("name", "after_s"),
    [
        ("glider_190305_060000.wav", 0),
        ("HARP_190305-060000.df100.x.wav", 0),
        ("sb_190305T060000.wav", 0),
        ("unit_190305060000.wav", 0),
        ("SITE_201903_20190305_060000.wav", 0),
        ("S20190305T160000+1000_a.wav", 0),
        ("S20190305T003000-0530.wav", 0),
        ("2019-03-05T08-00-00+02.wav", 0),
        ("a_20190305_080000_UTC+2.wav", 0),
        ("a_20190305_030000_UTC-3.wav", 0),
        ("NOPP6_EST_20190305_010000.wav", 0),
        ("SM3_0+1_20190305$060000.wav", 0),
        ("a 2019-03-05 06h00m00s.wav", 0),
        ("a_20190305_060000-061000.wav", 0),
        ("a_20190305_060000_20190305_061000.wav", 0),
        ("PAM_20190305_060000_250.wav", 0.25),
        ("ONC_20190305T060000.250Z.wav", 0.25),
        ("a_20190305060000250.wav", 0.25),
        ("a_20190305_060000.000250.wav", 0.00025),
        ("2019-03-05/rec_060000.wav", 0),
    ],
)
def test_a_name_gives_its_time_in_utc(tmp_path, name, after_s):
    assert open_recording(wav(tmp_path / name)).start_time == T0 + timedelta(seconds=after_s)


@pytest.mark.parametrize(
    "name", ["take_000001_000002.wav", "a_20191305_060000.wav", "a_310399_060000.wav", "12.wav"]
)
def test_digits_that_are_no_time_give_none(name):
    assert time_in_name(Path(name)) is None


@pytest.mark.parametrize(
    ("tails", "second_s"), [(("0000_250", "0010_750"), 10.5), (("0000_001", "0100_002"), 60)]
)
def test_three_digits_after_the_time_are_milliseconds_unless_they_count(tmp_path, tails, second_s):
    for tail in tails:
        wav(tmp_path / f"a_20190305_06{tail}.wav")
    assert open_recording(tmp_path).segments[1].start == second_s * RATE_HZ


def test_dates_that_may_begin_with_the_day_are_asked_about(tmp_path):
    for day in (5, 6):
        wav(tmp_path / f"a_0{day}0319_060000.wav")
    with pytest.raises(NeedsMapping, match="--time-pattern"):
        open_recording(tmp_path)
    sound = open_recording(tmp_path, options=ImportOptions(time_pattern="%d%m%y_%H%M%S"))
    assert (sound.start_time, sound.duration_s) == (T0, 86_410)
    assert "a_060319_060000.wav starts at 2019-03-06 06:00:00 UTC" in " ".join(sound.notices)
    assert open_recording(tmp_path, options=ImportOptions(time_pattern="none")).duration_s == 20


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("2019.064/x7_6h.wav", "%Y.%j/*_%Hh"), ("77_5Mar19 7.00AM+0100.wav", "%d%b%y %I.%M%p%z")],
)
def test_a_pattern_reads_any_other_name(tmp_path, name, pattern):
    options = ImportOptions(time_pattern=pattern)
    assert open_recording(wav(tmp_path / name), options=options).start_time == T0


@pytest.mark.parametrize(("pattern", "cause"), [("%H%M", "a year and a day"), ("%Y-%j", "not fit")])
def test_a_pattern_that_cannot_work_is_refused(tmp_path, pattern, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(wav(tmp_path / "a.wav"), options=ImportOptions(time_pattern=pattern))


@pytest.mark.parametrize(
    "text",
    ["2019-3-5 0:0:0 -6:00", "2019-03-05T06:00Z", "2019-03-05 11:30:00.0 +0530", "2019-3-5 6 UTC"],
)
def test_the_looser_times_of_netcdf_are_read(text):
    assert parse_time(text) == T0


def broadcast(date, time, samples):
    return chunk(b"bext", bytes(320) + date + time + struct.pack("<Q", samples) + bytes(256))


AUDIOMOTH = b"INFO" + chunk(b"ICMT", b"Recorded at 02:30:00 05/03/2019 (UTC-3:30) by AudioMoth")


@pytest.mark.parametrize(
    ("name", "chunks", "after_s"),
    [
        ("20190305_023000.WAV", {"before": chunk(b"LIST", AUDIOMOTH)}, 0),
        (
            "a.wav",
            {"after": chunk(b"guan", b"GUANO|Version:1\nTimestamp:2019-03-05T07:00+01:00")},
            0,
        ),
        ("a.wav", {"before": broadcast(b"2019-03-05", b"06:00:00", 0)}, 0),
        ("a.wav", {"before": broadcast(b"2019:03:05", b"06-00-01", 2_160_050)}, 0.5),
        ("a_20190305_060000.wav", {"before": broadcast(b"2021-01-01", b"12:00:00", 0)}, 0),
    ],
    ids=["AudioMoth", "GUANO", "BWF", "BWF to the sample", "BWF from an editor"],
)
def test_a_header_gives_the_start(tmp_path, name, chunks, after_s):
    sound = open_recording(wav(tmp_path / name, **chunks))
    assert (sound.start_time, sound.length) == (T0 + timedelta(seconds=after_s), 1000)


def test_files_that_an_editor_stamped_together_are_joined_with_no_time(tmp_path):
    for number in range(3):
        wav(tmp_path / f"part{number}.wav", before=broadcast(b"2021-01-01", b"12:00:00", 0))
    sound = open_recording(tmp_path)
    assert (sound.start_time, sound.duration_s) == (None, 30)


@pytest.mark.parametrize("version", [1, 2])
def test_a_harp_table_gives_the_duty_cycle(tmp_path, version):
    extra = bytes(4 * (version == 2))
    table = bytes([version]) + bytes(35) + struct.pack("<H", 3) + bytes(18) + extra
    for minute, second, ticks in ((0, 0, 0), (0, 4, 0), (1, 0, 500)):
        when = (19, 3, 5, 6, minute, second, ticks)
        table += struct.pack("<6BHIIII8x", *when, 0, 800, 0, RATE_HZ) + extra
    sound = open_recording(wav(tmp_path / "a.x.wav", 12, before=chunk(b"harp", table)))
    assert (sound.start_time, layout(sound)) == (T0, [(0, 8, 0), (60.5, 4, 800)])
    assert timeline_s(sound, 9) == 61.5


@pytest.mark.parametrize(
    "logged", ["2019-03-05T06:00:00", "3/5/2019 6:00:00 AM", "5/03/2019 6:00:00 a.m."]
)
def test_a_soundtrap_log_is_read_in_each_form_and_shows_its_neighbours_zone(tmp_path, logged):
    clicks = [("SamplingStartTimeUTC", "2019-03-05T06:00:07")]
    log(wav(tmp_path / "77.190305190000.wav"), (12, clicks), (4, [(clicks[0][0], logged)]))
    wav(tmp_path / "77.190305190100.wav")
    sound = open_recording(tmp_path)
    assert (sound.start_time, layout(sound)) == (T0, [(0, 10, 0), (60, 10, 0)])
    assert "UTC+13" in sound.notices[0]


def test_names_with_and_without_a_zone_are_never_mixed_unasked(tmp_path):
    wav(tmp_path / "a_20190305T060000Z.wav"), wav(tmp_path / "a_20190305T080100.wav")
    with pytest.raises(NeedsMapping, match="--utc-offset-h"):
        open_recording(tmp_path)
    assert open_recording(tmp_path, options=ImportOptions(utc_offset_h=2)).duration_s == 70


@pytest.mark.parametrize(
    ("seconds", "added", "expected"),
    [
        (10, [], [(0, 2, 0), (8, 4, 200), (16, 4, 600)]),
        (20, [("Info", "added 600 zeros")], [(0, 2, 0), (8, 4, 800), (16, 4, 1600)]),
    ],
    ids=["as recorded", "filled with zeros"],
)
def test_logged_gaps_are_gaps(tmp_path, seconds, added, expected):
    gaps = [(6_000_000, 200), (4_000_000, 1200 if added else 600)]
    events = [("Info", f"Sampling Gap {us} us at sample {at} (0 s), chunk 1") for us, at in gaps]
    events += [("SamplingStartTimeUTC", "2019-03-05T06:00:00"), *added]
    events += [("SamplingStopTimeUTC", "2019-03-05T06:00:20")]
    log(path := wav(tmp_path / "77.190305060000.wav", seconds), (4, events))
    assert layout(open_recording(path)) == expected


def test_skipped_seconds_are_gaps_and_move_nothing(tmp_path):
    for minute in (0, 1):
        wav(tmp_path / f"a_20190305T060{minute}00Z.wav")
    sound = open_recording(tmp_path, options=ImportOptions(skip_s=2))
    assert (sound.start_time, layout(sound)) == (T0, [(2, 8, 200), (62, 8, 200)])
    assert [segment.file_offset for segment in sound.segments] == [200, 200]


@pytest.mark.parametrize(("date", "format_1_s"), [("190305", 13), ("20190305", 63)])
def test_a_time_of_format_1_stays_on_its_sound(tmp_path, date, format_1_s):
    for minute in (0, 1):
        wav(tmp_path / f"a_{date}_060{minute}00.wav")
    assert timeline_s(open_recording(tmp_path), format_1_s) == 63


def test_a_flac_keeps_audiomoths_comment(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.flac", "w", 8000, 1) as file:
        file.comment = "Recorded at 08:00:00 05/03/2019 (UTC+2) by AudioMoth"
        file.write(np.zeros(100))
    assert open_recording(tmp_path / "a.flac").start_time == T0
