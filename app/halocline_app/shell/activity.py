"""The status bar's account of the jobs that are running."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QToolButton, QWidget

from halocline_app.shell.workspace import Workspace
from halocline_app.widgets.text import plain_label

_DELAY_MS = 120


class Activity(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._titles = plain_label(role="muted")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedSize(140, 6)
        cancel = QToolButton()
        cancel.setText("Cancel")
        cancel.setProperty("role", "link")
        cancel.clicked.connect(workspace.cancel)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 6, 0)
        layout.addStretch()
        for widget in (self._titles, self._bar, cancel):
            layout.addWidget(widget)
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the pictures would jump at each job
        self.setSizePolicy(policy)
        # Jobs that end within a moment, such as those of each frame of a video, are not shown.
        self._soon = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._soon.timeout.connect(self._render)
        workspace.activity_changed.connect(self._changed)
        self.hide()

    def _changed(self) -> None:
        if not self._workspace.busy:
            self._soon.stop()
            self.hide()
        elif not self._soon.isActive():
            self._soon.start()

    def _render(self) -> None:
        running = [job for job in self._workspace.jobs if job.busy]
        fractions = [f for job in running if (f := job.state.value.fraction) is not None]
        self._titles.setText(", ".join(dict.fromkeys(job.title for job in running)) + "…")
        self._bar.setMaximum(1000 if fractions else 0)
        self._bar.setValue(round(1000 * min(fractions, default=0)))
        self.setVisible(bool(running))
