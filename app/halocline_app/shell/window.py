"""The main window: tabs over the pictures, one dock of controls, and a status bar."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QDockWidget,
    QFrame,
    QHBoxLayout,
    QMainWindow,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from halocline_app.domains import DOMAINS
from halocline_app.shell.activity import Activity
from halocline_app.shell.documents.actions import Documents
from halocline_app.shell.documents.batch_list import BatchList
from halocline_app.shell.menus import Menus
from halocline_app.shell.preferences import preferences
from halocline_app.shell.tab import Tab
from halocline_app.shell.workspace import Workspace
from halocline_app.widgets.banner import Banner
from halocline_app.widgets.text import ElidedLabel, plain_label, tooltip

_DOCK_WIDTH_PX = 300
_REMARK_MS = 8000


class Window(QMainWindow):
    """It comes up empty: `workspace.show_tab` or opening a file builds the first tab."""

    def __init__(self, first_tab: str | None = None) -> None:
        super().__init__()
        remembered = str(preferences().value("tab", ""))
        self.workspace = Workspace(
            self, first_tab or (remembered if remembered in DOMAINS else "oawrs")
        )
        self.banner = Banner()
        self.documents = Documents(self, self.workspace, self.banner)
        self._pages, self._panels = QStackedWidget(), QStackedWidget()
        self._build_centre()
        self.dock = QDockWidget("Controls", self)
        self.dock.setObjectName("controls")
        self.dock.setAllowedAreas(
            Qt.DockWidgetArea.LeftDockWidgetArea | Qt.DockWidgetArea.RightDockWidgetArea
        )
        features = QDockWidget.DockWidgetFeature
        self.dock.setFeatures(features.DockWidgetClosable | features.DockWidgetMovable)
        self.dock.setWidget(self._panels)
        self._panels.setMinimumWidth(_DOCK_WIDTH_PX)
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.resizeDocks([self.dock], [_DOCK_WIDTH_PX], Qt.Orientation.Horizontal)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addPermanentWidget(Activity(self.workspace))
        self.batch_list = BatchList(self.workspace, self)
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self.batch_list)
        self.menus = Menus(self, self.workspace, self.documents, self.dock)
        self.setAcceptDrops(True)

        self.workspace.tab_built.connect(self._add_tab)
        self.workspace.shown.connect(self._render_tab)
        self.workspace.opener.state.listen(self._render_opening)
        self.documents.changed.connect(self._render_title)
        self.documents.changed.connect(self.batch_list.show_work)
        self._render_title()
        self.resize(self.screen().availableSize().boundedTo(QSize(1600, 1000)))
        for key, restore in (("geometry", self.restoreGeometry), ("docks", self.restoreState)):
            if isinstance(stored := preferences().value(key), QByteArray):
                restore(stored)
        self.batch_list.hide()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        if urls and all(url.isLocalFile() for url in urls):
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would delete the recording
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.documents.open_paths([Path(url.toLocalFile()) for url in event.mimeData().urls()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.documents.may_discard():
            event.ignore()
            return
        remembered = {
            "geometry": self.saveGeometry(),
            "docks": self.saveState(),
            "tab": self.workspace.current,
        }
        for key, value in remembered.items():
            preferences().setValue(key, value)
        self.hide()
        self.shut_down(wait=False)

    def shut_down(self, *, wait: bool = True) -> None:
        """Stop all work without asking anything."""
        self.workspace.close(wait=wait)
        self.documents.close()

    def _build_centre(self) -> None:
        self.tab_bar = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        for index, domain in enumerate(DOMAINS.values()):
            self.tab_bar.addTab(domain.title)
            self.tab_bar.setTabToolTip(index, f"{domain.purpose} (Ctrl+{index + 1})")
        self.tab_bar.setCurrentIndex(list(DOMAINS).index(self.workspace.current))
        self.tab_bar.currentChanged.connect(self._tab_chosen)
        self._name = ElidedLabel()
        self._badge = plain_label("Simulated", role="badge")
        self._badge.hide()
        header = QFrame()
        header.setObjectName("header")
        row = self._header = QHBoxLayout(header)
        row.setContentsMargins(6, 0, 0, 0)
        row.addWidget(self.tab_bar)
        row.addSpacing(10)
        row.addWidget(self._badge, 0, Qt.AlignmentFlag.AlignVCenter)
        row.addWidget(self._name, 1)
        self.setCentralWidget(centre := QWidget())
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(header)
        column.addWidget(self.banner)
        column.addWidget(self._pages, 1)

    def _tab_chosen(self, index: int) -> None:
        self.workspace.bring_up(list(DOMAINS)[index])

    def _add_tab(self, tab: Tab) -> None:
        self._pages.addWidget(tab)
        tab.toolbar.hide()
        self._header.addWidget(tab.toolbar)
        self._panels.addWidget(tab.controls)
        tab.said.connect(self._remark)

    def _remark(self, text: str) -> None:
        self.statusBar().showMessage(text, _REMARK_MS)

    def _render_tab(self) -> None:
        tab = self.workspace.tab
        with QSignalBlocker(self.tab_bar):
            self.tab_bar.setCurrentIndex(list(DOMAINS).index(self.workspace.current))
        self._pages.setCurrentWidget(tab)
        for slot in self.workspace.slots.values():
            slot.tab.toolbar.setVisible(slot.tab is tab)
        self._panels.setCurrentWidget(tab.controls)
        recording = tab.recording
        self._name.setText(recording.name if recording else "")
        self._name.setToolTip(
            tooltip("\n".join(map(str, recording.paths[:20] if recording else ())))
        )
        self._badge.setVisible(recording is not None and recording.simulation is not None)

    def _render_opening(self) -> None:
        self.banner.set_error(self.workspace, self.workspace.opener.state.value.failure)

    def _render_title(self) -> None:
        path = self.documents.path
        name = path.stem.replace("[*]", "[*][*]") if path else "Untitled"
        self.setWindowTitle(f"{name}[*] – Halocline")
        self.setWindowModified(self.documents.unsaved)
