"""The list of messages, which is the tab's answer, and the list of what each camera measured."""

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from halocline.optics import Message, RigFit, Source
from halocline.optics.link.message import DOUBTFUL_BELOW
from halocline_app.optics.model import OpticsModel
from halocline_app.widgets.table import Column, Table
from halocline_app.widgets.text import plain_label
from halocline_app.widgets.theme import appearance

WIDEST_TEXT_PX = 130

Place = tuple[int, int]


def message_table(model: OpticsModel) -> Table:
    columns = [
        Column("Transmitter", lambda message: message.transmitter),
        Column("Frame", lambda message: int(message.edges[0]) + 1),
        Column("Text", lambda message: message.text),
        Column("Confidence", lambda m: m.overall_confidence if m.settled else None, _percent),
        Column("Depth (mm)", lambda m: _Depth.of(m.source), str),
        Column("Check", _check),
        Column("Bits", lambda message: len(message.bits)),
        Column("SNR (dB)", lambda message: message.snr_db, ".0f"),
        Column("Hex", lambda message: message.hex),
    ]
    table = Table(columns, key=lambda m: (m.transmitter, round(m.edges[0])), colour=_colour)
    table.chosen.connect(model.jump_to)
    table.clicked.connect(lambda cell: model.jump_to(table.rows[cell.row()]))
    shown: tuple[Message, ...] = ()

    def render() -> None:
        nonlocal shown
        if shown != model.messages:
            table.show_rows(shown := model.messages)
            table.resizeColumnsToContents()
            table.setColumnWidth(2, min(table.columnWidth(2), WIDEST_TEXT_PX))
            table.setColumnHidden(0, all(message.transmitter == 1 for message in shown))
            table.setColumnHidden(4, all(message.source.depth_mm is None for message in shown))

    model.reception.decoding.listen(render)
    table.setColumnHidden(0, True)
    return table


class _Depth(float):
    """Sorts and filters as a number, and shows its uncertainty too."""

    spread_mm: float | None

    @classmethod
    def of(cls, source: Source) -> "_Depth | None":
        if source.depth_mm is None:
            return None
        depth = cls(source.depth_mm)
        depth.spread_mm = source.depth_uncertainty_mm
        return depth

    def __str__(self) -> str:
        return f"{self:.0f}" + (f" ± {max(self.spread_mm, 1):.0f}" if self.spread_mm else "")


def _percent(chance: float) -> str:
    """Rounded down, so that nothing looks surer than it is."""
    return f"{np.floor(1000 * chance) / 10:.1f} %"


def _check(message: Message) -> str:
    told = ["passed"] * bool(message.checksum_ok) + message.doubts + ["inverted"] * message.inverted
    return ", ".join(told)


def _colour(message: Message) -> str | None:
    theme = appearance().theme
    if not message.settled:
        return theme.muted
    return theme.warning if message.overall_confidence < DOUBTFUL_BELOW else None


def rig_page(model: OpticsModel) -> QWidget:
    """What the rig measured of itself: in a line, and camera by camera."""

    def fit() -> RigFit | None:
        return model.array.value.fit if model.array.value else None

    def measured(title: str, name: str, text: str, *part: int) -> Column:
        return Column(title, lambda at: (f := fit()) and float(getattr(f, name)[*at, *part]), text)

    def number(place: Place) -> int | None:
        return int(model.array.value.numbers[place]) if model.array.value else None

    columns = [
        Column("Camera", number),
        measured("Right (px)", "offsets_px", "z.1f", 0),
        measured("Down (px)", "offsets_px", "z.1f", 1),
        measured("Roll (°)", "rolls_deg", "z.2f"),
        measured("Scale", "scales", ".3f"),
        measured("Start (frames)", "start_frames", ".1f"),
        measured("Gain", "gains", ".2f"),
    ]
    table = Table(columns, key=tuple)

    summary, page = plain_label(role="muted", wrap=True), QWidget()
    layout = QVBoxLayout(page)
    layout.setContentsMargins(0, 4, 0, 0)
    layout.addWidget(summary)
    layout.addWidget(table, 1)

    def render() -> None:
        array = model.array.value
        table.show_rows([] if array is None else list(np.ndindex(array.numbers.shape)))
        table.resizeColumnsToContents()
        summary.setText(f" Measured: {fit()}." if fit() else "")

    model.array.listen(render)
    render()
    return page
