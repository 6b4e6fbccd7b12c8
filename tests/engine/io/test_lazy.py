import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

from halocline.io.lazy import EndToEnd, Picked, Rearranged, Stacked

CUBE = np.arange(4 * 5 * 6).reshape(4, 5, 6)
PICKS = np.array([3, 0, 3, 1])


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (Rearranged(CUBE, (2, None, 0), {1: 3}), CUBE[:, 3].T[:, None]),
        (Rearranged(CUBE, (1, 2, 0)), CUBE.transpose(1, 2, 0)),
        (Picked(CUBE, 1, PICKS), CUBE[:, PICKS]),
        (Stacked(list(CUBE)), CUBE),
        (EndToEnd(CUBE), CUBE.reshape(20, 6)),
    ],
)
def test_a_view_indexes_as_numpy_does(view, expected):
    @settings(max_examples=100, derandomize=True, deadline=None)
    @given(basic_indices(expected.shape))
    def check(index):
        np.testing.assert_array_equal(view[index], expected[index], strict=True)

    check()


def test_an_index_past_the_end_is_an_index_error():
    with pytest.raises(IndexError):
        Stacked(list(CUBE))[4]
