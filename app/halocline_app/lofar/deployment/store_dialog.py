"""Shows the store, and lets the user move it or clear it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QListWidget,
    QMessageBox,
    QPushButton,
    QVBoxLayout,
)

from halocline.lofar.deployment.store import clear_store, move_stores, stores_in
from halocline_app.home import home_folder
from halocline_app.shell.jobs import Reporter
from halocline_app.shell.preferences import preferences
from halocline_app.shell.tab import Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.banner import Banner
from halocline_app.widgets.text import plain_label

_STORE_PREFERENCE = "store_folder"
_ABOUT = (
    "The store keeps the levels and the search results of each deployment, so that nothing is "
    "computed twice. Your annotations are not in it."
)


def store_folder() -> Path:
    return Path(str(preferences().value(_STORE_PREFERENCE, "")) or home_folder() / "store")


def remember_store_folder(folder: Path) -> None:
    preferences().setValue(_STORE_PREFERENCE, str(folder))


class StoreDialog(QDialog):
    """`pause` stops the work that writes to the store, and `resume` starts it again."""

    def __init__(
        self, tab: Tab, folder: Value[Path], pause: Callable[[], None], resume: Callable[[], None]
    ) -> None:
        super().__init__(tab)
        self.setWindowTitle("Store")
        self._folder, self._pause, self._resume = folder, pause, resume
        self._paths: list[Path] = []
        self._place, self.listing, banner = plain_label(wrap=True), QListWidget(), Banner()
        self.listing.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self._job = tab.new_job("Changing the store", banner=banner)
        self._job.state.listen(self._show_contents)
        row = QHBoxLayout()
        self._buttons: dict[str, QPushButton] = {}
        for text, action in (
            ("Show folder", self._reveal),
            ("Move…", self._ask_move),
            ("Clear chosen…", self._ask_clear),
            ("Close", self.hide),
        ):
            button = self._buttons[text] = QPushButton(text, autoDefault=False)
            button.clicked.connect(action)
            row.addWidget(button)
        self.listing.itemSelectionChanged.connect(self._enable)
        layout = QVBoxLayout(self)
        for widget in (banner, plain_label(_ABOUT, role="muted", wrap=True), self._place):
            layout.addWidget(widget)
        layout.addWidget(self.listing, 1)
        layout.addLayout(row)
        self.resize(520, 320)

    def move_to(self, target: Path) -> None:
        source = self._folder.value
        self._pause()

        def arrived(_: object) -> None:
            self._folder.set(target)
            self._resume()

        self._job.submit(lambda progress: move_stores(source, target, progress), arrived)

    def clear(self, paths: list[Path]) -> None:
        self._pause()

        def work(_: Reporter) -> None:
            for path in paths:
                clear_store(path)

        self._job.submit(work, lambda _: None)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_contents()

    def _show_contents(self) -> None:
        self._place.setText(str(self._folder.value))
        if not self._job.busy:
            self._paths = stores_in(self._folder.value)
            self.listing.clear()
            self.listing.addItems(
                [f"{path.stem}  ({path.stat().st_size / 1e6:,.1f} MB)" for path in self._paths]
            )
        self._enable()

    def _enable(self) -> None:
        self._buttons["Move…"].setEnabled(not self._job.busy)
        self._buttons["Show folder"].setEnabled(self._folder.value.is_dir())
        chosen = bool(self.listing.selectedItems())
        self._buttons["Clear chosen…"].setEnabled(chosen and not self._job.busy)

    def _reveal(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._folder.value))

    def _ask_move(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Keep the store in"):
            self.move_to(Path(name))

    def _ask_clear(self) -> None:
        paths = [self._paths[index.row()] for index in self.listing.selectedIndexes()]
        question = "What is cleared has to be measured and searched again. Clear it?"
        if QMessageBox.question(self, "Clear", question) == QMessageBox.StandardButton.Yes:
            self.clear(paths)
