import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPointF, Qt

from halocline_app.shell.jobs import Job
from halocline_app.widgets.panes.colour_scale import ColourScale
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.resampling import Sheet
from halocline_app.widgets.panes.view_box import Axis


@pytest.fixture
def new_pane(qtbot, styled):
    def make(**options):
        pane = ImagePane(
            "", Axis("Bearing", "°"), Axis("Range", "m"), unit="dB", colours="grey", **options
        )
        qtbot.addWidget(pane)
        pane.resize(500, 400)
        pane.show()
        return pane

    return make


def screen_point(pane, x, y):
    return pane.canvas.mapFromScene(pane.view.mapViewToScene(QPointF(*pane.layers.oriented(x, y))))


@given(st.integers(2, 3000), st.integers(1, 200), st.floats(0, 1), st.booleans())
def test_a_one_cell_line_survives_any_zoom_on_an_uneven_axis(cells, pixels, place, mirrored):
    values = np.zeros((1, cells))
    values[0, round(place * (cells - 1))] = 1
    picture = Sheet.of(values, np.arcsin(np.linspace(-1, 1, cells)))
    edges = np.linspace(*picture.x_edges[[0, -1]], pixels + 1)
    shown, _, columns = picture.under_pixels(edges[:: 1 - 2 * mirrored], picture.y_edges, peak=True)
    assert len(columns) == pixels
    assert shown.max() == 1


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("y_down", [False, True])
def test_a_target_is_drawn_where_the_axes_say(new_pane, transposed, y_down):
    pane, values = new_pane(), np.zeros((2000, 1500), np.float32)
    values[1500, 300] = 1
    x, y = np.linspace(-90, 90, 1500), np.linspace(0, 4000, 2000)
    pane.set_geometry(transposed=transposed, y_down=y_down)
    pane.show_image(values, x, y, levels=(0, 1))
    pane.canvas.grab()  # lays the axes out
    image, at = pane.canvas.grab().toImage(), screen_point(pane, x[300], y[1500])
    near = [
        image.pixelColor(at.x() + i, at.y() + j).red() for i in range(-2, 3) for j in range(-2, 3)
    ]
    assert sorted(near)[-2:] == [0, 255]


def test_linked_panes_share_zoom_cursor_and_levels(new_pane):
    scale = ColourScale(percentiles=(0, 100))
    left, right = new_pane(scale=scale), new_pane(scale=scale)
    left.link(right)
    left.show_image(np.full((10, 10), -3.0))
    right.show_image(np.arange(100.0).reshape(10, 10))
    assert scale.levels.value == (-3, 99)
    left.set_view((2, 5), (1, 4))
    assert right.view_range() == ((2, 5), (1, 4))
    left.canvas.scene().sigMouseMoved.emit(left.view.mapViewToScene(QPointF(3, 2)))
    assert right.readout.text() == "3.000°   2.000 m   23 dB"


def test_a_new_image_keeps_the_users_zoom_until_a_double_click(new_pane, qtbot):
    pane = new_pane()
    pane.show_image(np.zeros((10, 10)))
    pane.set_view((2, 5), (1, 4))
    pane.show_image(np.zeros((20, 20)))
    assert pane.view_range() == ((2, 5), (1, 4))
    qtbot.mouseDClick(
        pane.canvas.viewport(), Qt.MouseButton.LeftButton, pos=screen_point(pane, 3, 2)
    )
    qtbot.mouseRelease(
        pane.canvas.viewport(), Qt.MouseButton.LeftButton, pos=screen_point(pane, 3, 2)
    )
    assert pane.view_range() == ((-0.5, 19.5), (-0.5, 19.5))


def test_automatic_levels_ignore_gaps_and_a_spike():
    values = np.random.default_rng(0).uniform(0, 1, (500, 500))
    values[:100], values[300, 300], values[301] = np.nan, 1e9, -np.inf
    assert ColourScale().robust_levels(values) == pytest.approx((0.05, 1), abs=0.01)


def test_a_pane_looks_stale_after_its_job_is_cancelled(new_pane):
    pane, job = new_pane(), Job("Working", lambda call: None)
    pane.follow(job)
    job.submit(lambda _: None, print)
    job.cancel()
    assert pane.view.childGroup.opacity() < 1
    job.reset()
    assert pane.view.childGroup.opacity() == 1
