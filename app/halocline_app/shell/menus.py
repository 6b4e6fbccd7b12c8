"""The menu bar. Export and Tools follow the tab that is shown."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence, QUndoGroup
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QMessageBox

from halocline import __version__
from halocline_app.domains import DOMAINS
from halocline_app.home import home_folder
from halocline_app.shell.documents.actions import Documents
from halocline_app.shell.documents.work_list import WorkList
from halocline_app.shell.manual import Manual
from halocline_app.shell.preferences import preferences, recent_sources
from halocline_app.shell.workspace import Workspace
from halocline_app.widgets.saving import suffixes_of
from halocline_app.widgets.theme import COLOUR_MAPS, THEMES, appearance

_Key = QKeySequence.StandardKey


class Menus:
    def __init__(
        self, window: QMainWindow, workspace: Workspace, documents: Documents, dock: QDockWidget
    ) -> None:
        self._window, self._workspace, self._documents = window, workspace, documents
        self._undo = QUndoGroup(window)
        self._manual: Manual | None = None
        self._work_list: WorkList | None = None
        self._add_file_menu()
        self._add_edit_menu()
        self._add_view_menu(dock)
        self._tools = window.menuBar().addMenu("&Tools")
        self._add_help_menu()
        workspace.shown.connect(self._follow_tab)

    def show_manual(self) -> None:
        self._manual = self._manual or Manual(self._window)
        self._manual.show_page(self._workspace.current)

    def show_work(self) -> WorkList:
        self._work_list = self._work_list or WorkList(
            self._workspace, self._documents, self._window
        )
        self._work_list.present()
        return self._work_list

    def _add_file_menu(self) -> None:
        documents, menu = self._documents, self._window.menuBar().addMenu("&File")
        _add(menu, "&Open…", documents.ask_to_open, _Key.Open)
        _add(menu, "Open &folder…", documents.ask_to_open_folder, "Ctrl+Shift+O")
        self._recent = menu.addMenu("Open &recent")
        self._reimport = _add(menu, "Reopen with other &values…", self._ask_for_mapping)
        _add(menu, "Si&mulated scene", self._workspace.simulate, "Ctrl+Shift+N")
        menu.addSeparator()
        _add(menu, "&New project", documents.new_project, _Key.New)
        _add(menu, "&Save project", documents.save, _Key.Save)
        _add(menu, "Save project &as…", documents.save_as, "Ctrl+Shift+S")
        _add(menu, "&Work in this project…", self.show_work)
        self._relink = _add(menu, "Re&link recording…", documents.ask_to_relink)
        menu.addSeparator()
        self._exports = menu.addMenu("&Export")
        menu.addSeparator()
        _add(menu, "&Quit", self._window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
        menu.aboutToShow.connect(self._refresh_file_menu)

    def _add_edit_menu(self) -> None:
        window, menu = self._window, self._window.menuBar().addMenu("&Edit")
        undo, redo = self._undo.createUndoAction(window), self._undo.createRedoAction(window)
        undo.setShortcuts(_Key.Undo)
        redo.setShortcuts(_Key.Redo)
        menu.addActions([undo, redo])
        menu.addSeparator()
        text = "Use the &last recording's calibration and corrections"
        self._carry = _add(menu, text, lambda: self._workspace.slot.carry_on(), "Ctrl+L")

    def _add_view_menu(self, dock: QDockWidget) -> None:
        window, look = self._window, appearance()
        menu = window.menuBar().addMenu("&View")
        for number, domain in enumerate(DOMAINS.values(), 1):
            _add(
                menu,
                domain.title,
                partial(self._workspace.bring_up, domain.name),
                f"Ctrl+{number}",
            )
        menu.addSeparator()
        _add(menu, "Compute &again", self._workspace.refresh, "F5")
        _add(menu, "&Fit to data", self._reset_views, "Ctrl+0")
        controls = dock.toggleViewAction()
        controls.setShortcut("F9")
        menu.addAction(controls)
        _add(menu, "F&ull screen", self._toggle_full_screen, "F11")
        menu.addSeparator()
        _add_choices(menu.addMenu("&Theme"), "theme", THEMES, look.theme_name, look.set_theme)
        maps = menu.addMenu("Colour &map")
        _add_choices(maps, "colour_map", COLOUR_MAPS, look.colour_map, look.set_colour_map)

    def _add_help_menu(self) -> None:
        menu = self._window.menuBar().addMenu("&Help")
        _add(menu, "&Manual", self.show_manual, "F1")
        _add(menu, "Show &log folder", _show_log_folder)
        about = f"Halocline {__version__}\nA workstation for underwater sonar and optics analysts."
        _add(menu, "&About Halocline", lambda: QMessageBox.about(self._window, "Halocline", about))

    def _follow_tab(self) -> None:
        tab = self._workspace.tab
        self._undo.setActiveStack(tab.undo_stack)
        self._tools.clear()
        self._tools.addActions(tab.tools)
        self._exports.clear()
        for submenu in self._exports.findChildren(QMenu):
            submenu.deleteLater()
        for group, exports in groupby(tab.exports, lambda export: export.group):
            menu = self._exports.addMenu(group) if group else self._exports
            for export in exports:
                name = export.title.removeprefix(f"{group} as ")
                text = f"{name} ({suffixes_of(export.file_filter)[0]})…"
                _add(menu, text, partial(tab.export, export.title))
        self._exports.addSeparator()
        _add(self._exports, "All work in this project…", self._documents.export_work)
        self._carry.setEnabled(bool(self._workspace.slot.carried))

    def _refresh_file_menu(self) -> None:
        workspace = self._workspace
        self._recent.clear()
        for source in recent_sources():
            more = f" and {len(source.paths) - 1} more" if len(source.paths) > 1 else ""
            text = f"{source.paths[0]}{more}".replace("&", "&&")
            _add(self._recent, text, partial(self._documents.open, source))
        self._recent.setEnabled(not self._recent.isEmpty())
        self._relink.setEnabled(bool(workspace.missing))
        self._reimport.setEnabled(bool(workspace.source and workspace.source.paths))

    def _ask_for_mapping(self) -> None:
        if (source := self._workspace.source) is not None and source.paths:
            self._documents.ask_for_mapping(source)

    def _reset_views(self) -> None:
        for pane in self._workspace.tab.panes:
            pane.fit()

    def _toggle_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() ^ Qt.WindowState.WindowFullScreen)


def _show_log_folder() -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(home_folder()))


def _add(menu: QMenu, text: str, action: Callable[[], object], key: _Key | str = "") -> QAction:
    made = menu.addAction(text)
    made.setShortcut(QKeySequence(key))
    made.triggered.connect(lambda: action())
    return made


def _add_choices(
    menu: QMenu, preference: str, names: Iterable[str], current: str, apply: Callable[[str], None]
) -> None:
    def choose(name: str) -> None:
        apply(name)
        preferences().setValue(preference, name)

    group = QActionGroup(menu)
    for name in names:
        action = group.addAction(_add(menu, name.capitalize(), partial(choose, name)))
        action.setCheckable(True)
        action.setChecked(name == current)
