import math
from dataclasses import dataclass

import numpy as np
import pytest

from halocline.settings import Settings, files_named, setting, specs


@dataclass(frozen=True, kw_only=True)
class Example(Settings):
    rate_hz: float = setting(help="", low=1, high=1e6)
    looks: float = setting(1.0, help="", low=1, high=math.inf)
    band_hz: tuple[float, float] | None = setting(None, help="", low=0)
    channels: tuple[int, ...] = setting((), help="", low=0)
    taper: str = setting("rect", help="", choices=("rect", "hann"))
    beer_per_mm: float = setting(0.0, help="")
    curve: str | None = setting(None, help="", file="Tables (*.csv)")


def test_label_unit_and_option_follow_from_the_name():
    named = {spec.name: (spec.label, spec.unit, spec.option) for spec in specs(Example)}
    assert named["rate_hz"] == ("Rate", "Hz", "--rate-hz")
    assert named["beer_per_mm"] == ("Beer", "/mm", "--beer-per-mm")


def test_values_from_files_become_plain_python_that_cannot_overflow():
    made = Example(rate_hz=np.uint16(40_000), band_hz=np.array([1, 2]), channels=[np.int8(3), 4.0])
    assert made.rate_hz * 2 == 80_000
    assert (made.band_hz, made.channels) == ((1.0, 2.0), (3, 4))
    assert Example.from_values(made.values() | {"unrelated": 1}) == made


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rate_hz": 0.5}, "at least 1 Hz"),
        ({"rate_hz": math.nan}, "a number"),
        ({"beer_per_mm": math.inf}, "a number"),
        ({"rate_hz": "8000"}, "a number"),
        ({"rate_hz": None}, "a number"),
        ({"band_hz": (1,)}, "2 values"),
        ({"channels": (1.5,)}, "whole number"),
        ({"taper": "box"}, "one of rect, hann"),
    ],
)
def test_a_bad_value_is_refused_in_words(change, words):
    with pytest.raises(ValueError, match=words):
        Example(rate_hz=10).updated(change)


def test_infinity_is_allowed_only_where_the_range_says_so():
    assert Example(rate_hz=10, looks=math.inf).looks == math.inf


def test_a_missing_value_names_its_option():
    with pytest.raises(ValueError, match="--rate-hz"):
        Example.from_values({})


def test_only_set_file_fields_count_as_files():
    assert files_named(Example(rate_hz=1)) == []
    assert [path.name for path in files_named(Example(rate_hz=1, curve="a.csv"))] == ["a.csv"]
