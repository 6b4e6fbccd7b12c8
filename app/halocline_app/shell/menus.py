"""The menu bar. Export and Tools follow the tab that is shown."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence, QUndoGroup
from PySide6.QtWidgets import QMenu, QMessageBox

from halocline import __version__
from halocline_app.domains import DOMAINS
from halocline_app.shell.preferences import preferences, recent_sources
from halocline_app.widgets.theme import COLOUR_MAPS, THEMES, appearance

if TYPE_CHECKING:
    from halocline_app.shell.window import Window

_Key = QKeySequence.StandardKey


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self._undo = QUndoGroup(window)
        self._add_file_menu()
        edit = window.menuBar().addMenu("&Edit")
        undo, redo = self._undo.createUndoAction(window), self._undo.createRedoAction(window)
        undo.setShortcuts(_Key.Undo)
        redo.setShortcuts(_Key.Redo)
        edit.addActions([undo, redo])
        self._add_view_menu()
        self._tools = window.menuBar().addMenu("&Tools")
        self._add_help_menu()
        window.workspace.shown.connect(self._follow_tab)

    def _add_file_menu(self) -> None:
        documents, menu = self._window.documents, self._window.menuBar().addMenu("&File")
        _add(menu, "&Open…", documents.ask_to_open, _Key.Open)
        _add(menu, "Open &folder…", documents.ask_to_open_folder, "Ctrl+Shift+O")
        self._recent = menu.addMenu("Open &recent")
        self._reimport = _add(menu, "Reopen with other &values…", self._ask_for_mapping)
        _add(menu, "Si&mulated scene", self._window.workspace.simulate, "Ctrl+Shift+N")
        menu.addSeparator()
        _add(menu, "&New project", documents.new_project, _Key.New)
        _add(menu, "&Save project", documents.save, _Key.Save)
        _add(menu, "Save project &as…", documents.save_as, "Ctrl+Shift+S")
        self._relink = _add(menu, "Re&link recording…", documents.ask_to_relink)
        menu.addSeparator()
        self._exports = menu.addMenu("&Export")
        menu.addSeparator()
        _add(menu, "&Quit", self._window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
        menu.aboutToShow.connect(self._refresh_file_menu)

    def _add_view_menu(self) -> None:
        window, look = self._window, appearance()
        menu = window.menuBar().addMenu("&View")
        for number, domain in enumerate(DOMAINS.values(), 1):
            _add(
                menu,
                domain.title,
                partial(window.workspace.show_tab, domain.name),
                f"Ctrl+{number}",
            )
        menu.addSeparator()
        _add(menu, "Compute &again", window.workspace.refresh, "F5")
        _add(menu, "&Fit to data", self._reset_views, "Ctrl+0")
        controls = window.dock.toggleViewAction()
        controls.setShortcut("F9")
        menu.addAction(controls)
        _add(menu, "F&ull screen", window.toggle_full_screen, "F11")
        menu.addSeparator()
        _add_choices(menu.addMenu("&Theme"), "theme", THEMES, look.theme_name, look.set_theme)
        maps = menu.addMenu("Colour &map")
        _add_choices(maps, "colour_map", COLOUR_MAPS, look.colour_map, look.set_colour_map)

    def _add_help_menu(self) -> None:
        menu = self._window.menuBar().addMenu("&Help")
        _add(menu, "&Manual", self._window.show_manual, "F1")
        _add(menu, "Show &log folder", self._window.show_log_folder)
        about = f"Halocline {__version__}\nA workstation for underwater sonar and optics analysts."
        _add(menu, "&About Halocline", lambda: QMessageBox.about(self._window, "Halocline", about))

    def _follow_tab(self) -> None:
        tab = self._window.workspace.tab
        self._undo.setActiveStack(tab.undo_stack)
        self._tools.clear()
        self._tools.addActions(tab.tools)
        self._exports.clear()
        for export in tab.exports:
            _add(self._exports, f"{export.title}…", partial(tab.export, export.title))

    def _refresh_file_menu(self) -> None:
        workspace = self._window.workspace
        self._recent.clear()
        for source in recent_sources():
            more = f" and {len(source.paths) - 1} more" if len(source.paths) > 1 else ""
            text = f"{source.paths[0]}{more}".replace("&", "&&")
            _add(self._recent, text, partial(self._window.documents.open, source))
        self._recent.setEnabled(not self._recent.isEmpty())
        self._relink.setEnabled(bool(workspace.missing))
        self._reimport.setEnabled(bool(workspace.source and workspace.source.paths))

    def _ask_for_mapping(self) -> None:
        if (source := self._window.workspace.source) is not None and source.paths:
            self._window.documents.ask_for_mapping(source)

    def _reset_views(self) -> None:
        for pane in self._window.workspace.tab.panes:
            pane.fit()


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
