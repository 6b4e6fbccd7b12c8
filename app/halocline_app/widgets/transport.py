"""Play, pause, step and scrub through frames or pings."""

import time
from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QHBoxLayout, QSlider, QToolButton, QWidget

from halocline_app.shell.value import Value
from halocline_app.widgets.forms.editors import ComboBox
from halocline_app.widgets.text import plain_label
from halocline_app.widgets.theme import appearance, icon

_SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
_SHORTEST_TICK_S = 1 / 125


class TransportBar(QWidget):
    """Moves `index`. Playback keeps to the clock and skips what cannot be shown in time.

    With `ready`, it skips nothing, and waits before each step until that returns True.
    """

    def __init__(
        self, index: Value[int], *, noun: str = "Frame", ready: Callable[[], bool] | None = None
    ) -> None:
        super().__init__()
        self.index, self.playing = index, Value(False)
        self.count, self.endless = 0, False  # endless: wait at the end for more to be recorded
        self._noun, self._ready, self._rate_hz = noun, ready, 1.0
        self._owed, self._ticked_at_s = 0.0, 0.0
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(4)
        self._back = self._button(f"Previous {noun.lower()}", ",", lambda: self.step(-1))
        self.play_button = self._button("Play or pause", "Space", self.toggle)
        self._forward = self._button(f"Next {noun.lower()}", ".", lambda: self.step(1))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.valueChanged.connect(index.set)
        self._position = plain_label(role="muted")
        self._position.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.speed = ComboBox()
        self.speed.setToolTip("Playback speed")
        for speed in _SPEEDS:
            self.speed.addItem(f"{speed:g}×", speed)
        self.speed.setCurrentIndex(_SPEEDS.index(1))
        self.speed.currentIndexChanged.connect(self._render_playing)
        for widget in (
            self._back,
            self.play_button,
            self._forward,
            self.slider,
            self._position,
            self.speed,
        ):
            layout.addWidget(widget, widget is self.slider)
        index.listen(self._render_position)
        self.playing.listen(self._render_playing)
        appearance().changed.connect(self._render_playing)
        self._render_playing()

    def set_range(self, count: int, rate_hz: float) -> None:
        self.count, self._rate_hz = count, rate_hz
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(max(count - 1, 0))
        widest = f"{self._noun} {count} of {count}"
        self._position.setMinimumWidth(self.fontMetrics().horizontalAdvance(widest) + 8)
        self.setEnabled(count > 1 or self.endless)
        self._render_position()
        self._render_playing()

    def toggle(self) -> None:
        if not self.playing.value and self.index.value >= self.count - 1 and not self.endless:
            self.index.set(0)
        self.playing.set(not self.playing.value)

    def step(self, steps: int) -> None:
        self.index.set(max(min(self.index.value + steps, self.count - 1), 0))

    def hideEvent(self, event: QHideEvent) -> None:
        if not self.endless:
            self.playing.set(False)

    def _button(self, text: str, key: str, action: Callable[[], None]) -> QToolButton:
        button = QToolButton()
        button.setAccessibleName(text)
        button.setToolTip(f"{text} ({key})")
        button.setShortcut(key)
        button.clicked.connect(lambda: action())
        return button

    def _tick(self) -> None:
        now_s = time.monotonic()
        self._owed += (now_s - self._ticked_at_s) * self._rate_hz * self.speed.currentData()
        self._ticked_at_s = now_s
        if self._ready is not None:
            self._owed = min(self._owed, 1.0) if self._ready() else 0.0
        if steps := round(self._owed):
            self._owed -= steps
            self.step(steps)
            if self.index.value >= self.count - 1 and not self.endless:
                self.playing.set(False)

    def _render_position(self) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(self.index.value)
        self._position.setText(f"{self._noun} {self.index.value + 1} of {self.count}")

    def _render_playing(self) -> None:
        self._back.setIcon(icon("previous"))
        self._forward.setIcon(icon("next"))
        self.play_button.setIcon(icon("pause" if self.playing.value else "play"))
        if self.playing.value:
            self._owed, self._ticked_at_s = 0.0, time.monotonic()
            tick_s = max(1 / (self._rate_hz * self.speed.currentData()), _SHORTEST_TICK_S)
            self._timer.start(round(1000 * min(tick_s, 0.1)))
        else:
            self._timer.stop()
