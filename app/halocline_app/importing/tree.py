"""A file's groups and datasets. A worker reads each group when it is first unfolded."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from halocline.io.mapping.axes import describe_shape
from halocline.io.readers.containers.tree import Container, Node
from halocline_app.shell.jobs import Job
from halocline_app.widgets.text import tooltip

_PATH = Qt.ItemDataRole.UserRole
_LONGEST_VALUE = 200
_PLUMBING = ("MATLAB_", "H5PATH", "_N")


class DatasetTree(QTreeWidget):
    chosen = Signal(str)  # a dataset's path

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.setHeaderLabels(["Name", "Shape or value", "Type"])
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setAccessibleName("Datasets")
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(1, 116)
        self.setColumnWidth(2, 90)
        self._job = job
        self._container: Container | None = None
        self._items: dict[str, QTreeWidgetItem] = {"/": self.invisibleRootItem()}
        self._asked: set[str] = set()
        self._waiting: list[str] = []
        self._wanted = ""
        self.itemExpanded.connect(self._unfolded)
        self.itemSelectionChanged.connect(self._selected)

    def show_file(self, container: Container) -> None:
        self._container = container
        self._load("/")

    def reveal(self, path: str) -> None:
        """Unfold down to a dataset and select it, as its groups arrive."""
        self._wanted = path
        for group, item in list(self._items.items()):
            if path.startswith(f"{group}/"):
                item.setExpanded(True)
        if path in self._items:
            self._wanted = ""
            with QSignalBlocker(self):
                self.setCurrentItem(self._items[path])

    def _unfolded(self, item: QTreeWidgetItem) -> None:
        self._load(item.data(0, _PATH))

    def _load(self, path: str) -> None:
        container = self._container
        if path in self._asked or container is None:
            return
        self._asked.add(path)
        self._waiting.append(path)
        paths = list(self._waiting)  # a new request replaces the last, so it repeats what waits
        self._job.submit(lambda _: {p: _read(container, p) for p in paths}, self._fill)

    def _fill(self, groups: Mapping[str, tuple[list[Node], Mapping[str, Any]]]) -> None:
        self._waiting.clear()
        for path, (nodes, attributes) in groups.items():
            rows = [self._node_row(node) for node in nodes]
            rows += [
                _row(name, value, "attribute")
                for name, value in attributes.items()
                if not name.startswith(_PLUMBING)
            ]
            self._items[path].addChildren(rows)
        if self._wanted:
            self.reveal(self._wanted)

    def _node_row(self, node: Node) -> QTreeWidgetItem:
        shape = "" if node.shape is None or not node.size else describe_shape(node.shape)
        item = _row(node.name, shape if node.value is None else node.value, node.content)
        item.setData(0, _PATH, node.path)
        if node.numeric and node.size > 1:
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsSelectable)
        if node.shape is None or any(not name.startswith(_PLUMBING) for name in node.attributes):
            item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        self._items[node.path] = item
        return item

    def _selected(self) -> None:
        for item in self.selectedItems():
            self.chosen.emit(item.data(0, _PATH))


def _read(container: Container, path: str) -> tuple[list[Node], Mapping[str, Any]]:
    node = container.node(path)
    if node is None:
        return [], {}
    return container.children(path) if node.shape is None else [], node.attributes


def _row(name: str, value: Any, content: str) -> QTreeWidgetItem:
    text = f"{value:.10g}" if isinstance(value, float) else str(value)[:_LONGEST_VALUE]
    item = QTreeWidgetItem([name, text, content])
    item.setFlags(Qt.ItemFlag.ItemIsEnabled)
    for column in range(3):
        item.setToolTip(column, tooltip(item.text(column)))
    return item
