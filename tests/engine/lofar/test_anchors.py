import json

import numpy as np
import pytest
import soundfile

from halocline import InputError, io, lofar
from halocline.io.recordings import Segment
from halocline.lofar.annotations.anchors import Anchors, read_anchored

RATE_HZ = 100


def write(folder, names):
    """Ten seconds each, of noise that tells the file and the place in it."""
    for seed, name in enumerate(names):
        soundfile.write(folder / name, np.random.default_rng(seed).normal(0, 0.1, 1000), RATE_HZ)
    return [folder / name for name in names]


def box(start_s, end_s):
    return lofar.Annotation(start_s=start_s, end_s=end_s, low_hz=10.0, high_hz=20.0)


def carried(item, old, new):
    path, values = Anchors(old).tied(item)
    return Anchors(new).placed(path, json.loads(json.dumps(values)))


def sound_under(item, recording):
    samples = recording.read(*(round(t * recording.rate_hz) for t in (item.start_s, item.end_s)))
    return samples[np.isfinite(samples)].tolist()


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize("rate_hz", [RATE_HZ, 125])
def test_a_mark_keeps_its_sound_whatever_files_are_round_it(tmp_path, stamped, rate_hz):
    names = [f"1.25081012{n}000.wav" if stamped else f"{'abcde'[n]}.wav" for n in range(5)]
    paths, rng = write(tmp_path, names), np.random.default_rng(0)
    old = io.open_recording(paths[1:4])
    for _ in range(10):
        first = old.segments[rng.integers(2)].start + rng.integers(900)
        last = rng.choice([first + 100, old.segments[2].start + 300, old.segments[1].stop])
        mark = box(first / RATE_HZ, last / RATE_HZ)
        around = [*paths[: rng.integers(2)], *paths[1 : 4 + rng.integers(2)]]
        new = io.open_recording(around, overrides={"sample_rate_hz": rate_hz})
        moved = carried(mark, old, new)
        assert sound_under(moved, new) == sound_under(mark, old)
        assert (moved.id, moved.high_hz) == (mark.id, pytest.approx(20 * rate_hz / RATE_HZ))


def test_a_mark_stops_short_rather_than_run_on_into_another_file(tmp_path):
    a, b, c = write(tmp_path, ["a.wav", "b.wav", "c.wav"])
    moved = carried(box(8.0, 13.0), io.open_recording([a, b]), io.open_recording([a, c]))
    assert (moved.start_s, moved.end_s) == (8, 10)


def test_a_mark_counts_its_files_own_samples_through_pauses_and_a_skipped_start():
    def recording(*runs):
        segments = [Segment(start=s, file_offset=o, samples=np.zeros((n, 1))) for s, o, n in runs]
        return io.SoundRecording(name="", segments=tuple(segments), rate_hz=1)

    whole, skipped = recording((0, 0, 10), (60, 10, 10)), recording((0, 2, 8), (58, 10, 10))
    assert Anchors(whole).tied(box(63.0, 65.0))[1]["start_s"] == 13
    assert carried(box(63.0, 65.0), whole, skipped).start_s == 61


def test_another_rate_stretches_a_contacts_range_but_not_its_speed():
    slow, fast = (io.SoundRecording.from_samples(np.zeros(9000), rate) for rate in (10, 20))
    told = {"closest_s": 300.0, "closest_m": 400.0, "speed_mps": 6.0, "shaft_hz": 2.0}
    moved = carried(lofar.Contact(start_s=0.0, end_s=600.0, **told), slow, fast)
    assert [getattr(moved, name) for name in told] == [150, 200, 6, 4]


@pytest.mark.parametrize(
    "damage",
    [{"start_s": "1.5"}, {"end_s": 0}, {"low_hz": None}, {"times_s": "?"}, {"decision": "maybe"}],
)
def test_unsound_values_are_refused(damage):
    values = Anchors(io.SoundRecording.from_samples(np.zeros(99), 10)).tied(box(1.0, 2.0))[1]
    with pytest.raises(InputError):
        read_anchored(values | damage)
