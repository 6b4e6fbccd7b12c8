"""Contacts by hour and day."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from halocline.array_types import Float64s
from halocline.lofar.deployment.stored_search import Sighting
from halocline.lofar.lofargram.coverage import Coverage
from halocline_app.lofar.display.time_axis import DAY_S, Ticks, clock_text, round_spacing_s
from halocline_app.lofar.long_view.long_pane import Unsaved
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.view_box import Axis

_HOUR_S, _DATE_PX = 3600, 46
_WAITING = "#93a1b1"
_TITLE = "Contacts by hour and day"


@dataclass(frozen=True, kw_only=True, eq=False)
class HourlyContacts:
    """Whole days from midnight, as [hour]. A contact counts in every hour that it is heard in."""

    start_time: datetime | None
    starts_s: Float64s  # on the timeline
    sound_s: Float64s
    searched_s: Float64s
    counts: Float64s  # NaN where nothing was searched
    sightings: Sequence[Sighting]

    def hour_text(self, hour: int) -> str:
        if self.start_time is None:
            return f"Hour {hour}"
        return f"{self.start_time + timedelta(seconds=self.starts_s[hour] + 0.5):%d %b %H:%M}"


def hourly_contacts(
    coverage: Coverage, start: datetime | None, searched_s: Float64s, sightings: Sequence[Sighting]
) -> HourlyContacts:
    """`searched_s` is [piece, (start, end)]."""
    late_s = start.timestamp() % DAY_S if start else 0.0
    edges_s = (
        np.arange(24 * math.ceil((coverage.ends_s[-1] + late_s) / DAY_S) + 1) * _HOUR_S - late_s
    )
    heard_s = coverage.to_sound_s(edges_s)
    searched = np.zeros(len(edges_s) - 1)
    if len(searched_s):
        searched = np.diff(Coverage(*coverage.to_sound_s(searched_s).T).to_sound_s(heard_s))
    starts_s, ends_s = np.sort(np.reshape([each[:2] for each in sightings], (-1, 2)), axis=0).T
    # A second's grace keeps a contact out of an hour that it only touches.
    counts = starts_s.searchsorted(edges_s[1:] - 1) - ends_s.searchsorted(edges_s[:-1] + 1)
    return HourlyContacts(
        start_time=start,
        starts_s=edges_s[:-1],
        sound_s=np.diff(heard_s),
        searched_s=searched,
        counts=np.where(searched > 0, counts, np.nan),
        sightings=sightings,
    )


class CalendarPane(Unsaved, ImagePane):
    """x counts days and y hours. Hours with sound that has not been searched are grey."""

    def __init__(self) -> None:
        super().__init__(_TITLE, Axis(""), Axis(""), unit="")
        self.bar.hide()
        self.view.setMouseEnabled(True, False)
        self.setToolTip("Brighter is more contacts; grey is not searched. Click to go to an hour.")
        self.hourly: HourlyContacts | None = None
        self.describe = lambda day, hour: ""

    def show_hourly(self, hourly: HourlyContacts) -> None:
        self.hourly, start = hourly, hourly.start_time
        days, hours = np.arange(len(hourly.counts) // 24) + 0.5, np.arange(24) + 0.5
        midnight_s = start.timestamp() + hourly.starts_s[0] if start else None
        self.set_axes(
            Axis("", text=partial(_day_text, midnight_s), ticks=_day_ticks),
            Axis(
                "", text=lambda at, _: f"{at:02.0f} h", ticks=lambda *_: [(6, [0, 6, 12, 18, 24])]
            ),
        )
        self.view.setLimits(xMin=0, xMax=len(days), minXRange=1)
        most = max(np.nan_to_num(hourly.counts).max(), 1)
        self.show_image(hourly.counts.reshape(-1, 24).T, days, hours, levels=(0, most))
        waiting = (hourly.sound_s > 0) & (hourly.searched_s == 0)
        self.show_overlay(
            "waiting", waiting.reshape(-1, 24).T / np.float32(2), days, hours, colour=_WAITING
        )
        self.move_cursor(0, 0, "")

    def hour_at(self, day: float, hour: float) -> int | None:
        """The hour under a point. Where a pixel covers several days, it is their busiest."""
        if self.hourly is None or not 0 <= hour < 24:
            return None
        reach = np.diff(self.view_range()[0])[0] / max(self.view.width(), 1)
        days = np.arange(max(int(day - reach), 0), int(day + reach) + 1)
        hours = days[np.argsort(np.abs(days + 0.5 - day))] * 24 + int(hour)
        hours = hours[hours < len(self.hourly.counts)]
        hours = hours[self.hourly.sound_s[hours] > 0]
        return int(hours[np.nan_to_num(self.hourly.counts[hours]).argmax()]) if len(hours) else None

    def move_cursor(self, x: float, y: float, axes: str = "xy") -> None:
        """The pane is too narrow for a read-out beside its title."""
        super().move_cursor(x, y, axes)
        if self.hourly is None or not axes or (hour := self.hour_at(x, y)) is None:
            waiting = self.hourly is None or not self.hourly.searched_s.any()
            self.title.setText("Contacts: not searched yet" if waiting else _TITLE)
            return
        count = self.hourly.counts[hour]
        found = "not searched" if np.isnan(count) else f"{count:.0f} contact{'s' * int(count != 1)}"
        self.title.setText(f"{self.hourly.hour_text(hour)}: {found}")


def _day_text(midnight_s: float | None, day: float, _spacing: float) -> str:
    return (
        f"Day {day + 0.5:.0f}" if midnight_s is None else clock_text(midnight_s, day * DAY_S, DAY_S)
    )


def _day_ticks(low: float, high: float, length_px: float) -> Ticks:
    days = max(round_spacing_s((high - low) * DAY_S * _DATE_PX / max(length_px, 1)) // DAY_S, 1)
    return [(days, (np.arange(math.floor(low / days), high / days) * days + 0.5).tolist())]
