import numpy as np
import pytest
import soundfile

from halocline import InputError, lofar
from halocline.io import open_recording
from halocline.lofar.deployment import pieces, stored_search
from halocline.progress import Cancelled

RATE_HZ, TONES_HZ = 200, (20, 40, 60)
SETTINGS = lofar.DetectionSettings(band_hz=(10, 70))


def write(path, seconds, loudness=0.01, seed=0):
    time_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    samples = np.random.default_rng(seed).normal(0, 0.01, len(time_s))
    samples += sum(loudness * np.sin(2 * np.pi * hz * time_s) for hz in TONES_HZ)
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, RATE_HZ)


@pytest.fixture
def sound(tmp_path):
    for day in (1, 21):
        write(tmp_path / "sound" / f"a_202401{day:02}_120000.wav", 40)
    return tmp_path / "sound"


@pytest.fixture
def new_search(tmp_path):
    def make(folder, *settings):
        recording = open_recording(folder)
        return lofar.StoredSearch(recording, *settings or [SETTINGS], store=tmp_path / "store")

    return make


@pytest.fixture
def searches(monkeypatch):
    finished, detect = [], stored_search.detect_recording

    def counted(*given, **named):
        finished.append(detect(*given, **named))
        return finished[-1]

    monkeypatch.setattr(stored_search, "detect_recording", counted)
    return finished


def test_a_search_resumes_and_its_results_follow_their_files(sound, new_search, searches):
    def stop_after_one(fraction):
        if searches:
            raise Cancelled

    with pytest.raises(Cancelled):
        new_search(sound).run(progress=stop_after_one)
    assert new_search(sound).outline().searched.tolist() == [True, False]
    outline, before = new_search(sound).run(), new_search(sound).report()
    assert len(searches) == 2
    assert [each.id for each in outline.sightings] == [each.id for each in before.contacts]
    assert len({each.id for each in (*before.annotations, *before.contacts)}) == 8
    assert before.analysed_s == 80

    write(sound / "a_20240101_110000.wav", 40)
    after = new_search(sound).report()
    assert [each.id for each in after.annotations] == [each.id for each in before.annotations]
    assert after.contacts[1].start_s == pytest.approx(before.contacts[1].start_s + 3600)
    other = lofar.DetectionSettings(band_hz=(10, 50))
    assert not new_search(sound, other).outline().searched.any()


def test_known_lines_leave_the_outline_without_a_new_search(sound, new_search, searches):
    assert len(new_search(sound).run().sightings) == 2
    outline = new_search(sound, SETTINGS, lofar.ContactSettings(ignore_hz=TONES_HZ)).outline()
    assert (outline.searched.tolist(), outline.sightings) == ([True, True], ())
    assert len(searches) == 2


def test_lines_and_contacts_run_on_through_a_cut(tmp_path, new_search, monkeypatch):
    monkeypatch.setattr(pieces, "_SHORTEST_CUT_S", 30)
    write(path := tmp_path / "sound" / "a_20240101_115900.wav", 120)
    search = new_search(path)
    assert search.run().pieces_s.tolist() == [[0, 60], [60, 120]]
    report = search.report()
    (contact,) = report.contacts
    assert [round(line.frequency_hz) for line in report.lines_of(contact)] == [*TONES_HZ]
    for line in report.annotations:
        assert (line.start_s, line.end_s) == pytest.approx((0, 120), abs=4)
        assert line.level_dbfs == pytest.approx(10 * np.log10(0.01**2 / 2), abs=0.5)


def test_marked_noise_may_lie_in_another_piece(sound, new_search):
    write(sound / "a_20240101_130000.wav", 80, loudness=0, seed=1)
    settings = lofar.DetectionSettings(band_hz=(10, 70), noise_stretch_s=(3600, 3680))
    search = new_search(sound, settings)
    assert search.run((0, 10)).searched.tolist() == [True, False, False]
    assert len(search.report().tracks) == 3


def test_a_dead_file_is_passed_over_unless_it_is_all_there_is(sound, new_search):
    soundfile.write(sound / "a_20240101_130000.wav", np.zeros(8000), RATE_HZ)
    search = new_search(sound)
    assert search.run((0, 4000)).searched.tolist() == [True, False, False]
    with pytest.raises(InputError, match="no sound"):
        search.run((3600, 4000))
