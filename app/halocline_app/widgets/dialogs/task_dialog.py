"""A dialog that runs one long task: settings on the left, results on the right."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHBoxLayout, QProgressBar, QPushButton, QVBoxLayout

from halocline.errors import InputError
from halocline.io.writing.output import refuse_overwriting
from halocline.results.protection import check_output
from halocline_app.failures import explain
from halocline_app.shell.tab import Tab
from halocline_app.widgets.banner import Banner
from halocline_app.widgets.forms.control_panel import ControlPanel
from halocline_app.widgets.saving import ask_save_path, suffixes_of


class TaskDialog(QDialog):
    """Make it once and `show` it again: closing it stops the task and keeps the results."""

    def __init__(self, tab: Tab, title: str, activity: str) -> None:
        super().__init__(tab)
        self.setWindowTitle(title)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self.resize(1100, 640)
        self._tab = tab
        self.banner = Banner()
        self.job = tab.new_job(activity, banner=self.banner)
        self.controls = ControlPanel()
        self.controls.setFixedWidth(300)
        self.results = QVBoxLayout()
        self.results.addWidget(self.banner)
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self._bar.setFixedHeight(6)
        self._footer = QHBoxLayout()
        self._footer.addWidget(self._bar, 1)
        self.start_button = self.add_button("Start", self.start)
        self._stop_button = self.add_button("Stop", self.job.cancel)
        body = QHBoxLayout()
        body.addWidget(self.controls)
        body.addLayout(self.results, 1)
        layout = QVBoxLayout(self)
        layout.addLayout(body, 1)
        layout.addLayout(self._footer)
        self.job.state.listen(self._render_state)
        self.finished.connect(self.job.cancel)
        self._render_state()

    def start(self) -> None:
        raise NotImplementedError

    def add_button(self, text: str, action: Callable[[], object]) -> QPushButton:
        button = QPushButton(text, autoDefault=False)
        button.clicked.connect(lambda: action())
        self._footer.addWidget(button)
        return button

    def output_path(
        self, title: str, file_filter: str, stem: str, given: Path | None
    ) -> Path | None:
        """Asks, unless `given`. None if the user declines or picks an input."""
        if (path := given or ask_save_path(self, title, file_filter, stem)) is None:
            return None
        try:
            refuse_overwriting(path, self._tab.input_paths())
            check_output(path, suffixes_of(file_filter))
        except InputError as error:
            self.banner.set_error(self, explain(error))
            return None
        self.banner.set_error(self, None)
        return path

    def _render_state(self) -> None:
        state = self.job.state.value
        self._bar.setValue(round(1000 * (state.fraction or 0)))
        self.start_button.setEnabled(not state.busy)
        self._stop_button.setEnabled(state.busy)
