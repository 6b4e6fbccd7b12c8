"""A contact on one page of a PDF: its figures, its picture, its evidence and its lines."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from html import escape
from pathlib import Path

import numpy as np
from PySide6.QtCore import QMarginsF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QImage,
    QPageSize,
    QPainter,
    QPdfWriter,
    QPen,
    QTextDocument,
)

from halocline import __version__, lofar
from halocline.array_types import Float64s
from halocline.io.writing.output import atomic_path
from halocline.lofar.contacts.figures import closing_speeds
from halocline.lofar.contacts.loudness import summed_levels_db
from halocline.lofar.lofargram.grid import Span
from halocline.progress import Progress
from halocline_app.lofar.display.time_axis import clock_text, round_spacing_s

_DOTS_PER_INCH, _MARGIN_MM = 96, 14
_PICTURE_CELLS, _MOST_LINES = 2**19, 24
_INK, _MARK, _FIT = "#1c2530", "#d6336c", "#0072b2"
_Flag = Qt.AlignmentFlag


@dataclass(frozen=True)
class _Plot:
    """A framed area of the page, with time across it."""

    painter: QPainter
    area: QRectF
    span_s: Span
    limits: Span
    began: datetime | None  # the recording's start, if it has a clock

    def points(self, times_s: Float64s, values: Float64s) -> list[QPointF]:
        across = np.interp(times_s, self.span_s, (self.area.left(), self.area.right()))
        down = np.interp(values, self.limits, (self.area.bottom(), self.area.top()))
        return list(map(QPointF, across.tolist(), down.tolist()))

    def curve(
        self,
        times_s: Float64s,
        values: Float64s,
        colour: str,
        width: float = 1,
        dashes: Sequence[float] = (),
    ) -> None:
        pen = QPen(QColor(colour), width)
        pen.setDashPattern(dashes)
        self.painter.setPen(pen)
        for run in np.ma.clump_unmasked(np.ma.masked_invalid(values)) if len(values) else ():
            self.painter.drawPolyline(self.points(times_s[run], values[run]))

    def frame(self, title: str) -> None:
        painter, area = self.painter, self.area
        painter.setPen(QPen(QColor(_INK), 0.6))
        painter.drawRect(area)
        painter.drawText(area.topLeft() - QPointF(0, 5), title)
        spacing_s = round_spacing_s(np.ptp(self.span_s) * 70 / area.width())
        origin_s = self.began.timestamp() if self.began else 0
        times_s = _multiples(spacing_s, np.add(self.span_s, origin_s)) - origin_s
        values = _ticks(self.limits, area.height() / 18)
        along = self.points(times_s, np.full_like(times_s, self.limits[0]))
        beside = self.points(np.full_like(values, self.span_s[0]), values)
        for time_s, point in zip(times_s, along, strict=True):
            painter.drawLine(point, point + QPointF(0, 3))
            text = clock_text(origin_s, time_s, spacing_s) if self.began else f"{time_s:.10g} s"
            painter.drawText(QRectF(point.x() - 40, point.y() + 3, 80, 14), _Flag.AlignCenter, text)
        for value, point in zip(values, beside, strict=True):
            painter.drawLine(point, point - QPointF(3, 0))
            box = QRectF(point.x() - 55, point.y() - 7, 50, 14)
            painter.drawText(box, _Flag.AlignRight | _Flag.AlignVCenter, f"{value + 0:g}")


def write_pages(
    path: Path,
    report: lofar.Report,
    contacts: Sequence[lofar.Contact],
    picture: lofar.LofargramSettings,
    progress: Progress,
) -> None:
    """It touches no widget, so it may run on a worker."""
    with atomic_path(path) as scratch:
        writer = QPdfWriter(str(scratch))
        writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
        writer.setPageMargins(QMarginsF(*[_MARGIN_MM] * 4))
        writer.setResolution(_DOTS_PER_INCH)
        writer.setCreator(f"Halocline {__version__}")
        painter = QPainter()
        if not painter.begin(writer):
            raise PermissionError(f"{path} cannot be written.")
        try:
            for number, contact in enumerate(contacts):
                progress(number / len(contacts))
                if number:
                    writer.newPage()
                _page(painter, writer.width(), report, contact, picture)
        finally:
            painter.end()


def _page(
    painter: QPainter,
    width: float,
    report: lofar.Report,
    contact: lofar.Contact,
    picture: lofar.LofargramSettings,
) -> None:
    font = painter.font()
    font.setPixelSize(10)
    painter.setFont(font)
    lines = [line for line in report.lines_of(contact) if line.stands] or report.lines_of(contact)
    span_s, began = (contact.start_s, contact.end_s), report.recording.start_time
    top = _write(painter, 0, width, _heading(report, contact)) + 24
    _lofargram(painter, QRectF(34, top, width - 50, 330), report, contact, lines, picture)

    top, half = top + 372, width / 2
    levels_db = summed_levels_db(lines, contact.times_s, [report.offsets_db[m.id] for m in lines])
    level = _Plot(painter, QRectF(34, top, half - 50, 100), span_s, _limits(levels_db), began)
    level.curve(contact.times_s, levels_db, _INK)
    level.frame(f"Level of its lines ({report.calibration.level_unit})")
    heard, fit = closing_speeds(contact, lines, report.contact_settings.sound_speed_mps)
    doppler = _Plot(
        painter, QRectF(half + 34, top, half - 50, 100), span_s, _limits(heard[1]), began
    )
    doppler.curve(*heard, _INK)
    if fit is not None:
        doppler.curve(*fit, _FIT, 1.5)
    doppler.frame("Closing speed by Doppler (m/s)" + ", and the fitted passage" * (fit is not None))
    _write(painter, top + 126, width, _lines_table(report, lines) + _settings(report))


def _lofargram(
    painter: QPainter,
    area: QRectF,
    report: lofar.Report,
    contact: lofar.Contact,
    lines: Sequence[lofar.Annotation],
    settings: lofar.LofargramSettings,
) -> None:
    low_hz, high_hz = min(line.low_hz for line in lines), max(line.high_hz for line in lines)
    margin_hz = max(0.06 * (high_hz - low_hz), 0.02 * high_hz)
    band_hz = max(low_hz - margin_hz, 0), min(high_hz + margin_hz, report.recording.rate_hz / 2)
    settings = replace(settings, band_hz=band_hz, channel=contact.channel)
    made = lofar.Lofargram(report.recording, settings, report.calibration)
    drawn = lofar.draw(made, span_s=(contact.start_s, contact.end_s), most_cells=_PICTURE_CELLS)
    levels_db = drawn.levels_db.T[::-1]
    low_db, high_db = np.nanpercentile(levels_db, (40, 99.7))
    darkness = np.nan_to_num((levels_db - low_db) / max(high_db - low_db, 10)).clip(0, 1)
    grey = np.ascontiguousarray(255 - 255 * darkness, np.uint8)
    rows, columns = grey.shape
    painter.drawImage(
        area, QImage(grey.data, columns, rows, columns, QImage.Format.Format_Grayscale8)
    )
    plot = _Plot(painter, area, drawn.span_s, drawn.band_hz, report.recording.start_time)
    rail_hz = 3 * (drawn.band_hz[1] - drawn.band_hz[0]) / area.height()
    for line in lines:
        every = slice(None, None, 1 + len(line.times_s) // 300)
        for side in (-1, 1):
            plot.curve(
                line.times_s[every],
                line.frequencies_hz[every] + side * rail_hz,
                _MARK,
                0.7,
                (8, 32),
            )
    plot.frame("Frequency (Hz), with each of the contact's lines between pairs of ticks")


def _moment(report: lofar.Report, time_s: float, *, dated: bool = False) -> str:
    if (began := report.recording.start_time) is None:
        return f"{time_s:.0f} s"
    moment = began + timedelta(seconds=time_s + 0.5)
    return moment.strftime("%Y-%m-%d %H:%M:%S UTC" if dated else "%H:%M:%S")


def _heading(report: lofar.Report, contact: lofar.Contact) -> str:
    def told(name: str, unit: str) -> str:
        return f"{text} {unit}" if (text := contact.figure(name)) else "not told by the data"

    knots = f" ({contact.speed_mps * 3600 / 1852:.1f} knots)" if contact.speed_mps else ""
    blades = f", {contact.blades} blades" if contact.blades else ""
    unexplained = contact.fundamental_hz is not None and contact.shaft_hz is None
    spacing = f"; harmonics of {told('fundamental_hz', 'Hz')}" * unexplained
    closest = told("closest_s", "s")
    if report.recording.start_time and contact.closest_s is not None:
        closest = _moment(report, contact.closest_s, dated=True) + closest[closest.find(" ") :]
    heard = _moment(report, contact.start_s, dated=True), _moment(report, contact.end_s)
    pairs = [
        ("Recording", f"{report.recording.name}, channel {contact.channel}"),
        ("Closest at", closest),
        ("Heard", " to ".join(heard)),
        ("Slant range", told("closest_m", "m")),
        ("Shaft rate", told("shaft_hz", "Hz") + spacing),
        ("Speed", told("speed_mps", "m/s") + knots),
        ("Blade rate", told("blade_hz", "Hz") + blades),
        ("Decision", contact.decision or "undecided"),
    ]
    cells = [f"<td><b>{name}</b></td><td>{escape(text)}</td>" for name, text in pairs]
    rows = "".join(f"<tr>{a}{b}</tr>" for a, b in zip(cells[::2], cells[1::2], strict=True))
    name = contact.label or f"Contact {report.contacts.index(contact) + 1}"
    return f"<h1>{escape(name[:120])}</h1><table width=100% cellpadding=2>{rows}</table>"


def _lines_table(report: lofar.Report, lines: Sequence[lofar.Annotation]) -> str:
    strongest = set(sorted(lines, key=lambda line: -(line.snr_db or 0))[:_MOST_LINES])
    titles = ("Frequency (Hz)", "Harmonic", "SNR (dB)", f"Level ({report.calibration.level_unit})")
    rows: list[tuple[str, ...]] = [(*titles, "Start", "End", "Decision", "Name")]
    for line in (line for line in lines if line in strongest):
        level_db = line.level_dbfs and line.level_dbfs + report.offsets_db[line.id]
        numbers = line.frequency_hz, line.harmonic, line.snr_db, level_db
        texts = ("" if n is None else f"{n:.{d}f}" for n, d in zip(numbers, "2011", strict=True))
        times = (_moment(report, time_s) for time_s in (line.start_s, line.end_s))
        rows.append((*texts, *times, line.decision, line.label[:30]))
    cells = ["".join(f"<td align=right>{escape(cell)}</td>" for cell in row) for row in rows]
    body = "".join(f"<tr>{row}</tr>" for row in cells[1:])
    left_out = len(lines) - len(strongest)
    more = f"<p>{left_out} weaker lines are not listed.</p>" if left_out else ""
    return (
        f"<table width=100% cellspacing=0><tr bgcolor=#e0e5eb>{cells[0]}</tr>{body}</table>{more}"
    )


def _settings(report: lofar.Report) -> str:
    values = report.header()["settings"]
    told = (
        f"{name} {json.dumps(value, ensure_ascii=False)}"
        for name, value in values.items()
        if value is not None
    )
    return (
        f"<p style='font-size: 8px'>Each ± is one standard deviation. Halocline {__version__}, "
        f"with {escape(', '.join(told))}. Other settings were automatic.</p>"
    )


def _write(painter: QPainter, top: float, width: float, html: str) -> float:
    """Returns where the text ends."""
    text = QTextDocument()
    text.setDefaultFont(painter.font())
    text.setHtml(f"<body style='color: {_INK}'>{html}</body>")
    text.setPageSize(QSizeF(width, -1))
    painter.translate(0, top)
    text.drawContents(painter)
    painter.translate(0, -top)
    return top + text.size().height()


def _limits(values: Float64s) -> Span:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    margin = max(0.08 * (high - low), 0.5)
    return low - margin, high + margin


def _ticks(limits: Span, most: float) -> Float64s:
    least = (limits[1] - limits[0]) / most
    step = next(s for k in (1, 2, 5, 10) if (s := k * 10 ** np.floor(np.log10(least))) >= least)
    return _multiples(step, np.array(limits))


def _multiples(step: float, limits: Float64s) -> Float64s:
    return step * np.arange(np.ceil(limits[0] / step), np.floor(limits[1] / step) + 1)
