"""Open a recording, add an annotation, and get killed a moment later. Run by test_saved_work."""

import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from halocline.io.origin import Origin
from halocline.lofar import Annotation
from halocline_app.shell.window import Window

application = QApplication([])
window = Window()


def annotate():
    mark = Annotation(start_s=1, end_s=2, low_hz=10, high_hz=20, label="survivor")
    window.workspace.tab.model.notebook.add("Add box", [mark])
    QTimer.singleShot(1500, lambda: os.kill(os.getpid(), signal.SIGKILL))


window.workspace.opened.connect(annotate)
window.documents.open(Origin(paths=(Path(sys.argv[1]),)), {"find_lines": False})
application.exec()
