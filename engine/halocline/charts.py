"""The result of a sweep: curves that the window plots and exports."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Curve:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    interval: tuple[Sequence[float], Sequence[float]] | None = None  # lower and upper bounds of y


@dataclass(frozen=True, kw_only=True)
class Chart:
    title: str
    x_label: str  # with its unit, such as "SNR (dB)"
    y_label: str
    curves: Sequence[Curve]
    log_y: bool = False
