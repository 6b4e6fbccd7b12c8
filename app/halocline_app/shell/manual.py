"""The manual, read offline from the pages that ship with the program."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QImage,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextTable,
)
from PySide6.QtWidgets import (
    QDialog,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QTextBrowser,
    QWidget,
)

from halocline_app.widgets.theme import appearance
from halocline_resources import manual_folder

_TAB_PAGES = {"oawrs": "oawrs.md", "lofar": "lofargram.md", "optics": "optics.md"}
_PICTURE_WIDTH_PX = 760


def contents() -> list[tuple[str, Path | None]]:
    """The headings of the contents page, and under each the titles and files of its pages."""
    found = re.findall(
        r"^## (.+)|\[(.+?)\]\((.+?\.md)\)", _text(manual_folder() / "README.md"), re.M
    )
    return [
        (heading or title, manual_folder() / name if name else None)
        for heading, title, name in found
    ]


def anchor_of(heading: str) -> str:
    """The name by which a link finds a heading, as on GitHub."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


class _Page(QTextBrowser):
    path = Path()

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        image = QImage(self.path.parent / QUrl(name).path())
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
        listed = contents()
        self._pages = [path for _, path in listed]
        self.contents = QListWidget()
        self.contents.setFixedWidth(230)
        self.contents.setWordWrap(True)
        self.contents.setSpacing(2)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for title, path in listed:
            item = QListWidgetItem(f"  {title}" if path else title.upper(), self.contents)
            if path is None:
                item.setFlags(Qt.ItemFlag.NoItemFlags)
        self.contents.currentRowChanged.connect(self._render)
        self.page = _Page(openLinks=False)
        self.page.document().setDocumentMargin(18)
        self.page.anchorClicked.connect(self._follow)
        self.search = QLineEdit(placeholderText="Search the manual (Enter)")
        self.search.returnPressed.connect(self._find_next)
        layout = QGridLayout(self)
        layout.addWidget(self.search, 0, 0)
        layout.addWidget(self.contents, 1, 0)
        layout.addWidget(self.page, 0, 1, 2, 1)
        layout.setColumnStretch(1, 1)

    def show_page(self, tab: str) -> None:
        self.contents.setCurrentRow(self._pages.index(manual_folder() / _TAB_PAGES[tab]))
        self.show()
        self.raise_()

    def _render(self, row: int) -> None:
        if (path := self._pages[row]) is None:
            return
        self.page.path = path
        self.page.setMarkdown(_text(path))
        for block in self._headings():
            look = block.blockFormat()
            look.setTopMargin(18)
            look.setBottomMargin(6)
            QTextCursor(block).setBlockFormat(look)
        for table in self.page.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                grid = table.format()
                grid.setBorderBrush(QColor(appearance().theme.border))
                grid.setCellPadding(4)
                grid.setBottomMargin(10)
                table.setFormat(grid)

    def _headings(self) -> Iterator[QTextBlock]:
        block = self.page.document().firstBlock()
        while (block := block.next()).isValid():
            if block.blockFormat().headingLevel():
                yield block

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "https":
            QDesktopServices.openUrl(url)
            return
        named = Path(os.path.normpath(self.page.path.parent / url.path()))
        if named in self._pages:
            self.contents.setCurrentRow(self._pages.index(named))
        for block in self._headings():
            if anchor_of(block.text()) == url.fragment():
                top_px = self.page.document().documentLayout().blockBoundingRect(block).top()
                self.page.verticalScrollBar().setValue(round(top_px))
                break

    def _find_next(self) -> None:
        """Go to the next mention, on this page or on the next one that has any."""
        if self.page.find(words := self.search.text()):
            return
        here, count = self.contents.currentRow(), len(self._pages)
        for row in ((here + step + 1) % count for step in range(count)):
            if (path := self._pages[row]) and words.lower() in _text(path).lower():
                self.contents.setCurrentRow(row)
                self.page.moveCursor(QTextCursor.MoveOperation.Start)
                if self.page.find(words):
                    return


def _text(page: Path) -> str:
    return page.read_text(encoding="utf-8")
