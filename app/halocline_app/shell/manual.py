"""The manual, read offline from the pages that ship with the program."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QColor, QDesktopServices, QImage, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QTextBrowser, QWidget

from halocline_app.widgets.theme import appearance
from halocline_resources import manual_folder

_FIRST_PAGES = {"oawrs": "oawrs.md", "lofar": "lofargram.md", "optics": "optics.md"}
_PICTURE_WIDTH_PX = 760


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        image = QImage(manual_folder() / QUrl(name).path())
        ratio = self.devicePixelRatioF()
        smoothly = Qt.TransformationMode.SmoothTransformation
        image = image.scaledToWidth(round(_PICTURE_WIDTH_PX * ratio), smoothly)
        image.setDevicePixelRatio(ratio)
        return image


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Halocline manual")
        self.resize(1080, 700)
        first = list(_FIRST_PAGES.values())
        others = sorted(
            path.name for path in manual_folder().glob("*.md") if path.name not in first
        )
        self._pages = [manual_folder() / name for name in first + others]
        self.contents = QListWidget()
        self.contents.setFixedWidth(230)
        self.contents.setWordWrap(True)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.addItems(
            [_text(page).partition("\n")[0].lstrip("# ") for page in self._pages]
        )
        self.contents.currentRowChanged.connect(self._render)
        self.page = _Page(openLinks=False)
        self.page.document().setDocumentMargin(18)
        self.page.anchorClicked.connect(self._follow)
        layout = QHBoxLayout(self)
        layout.addWidget(self.contents)
        layout.addWidget(self.page, 1)

    def show_page(self, tab: str) -> None:
        self.contents.setCurrentRow(list(_FIRST_PAGES).index(tab))
        self.show()
        self.raise_()

    def _render(self, row: int) -> None:
        self.page.setMarkdown(_text(self._pages[row]))
        cursor = QTextCursor(self.page.document())
        while cursor.movePosition(QTextCursor.MoveOperation.NextBlock):
            if (heading := cursor.blockFormat()).headingLevel():
                heading.setTopMargin(18)
                heading.setBottomMargin(6)
                cursor.setBlockFormat(heading)
        for table in self.page.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                look = table.format()
                look.setBorderBrush(QColor(appearance().theme.border))
                look.setCellPadding(4)
                look.setBottomMargin(10)
                table.setFormat(look)

    def _follow(self, url: QUrl) -> None:
        if (page := manual_folder() / url.path()) in self._pages:
            self.contents.setCurrentRow(self._pages.index(page))
        elif url.scheme() == "https":
            QDesktopServices.openUrl(url)


def _text(page: Path) -> str:
    return page.read_text(encoding="utf-8")
