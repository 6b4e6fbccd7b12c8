"""A contact: the lines of one source, and what they tell of it."""

from dataclasses import dataclass, field

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.lofar.annotations.annotation import Decision, new_id, no_points

# The figures that a contact may have, each with the name of its standard deviation.
FIGURES = {
    "fundamental_hz": "fundamental_sd_hz",
    "shaft_hz": "shaft_sd_hz",
    "blade_hz": "blade_sd_hz",
    "closest_s": "closest_sd_s",
    "closest_m": "closest_sd_m",
    "speed_mps": "speed_sd_mps",
}
FIGURE_COLUMNS = (*(name for pair in FIGURES.items() for name in pair), "blades")


@dataclass(frozen=True, kw_only=True, eq=False)
class Contact:
    """One source of lines, such as a vessel. Its lines are those whose `contact` is its `id`.

    A figure is None where the data do not tell it. Otherwise it comes with its standard
    deviation, which has `sd` in its name.

    Attributes
    ----------
    fundamental_hz
        The spacing of its largest harmonic family, as sent if the approach is known. Where
        `shaft_hz` is None, this may be the rate of the shaft or of the blades.
    shaft_hz, blades, blade_hz
        The propeller's turns a second, its blades, and their product.
    closest_s, closest_m, speed_mps
        The time and slant range of the closest point of approach, and the speed through it.
    times_s, levels_dbfs
        The summed level of its lines against time.
    score
        That of its surest line.

    Examples
    --------
    >>> lofar.Contact(start_s=0, end_s=600, label="Ferry", shaft_hz=2.5, shaft_sd_hz=0.01)
    <Contact Ferry: 0 to 600 s, shaft 2.50 ± 0.01 Hz>
    """

    start_s: float
    end_s: float
    channel: int = 0
    label: str = ""
    decision: Decision = ""
    score: float | None = None
    fundamental_hz: float | None = None
    fundamental_sd_hz: float | None = None
    shaft_hz: float | None = None
    shaft_sd_hz: float | None = None
    blades: int | None = None
    blade_hz: float | None = None
    blade_sd_hz: float | None = None
    closest_s: float | None = None
    closest_sd_s: float | None = None
    closest_m: float | None = None
    closest_sd_m: float | None = None
    speed_mps: float | None = None
    speed_sd_mps: float | None = None
    times_s: Float64s = field(default_factory=no_points)
    levels_dbfs: Float64s = field(default_factory=no_points)
    id: str = field(default_factory=new_id)

    def __post_init__(self) -> None:
        if not self.start_s <= self.end_s or len(self.times_s) != len(self.levels_dbfs):
            raise InputError("A contact needs a start before its end, and a level for each time.")

    @property
    def middle_s(self) -> float:
        """Its closest point, or else the middle of the time that it is heard."""
        return (self.start_s + self.end_s) / 2 if self.closest_s is None else self.closest_s

    def figure(self, name: str) -> str:
        """One of `FIGURES` with its uncertainty, to as many digits as are known; "" if untold."""
        value, deviation = getattr(self, name), getattr(self, FIGURES[name])
        if value is None or deviation is None:
            return "" if value is None else f"{value:.4g}"
        digits = max(-int(f"{deviation:.0e}".split("e")[1]), 0)
        return f"{value:.{digits}f} ± {deviation:.{digits}f}"

    def __repr__(self) -> str:
        told = {"shaft_hz": "shaft {} Hz", "closest_m": "closest {} m", "speed_mps": "speed {} m/s"}
        parts = [f"{self.start_s:.0f} to {self.end_s:.0f} s"]
        parts += [words.format(text) for name, words in told.items() if (text := self.figure(name))]
        return f"<Contact {self.label or self.id}: {', '.join(parts)}>"
