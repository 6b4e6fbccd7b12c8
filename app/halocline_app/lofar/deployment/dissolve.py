"""Carries the eye from one picture to the next."""

from PySide6.QtCore import QEasingCurve, QRectF, Qt, QTimer, QVariantAnimation
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QWidget

_LASTS_MS, _LONGEST_WAIT_MS = 280, 1500


class Dissolve(QWidget):
    """Covers its parent with how that looked, until what lies under it has been drawn.

    Then it fades, while one part of the old picture grows into its place in the new one.
    """

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._before = QPixmap()
        self._part = self._goal = QRectF()
        self._share = 0.0
        self._patience = QTimer(self, singleShot=True, interval=_LONGEST_WAIT_MS)
        self._patience.timeout.connect(self.release)
        self._fading = QVariantAnimation(self)
        self._fading.setStartValue(0.0)
        self._fading.setEndValue(1.0)
        self._fading.setDuration(_LASTS_MS)
        self._fading.setEasingCurve(QEasingCurve.Type.InOutQuad)
        self._fading.valueChanged.connect(self._advance)
        self._fading.finished.connect(self.drop)
        self.hide()

    @property
    def holding(self) -> bool:
        return self._patience.isActive()

    def hold(self, before: QPixmap, part: QRectF | None = None) -> None:
        self._fading.stop()
        self._before, self._part, self._share = before, part or QRectF(), 0.0
        self.resize(before.deviceIndependentSize().toSize())
        self.show()
        self.raise_()
        self._patience.start()

    def release(self, goal: QRectF | None = None) -> None:
        self._patience.stop()
        self._goal = goal or self._part
        self._fading.start()

    def drop(self) -> None:
        self._patience.stop()
        self._fading.stop()
        self._before = QPixmap()
        self.hide()

    def paintEvent(self, event: QPaintEvent) -> None:
        share, part, ratio = self._share, self._part, self._before.devicePixelRatio()
        with QPainter(self) as painter:
            painter.setOpacity(1 - share)
            painter.drawPixmap(0, 0, self._before)
            if share and not part.isEmpty():
                now = QRectF(
                    part.topLeft() * (1 - share) + self._goal.topLeft() * share,
                    part.bottomRight() * (1 - share) + self._goal.bottomRight() * share,
                )
                painter.setOpacity(1 - share**2)
                painter.drawPixmap(
                    now, self._before, QRectF(part.topLeft() * ratio, part.size() * ratio)
                )

    def _advance(self, share: float) -> None:
        self._share = share
        self.update()
