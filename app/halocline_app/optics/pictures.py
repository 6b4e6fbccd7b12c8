"""The cameras' views and the refocused picture, with what was found marked on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtWidgets import QSplitter

from halocline_app.optics.depth_bar import DepthBar
from halocline_app.optics.model import OpticsModel
from halocline_app.shell.value import Value
from halocline_app.widgets.panes.colour_scale import ColourScale, Levels
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import DETECTION, GUIDE, SELECTION, TRUTH

X_AXIS, Y_AXIS = Axis("x", "px"), Axis("y", "px")


class Pictures(QSplitter):
    def __init__(self, model: OpticsModel, show_truth: Value[bool]) -> None:
        super().__init__()
        self._model, self._show_truth = model, show_truth
        look: dict[str, Any] = {"scale": ColourScale(), "square": True, "y_down": True}
        look |= {"unit": "Grey level", "colours": "grey"}
        self.views = ImagePane("Cameras", Axis("Column"), Axis("Row"), **look)
        self.views.bar.hide()  # One bar serves both pictures.
        self.views.describe = self._describe_view
        self.refocused = ImagePane("Refocused", X_AXIS, Y_AXIS, **look)
        self.refocused.clicked.connect(model.click)
        self.depth_bar = DepthBar(model)
        if layout := self.refocused.layout():
            layout.addWidget(self.depth_bar)
        for pane in (self.views, self.refocused):
            self.addWidget(pane)
            pane.follow(model.aligning)
            pane.view.sigTransformChanged.connect(self._measure_zoom)
        self.setSizes([1000, 1060])
        self._marked: object = None
        model.player.shown.listen(self._render_frame)
        model.array.listen(self._render_grid)
        for value in (model.reception.decoding, model.chosen, model.point_px, show_truth):
            value.listen(self._render_marks)

    def _measure_zoom(self) -> None:
        ratio = self.devicePixelRatioF()
        views, picture = (
            max(1, int(pane.view.viewRect().width() / max(pane.view.width(), 1) / ratio))
            for pane in (self.views, self.refocused)
        )
        self._model.reductions = views, picture

    def _render_frame(self) -> None:
        frame = self._model.player.shown.value
        if frame is None:
            self._marked = None
            self.views.clear()
            self.refocused.clear()
            return
        rows, cols, height, width = frame.views.shape[:4]
        if self.views.picture is None or self.views.picture.values is not frame.mosaic:
            show_spanning(self.views, frame.mosaic, (rows * height, cols * width), frame.levels)
        show_spanning(self.refocused, frame.refocused, (height, width), frame.levels)
        if self._marked is None:
            self._render_marks()

    def _render_grid(self) -> None:
        if (array := self._model.array.value) is not None:
            rows, cols, height, width = array.shape[1:]
            self.views.set_axes(_grid_axis("Column", cols, width), _grid_axis("Row", rows, height))
            for part in (self.views, self.depth_bar):
                part.setVisible(rows * cols > 1)
            self.refocused.title.setText("Refocused" if rows * cols > 1 else "Video")
            self.refocused.canvas.setToolTip("Click to focus on a point" * (rows * cols > 1))
            self._render_marks()

    def _render_marks(self) -> None:
        model, array = self._model, self._model.array.value
        if array is None or model.recording is None:
            return
        source, point = model.source, model.point_px.value
        truth = model.recording.truth.get("source") if self._show_truth.value else None
        marked = (array.numbers.tolist(), array.cameras.tolist(), source, point, truth is None)
        if marked == self._marked:
            return
        self._marked = marked
        layers = self.refocused.layers
        layers.remove("source", "truth", "point")
        if source is not None:
            layers.points("source", source.x_px, source.y_px, DETECTION, size=26)
        if truth is not None:
            layers.points("truth", truth[0], truth[1], TRUTH, symbol="s", size=34)
        if point is not None:
            layers.points("point", *point, SELECTION, symbol="+", size=15)

        rows, cols, height, width = array.shape[1:]
        decoding = model.reception.decoding.value
        blocked = decoding.blocked_cameras(source) if decoding and source else []
        labels: dict[str, list[tuple[float, float, str]]] = {"": [], " blocked": [], " off": []}
        for (row, col), number in np.ndenumerate(array.numbers):
            state = " blocked" if number in blocked else "" if array.cameras[row, col] else " off"
            labels[state].append((col * width + 0.5, row * height + 0.5, f"{number}{state}"))
        for state, colour in zip(labels, (TRUTH, SELECTION, DETECTION), strict=True):
            self.views.layers.labels(f"cameras{state}", labels[state], colour, anchor=(0, 0))
        right, bottom = cols * width - 0.5, rows * height - 0.5
        borders = [([col * width - 0.5] * 2, [-0.5, bottom]) for col in range(1, cols)]
        borders += [([-0.5, right], [row * height - 0.5] * 2) for row in range(1, rows)]
        self.views.layers.lines("borders", borders, GUIDE, width=1)

    def _describe_view(self, x: float, y: float) -> str:
        frame = self._model.player.shown.value
        if frame is None:
            return ""
        rows, cols, height, width = frame.views.shape[:4]
        (row, y_px), (col, x_px) = divmod(round(y), height), divmod(round(x), width)
        if not (0 <= row < rows and 0 <= col < cols):
            return ""
        level = ", ".join(f"{value:g}" for value in np.ravel(frame.views[row, col, y_px, x_px]))
        return f"Camera {frame.request.array.numbers[row, col]}   {x_px} px   {y_px} px   {level}"


def show_spanning(
    pane: ImagePane, image: NDArray[Any], size_px: tuple[int, ...], levels: Levels
) -> None:
    """Stretch an image of any resolution over (height, width) pixels."""
    y, x = (
        (np.arange(cells) + 0.5) * size / cells - 0.5
        for cells, size in zip(image.shape, size_px, strict=False)
    )
    pane.show_image(image, x, y, levels=levels)


def _grid_axis(label: str, count: int, size_px: int) -> Axis:
    middles = [(place + 0.5) * size_px for place in range(count)]
    return Axis(
        label,
        text=lambda value, _: str(int(value // size_px) + 1),
        ticks=lambda *_: [(size_px, middles)],
    )
