"""The cameras' views and the refocused picture, with what was found marked on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtWidgets import QSplitter

from halocline.optics import Message
from halocline_app.optics.depth_bar import DepthBar
from halocline_app.optics.model import OpticsModel
from halocline_app.optics.player import drawable
from halocline_app.shell.value import Value
from halocline_app.widgets.panes.colour_scale import ColourScale, Levels
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import DETECTION, GUIDE, SELECTION, TRUTH

X_AXIS, Y_AXIS = Axis("x", "px"), Axis("y", "px")
MOST_MARKED = 500  # messages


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
        self.depth_pane: ImagePane | None = None  # built when it is first wanted
        for pane in (self.views, self.refocused):
            self.addWidget(pane)
            pane.follow(model.aligning)
            pane.view.sigTransformChanged.connect(self._measure_zoom)
        self.setSizes([1000, 1060])
        self._marked: object = None
        self._ringed: object = None
        model.player.shown.listen(self._render_frame)
        model.array.listen(self._render_grid)
        model.depth.listen(self._render_depth)
        model.index.listen(self._render_sources)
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
            self._marked = self._ringed = None
            self.views.clear()
            self.refocused.clear()
            return
        rows, cols, height, width = frame.views.shape[:4]
        if self.views.picture is None or self.views.picture.values is not frame.mosaic:
            show_spanning(self.views, frame.mosaic, (rows * height, cols * width), frame.levels)
        picture, depth = frame.refocused, self._model.depth.value
        if depth is not None:
            picture = drawable(depth.all_in_focus, frame.levels)
        show_spanning(self.refocused, picture, (height, width), frame.levels)
        if self._marked is None:
            self._render_marks()

    def _render_depth(self) -> None:
        """The map takes the cameras' place, and the picture beside it is then sharp all over."""
        found = self._model.depth.value
        if found is not None:
            if self.depth_pane is None:
                self.depth_pane = ImagePane(
                    "Depth", X_AXIS, Y_AXIS, unit="", square=True, y_down=True
                )
                self.depth_pane.follow(self._model.mapping)
                self.insertWidget(0, self.depth_pane)
                self.setSizes([1000, 1000, 1060])
            values = found.disparity_px if found.depth_mm is None else found.depth_mm
            values = np.where(found.sure & np.isfinite(values), values, np.nan)
            self.depth_pane.set_unit("Disparity (px)" if found.depth_mm is None else "Depth (mm)")
            self.depth_pane.show_image(values)
        if self.depth_pane is not None:
            self.depth_pane.setVisible(found is not None)
        self._render_grid()
        self._render_frame()

    def _render_sources(self) -> None:
        """Ring each light where it is in this frame, beside the track of its nearest message."""
        index, nearest = self._model.index.value, dict[int, Message]()
        messages = self._model.messages[-MOST_MARKED:]
        for message in sorted(
            messages, key=lambda m: -max(m.edges[0] - index, index - m.edges[-1])
        ):
            nearest[message.transmitter] = message
        places = [(*message.source.place_at(index), f"{n}") for n, message in nearest.items()]
        ringed = [(round(x, 1), round(y, 1), name) for x, y, name in places], self._marked
        if ringed == self._ringed:
            return
        self._ringed, layers = ringed, self.refocused.layers
        xs, ys = ([place[axis] for place in places] for axis in (0, 1))
        layers.points("sources", xs, ys, DETECTION, size=26)
        layers.labels("names", places * (len(places) > 1), DETECTION, anchor=(-0.8, 1.4))
        tracks = (message.source.track for message in nearest.values())
        moving = [
            t[:, 1:].T for t in tracks if t is not None and np.ptp(t[:, 1:], axis=0).max() > 4
        ]
        layers.lines("tracks", [(x, y) for x, y in moving], GUIDE, width=1, dashed=True)

    def _render_grid(self) -> None:
        if (array := self._model.array.value) is not None:
            rows, cols, height, width = array.shape[1:]
            self.views.set_axes(_grid_axis("Column", cols, width), _grid_axis("Row", rows, height))
            mapped, title = (
                self._model.depth.value is not None,
                "Refocused" if rows * cols > 1 else "Video",
            )
            for part in (self.views, self.depth_bar):
                part.setVisible(rows * cols > 1 and not mapped)
            self.refocused.title.setText("All in focus" if mapped else title)
            corrected = bool(array.fit and array.fit.moves_views)
            self.views.title.setText("Cameras" + ", corrected (see the Rig page)" * corrected)
            self.refocused.canvas.setToolTip("Click to focus on a point" * (rows * cols > 1))
            self._render_marks()

    def _render_marks(self) -> None:
        model, array = self._model, self._model.array.value
        if array is None or model.recording is None:
            return
        source, point = model.source, model.point_px.value
        truth = model.recording.truth.get("source") if self._show_truth.value else None
        grid = array.numbers.tolist(), array.cameras.tolist(), array.shape[3:]
        unchanged, self._marked = self._marked, (grid, source, point, truth is None)
        self._render_sources()
        if unchanged == self._marked:
            return
        layers = self.refocused.layers
        layers.remove("truth", "point")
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
