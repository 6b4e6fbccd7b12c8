"""The table of shoals."""

from collections.abc import Callable

from halocline.oawrs import Shoal
from halocline_app.oawrs.survey.surveyor import Surveyor
from halocline_app.widgets.table import Column, Table

_TIP = (
    "The interval holds the true number 95 times in 100, if the doubts under Survey are right.\n"
    "A shoal whose side is not known is listed on both, each with half of its fish."
)
_FISH_COLUMNS = (3, 4, 5)


def count_text(fish: float) -> str:
    fish = float(f"{fish:.2g}")
    for size, letter in ((1e9, " G"), (1e6, " M"), (1e3, " k")):
        if fish >= size:
            return f"{fish / size:.3g}{letter}"
    return f"{fish:.0f}"


def interval_text(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"{count_text(low)} to {count_text(high)}"


def area_text(area_m2: float) -> str:
    return f"{area_m2 / 1e6:.3g} km²" if area_m2 >= 1e4 else f"{area_m2:.4g} m²"


class ShoalList(Table):
    def __init__(self, surveyor: Surveyor, show: Callable[[Shoal], object]) -> None:
        super().__init__(
            [
                Column("No.", lambda s: s.id, "d"),
                Column("Area", lambda s: s.area_m2, area_text),
                Column("Contrast", lambda s: s.contrast_db, lambda db: f"{db:.0f} dB"),
                Column("Fish/m²", lambda s: s.fish_per_m2, ".2g"),
                Column("Fish", lambda s: s.fish, count_text),
                Column("95 %", lambda s: interval_text(s.fish_low, s.fish_high)),
                Column("Side", lambda s: "known" if s.side_known else "either"),
            ],
            key=lambda shoal: shoal.id,
        )
        self._surveyor = surveyor
        self.horizontalHeader().setToolTip(_TIP)
        self.chosen.connect(show)
        surveyor.found.listen(self._render)

    def _render(self) -> None:
        shoals = self._surveyor.found.value.shoals if self._surveyor.found.value else ()
        for column in _FISH_COLUMNS:
            self.setColumnHidden(column, all(shoal.fish is None for shoal in shoals))
        self.show_rows(shoals)
        self.resizeColumnsToContents()
