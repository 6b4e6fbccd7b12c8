"""Zooming into a map charts the visible part again, as finely as the screen can show it."""

from PySide6.QtCore import QTimer

from halocline.oawrs.maps.charting import MapChart
from halocline_app.oawrs.pictures.making import MethodPicture, close_up
from halocline_app.shell.jobs import Job, Reporter
from halocline_app.widgets.panes.image_pane import ImagePane

_SETTLED_MS = 120
_WORTH_REDRAWING = 1.5  # screen pixels across one of the map's


class CloseUps:
    """A pixel size that the user chose is left alone. `leader` is any one of the linked panes."""

    def __init__(self, leader: ImagePane, job: Job) -> None:
        self._leader, self._job = leader, job
        self._pictures: dict[ImagePane, MethodPicture] = {}
        self._timer = QTimer(leader, singleShot=True, interval=_SETTLED_MS)
        self._timer.timeout.connect(self._redraw)
        leader.view_changed.connect(self._timer.start)

    def replace(self, pane: ImagePane, picture: MethodPicture | None) -> None:
        """The pane now shows this picture's map, or no map."""
        self._job.reset()
        pane.show_detail(None)
        self._pictures.pop(pane, None)
        if picture is not None and picture.complete and picture.recipe.map.pixel_m is None:
            self._pictures[pane] = picture
        self._timer.start()

    def _redraw(self) -> None:
        bounds, view = self._leader.view_range(), self._leader.view
        width_px = max(view.width() * self._leader.devicePixelRatioF(), 1)
        pixel_m = (bounds[0][1] - bounds[0][0]) / width_px
        coarse = {}
        for pane, picture in self._pictures.items():
            if picture.map and picture.map.pixel_m > _WORTH_REDRAWING * pixel_m > 1e-8:
                coarse[pane] = picture
            else:
                pane.show_detail(None)

        def work(reporter: Reporter) -> dict[ImagePane, MapChart]:
            return {pane: close_up(one, bounds, pixel_m, reporter) for pane, one in coarse.items()}

        if coarse:
            self._job.submit(work, _show)
        else:
            self._job.reset()


def _show(charts: dict[ImagePane, MapChart]) -> None:
    for pane, chart in charts.items():
        (level_db,) = chart.images.values()
        pane.show_detail(level_db, chart.east_m, chart.north_m)
