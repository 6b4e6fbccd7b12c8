"""The dark and light themes, the colour map, and icons drawn in the theme's colours."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtCore import QByteArray, QObject, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from halocline_resources import ROOT

COLOUR_MAPS = ("viridis", "inferno", "magma", "cividis", "grey", "inverted grey")

# Overlay colours that stand out on every colour map.
DETECTION = "#ff5c8a"
TRUTH = "#ffffff"
SELECTION = "#ffb62e"
GUIDE = "#b0c8d4e0"  # half-transparent, for rings and grids


@dataclass(frozen=True, kw_only=True)
class Theme:
    window: str
    canvas: str  # behind pictures and tables
    field: str
    raised: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    warning: str
    error: str
    series: tuple[str, ...]  # for curves; distinct to colour-blind eyes too


THEMES = {
    "dark": Theme(
        window="#1b2129",
        canvas="#11161c",
        field="#11161c",
        raised="#28313c",
        border="#36414f",
        text="#dde4ec",
        muted="#93a1b1",
        accent="#3cb8d4",
        on_accent="#06222a",
        warning="#f0b441",
        error="#ff7b72",
        series=("#56b4e9", "#f0a830", "#3ccf9e", "#e590c0", "#f0e442", "#f2753d", "#aab4c0"),
    ),
    "light": Theme(
        window="#eff2f5",
        canvas="#ffffff",
        field="#ffffff",
        raised="#e0e5eb",
        border="#c0c9d3",
        text="#1c2530",
        muted="#566474",
        accent="#0b7792",
        on_accent="#ffffff",
        warning="#96600a",
        error="#bf2a21",
        series=("#0072b2", "#d98b00", "#008f68", "#b8578f", "#857a00", "#cf4f00", "#55606c"),
    ),
}


class Appearance(QObject):
    """The application's one look. A widget follows it by connecting a method to `changed`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.theme_name = "dark"
        self.colour_map = COLOUR_MAPS[0]

    @property
    def theme(self) -> Theme:
        return THEMES[self.theme_name]

    def set_theme(self, name: str) -> None:
        self.theme_name = name
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        sheet = Template((ROOT / "theme.qss").read_text(encoding="utf-8"))
        icons = (ROOT / "icons").as_posix()
        application.setStyleSheet("")  # replacing a sheet restyles a widget once for each ancestor
        application.setPalette(_palette(self.theme))
        application.setStyleSheet(sheet.substitute(asdict(self.theme), icons=icons, name=name))
        self.changed.emit()

    def set_colour_map(self, name: str) -> None:
        self.colour_map = name
        self.changed.emit()


@cache
def appearance() -> Appearance:
    return Appearance()


def series_colour(index: int) -> str:
    series = appearance().theme.series
    return series[index % len(series)]


def icon(name: str) -> QIcon:
    """One of the shipped icons, in the theme's text colour."""
    return _drawn_icon(name, appearance().theme.text)


@cache
def _drawn_icon(name: str, colour: str) -> QIcon:
    source = (ROOT / "icons" / f"{name}.svg").read_bytes()
    coloured = source.replace(b"currentColor", colour.encode())
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(coloured)).render(painter)
    return QIcon(pixmap)


def _palette(theme: Theme) -> QPalette:
    role, palette = QPalette.ColorRole, QPalette(QColor(theme.raised), QColor(theme.window))
    lettering = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    colours = dict.fromkeys(lettering, theme.text) | {
        role.Base: theme.field,
        role.AlternateBase: theme.window,
        role.ToolTipBase: theme.raised,
        role.PlaceholderText: theme.muted,
        role.Highlight: theme.accent,
        role.Accent: theme.accent,
        role.Link: theme.accent,
        role.HighlightedText: theme.on_accent,
    }
    for part, colour in colours.items():
        palette.setColor(part, QColor(colour))
    faded = QColor(theme.muted)
    faded.setAlpha(140)
    for part in lettering:
        palette.setColor(QPalette.ColorGroup.Disabled, part, faded)
    return palette
