"""A tab's controls, in sections that fold."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from halocline_app.widgets.theme import appearance, icon


class Section(QWidget):
    def __init__(self, title: str, *, expanded: bool) -> None:
        super().__init__()
        self.title = title
        self.heading = QToolButton()
        self.heading.setText(title)
        self.heading.setProperty("role", "section")
        self.heading.setCheckable(True)
        self.heading.setChecked(expanded)
        self.heading.setIconSize(QSize(12, 12))
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._body = QWidget()
        self._contents = QVBoxLayout(self._body)
        self._contents.setContentsMargins(10, 2, 10, 8)
        self._contents.setSpacing(4)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.heading)
        layout.addWidget(self._body)
        self.heading.toggled.connect(self._render)
        appearance().changed.connect(self._render)
        self._render()

    def add(self, *widgets: QWidget) -> None:
        for widget in widgets:
            self._contents.addWidget(widget)

    @property
    def is_empty(self) -> bool:
        direct = Qt.FindChildOption.FindDirectChildrenOnly
        return all(each.isHidden() for each in self._body.findChildren(QWidget, options=direct))

    def _render(self) -> None:
        self._body.setVisible(self.heading.isChecked())
        self.heading.setIcon(icon("expanded" if self.heading.isChecked() else "collapsed"))


class ControlPanel(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.sections: dict[str, Section] = {}
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setWidget(column := QWidget())
        self._column = QVBoxLayout(column)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)
        self._column.addStretch()

    def section(self, title: str, *, expanded: bool = True) -> Section:
        """The section of that title, added at the end if it is new."""
        if title not in self.sections:
            self.sections[title] = Section(title, expanded=expanded)
            self._column.insertWidget(self._column.count() - 1, self.sections[title])
        return self.sections[title]
