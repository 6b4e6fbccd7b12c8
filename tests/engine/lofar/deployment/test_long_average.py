import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from halocline import lofar
from halocline.io import SoundRecording
from halocline.io.recordings import Segment
from halocline.lofar.deployment.long_average import Ruler, long_average
from halocline.lofar.lofargram.coverage import Coverage

RATE_HZ, HOURS = 10, np.delete(np.arange(96), range(40, 60))


@pytest.fixture(scope="module")
def cycled():
    """Five minutes an hour, with twenty hours lost."""
    rng = np.random.default_rng(0)
    gains = rng.uniform(0.01, 0.1, (len(HOURS), 5)).repeat(60 * RATE_HZ, axis=1)
    parts = tuple(
        Segment(start=int(hour) * 3600 * RATE_HZ, samples=rng.normal(0, gain)[:, None])
        for hour, gain in zip(HOURS, gains, strict=True)
    )
    recording = SoundRecording(name="cycled", segments=parts, rate_hz=RATE_HZ)
    return lofar.band_levels(recording), Coverage.of(recording)


@pytest.mark.parametrize(
    ("statistic", "expected"),
    [
        ("mean", lambda db: 10 * np.log10(np.mean(10 ** (db / 10), axis=1))),
        ("median", lambda db: np.median(db, axis=1)),
        ("peak", lambda db: np.max(db, axis=1)),
    ],
)
def test_a_column_is_the_statistic_of_its_minutes(cycled, statistic, expected):
    levels, ruler = cycled[0], Ruler(cycled[1], closed=True)
    average = long_average(levels, ruler, ruler.column_edges_s((0, ruler.length_s), 38), statistic)
    assert average.levels_db == pytest.approx(expected(levels.psd_db.reshape(38, 10, -1)), abs=1e-3)
    band_db = average.gathered_db(levels.broadband_db, levels.sound_s, statistic)
    assert band_db == pytest.approx(expected(levels.broadband_db.reshape(38, 10)))


def test_a_duty_cycle_too_fine_to_see_leaves_no_stripes(cycled):
    levels, ruler = cycled[0], Ruler(cycled[1], closed=False)
    average = long_average(levels, ruler, ruler.column_edges_s((0, ruler.length_s), 250))
    assert np.flatnonzero(np.isfinite(average.levels_db[:, 1])).tolist() == HOURS.tolist()


@given(st.floats(0, 3e5), st.floats(10, 3e5))
def test_columns_are_blank_exactly_where_nothing_was_recorded(cycled, start_s, length_s):
    levels, ruler = cycled[0], Ruler(cycled[1], closed=False)
    edges_s = ruler.column_edges_s((start_s, start_s + length_s), 200)
    drawn = np.isfinite(long_average(levels, ruler, edges_s).levels_db[:, 1])
    overlaps_s = np.minimum(edges_s[1:, None], HOURS * 3600 + 300)
    overlaps_s -= np.maximum(edges_s[:-1, None], HOURS * 3600)
    assert drawn.tolist() == (overlaps_s > 1e-6).any(axis=1).tolist()
