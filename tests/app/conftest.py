import gc

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QCoreApplication, QEvent

from halocline_app.shell.launch import style
from halocline_app.shell.window import Window


@pytest.fixture(scope="session")
def styled(qapp):
    style(qapp, "dark")


@pytest.fixture(autouse=True)
def collected_on_this_thread():
    """As in the application: a worker's collection must never free a widget."""
    gc.disable()
    yield
    if QCoreApplication.instance():
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(1)
    gc.enable()


@pytest.fixture(autouse=True, scope="module")
def no_widgets_left_to_collect():
    """The engine's tests may follow in this process, and their threads do collect garbage."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture
def new_window(qtbot, styled):
    made = []

    def make():
        made.append(window := Window())
        window.resize(1366, 768)
        window.show()
        return window

    yield make
    for window in made:
        window.shut_down()
        window.hide()
        window.deleteLater()


@pytest.fixture
def window(new_window):
    return new_window()


@pytest.fixture
def settle(qtbot):
    """Wait until every job has ended, and fail if one broke through a fault of ours."""

    def wait(window):
        while True:
            qtbot.waitUntil(lambda: not window.workspace.busy, timeout=180_000)
            qtbot.wait(150)  # a view may start its next job from a short timer
            if not window.workspace.busy:
                break
        failures = [job.state.value.failure for job in window.workspace.jobs]
        assert not [failure.details for failure in failures if failure and failure.details]

    return wait


@pytest.fixture(scope="session")
def write_tone():
    """Writes half a minute of noise with a clear line, as a WAV file."""

    def write(path, frequency_hz=50.0, rate_hz=1000):
        time_s = np.arange(32 * rate_hz) / rate_hz
        noise = np.random.default_rng(0).normal(0, 0.05, len(time_s))
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, noise + 0.03 * np.sin(2 * np.pi * frequency_hz * time_s), rate_hz)
        return path

    return write


@pytest.fixture
def open_dialog():
    """Chooses the first entry of the Tools menu that starts with some words."""

    def choose(tab, words):
        action = next(action for action in tab.tools if action.text().startswith(words))
        action.trigger()
        return tab.dialogs[action.text()]

    return choose
