"""Where a towed body is: it follows the path that its ship took through the water."""

from datetime import datetime, timedelta

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Complex128s, Float64s, Mask
from halocline.errors import InputError
from halocline.oawrs.array.ship_logs import ShipLog
from halocline.oawrs.maps.earth import LatLon, from_earth

_SMOOTHING_S = 20.0  # takes a receiver's jitter out of the course, and is short against a turn
_LEAST_SPEED_MPS = 0.2  # slower, the course over ground says nothing of the heading
_MOST_NODES = 4000
_LONGEST_GAP_S = 300.0  # between fixes; longer, a ship may have turned unseen
_REACH_S = 30.0  # beyond either end of a log
_FASTEST_MPS = 50.0  # a fix that implies more, both there and back, is a glitch


class Wake:
    """Places are complex, as east + j north, in metres on the map about `origin_deg`."""

    def __init__(
        self, log: ShipLog, origin_deg: LatLon, span_s: tuple[float, float], layback_m: float
    ) -> None:
        self.log, self._layback_m = log, layback_m
        lead_s = _SMOOTHING_S + layback_m / _LEAST_SPEED_MPS
        first_s, last_s = np.clip(
            [span_s[0] - lead_s, span_s[1] + _SMOOTHING_S], *log.time_s[[0, -1]]
        )
        count = int(np.clip(last_s - first_s, 3, _MOST_NODES))
        self._time_s = np.linspace(first_s, max(last_s, first_s + 1), count)
        sound = ~_glitches(log)
        degrees = log.latitude_deg[sound], np.unwrap(log.longitude_deg[sound], period=360)
        on_earth = (_smoothed(self._time_s, log.time_s[sound], values) for values in degrees)
        placed = [from_earth(origin_deg, *place) for place in zip(*on_earth, strict=True)]
        east_m, north_m, north_deg = np.transpose(placed)
        self._place_m = east_m + 1j * north_m
        velocity_mps = np.gradient(self._place_m, self._time_s)
        under_way = np.abs(velocity_mps) > _LEAST_SPEED_MPS
        self.steered_by = "heading" if self._has_headings() else "course" if under_way.any() else ""
        heading_rad = np.zeros(count)
        if self.steered_by == "heading":
            logged_deg = np.unwrap(log.heading_deg, period=360)
            # A body far astern does not follow its ship's yawing. One on board does.
            over_s = _SMOOTHING_S if layback_m else 1.0
            heading_deg = (
                _smoothed(self._time_s, log.heading_time_s, logged_deg, over_s) + north_deg
            )
            heading_rad = np.radians(heading_deg)
        elif self.steered_by:
            course_rad = np.unwrap(np.pi / 2 - np.angle(velocity_mps[under_way]))
            heading_rad = np.interp(self._time_s, self._time_s[under_way], course_rad)
        # Before its log begins, the ship is taken to have held its first heading.
        steps_m = np.r_[layback_m + 1, np.abs(np.diff(self._place_m)) + 1e-9]
        self._heading_rad = np.r_[heading_rad[0], heading_rad]
        between_rad = (self._heading_rad[1:] + self._heading_rad[:-1]) / 2
        self._run_m = np.r_[0, np.cumsum(steps_m)]
        self._water_m = np.r_[0, np.cumsum(steps_m * 1j * np.exp(-1j * between_rad))]

    def place_m(self, time_s: ArrayLike) -> Complex128s:
        time_s, nodes_s = np.asarray(time_s, float), self._time_s
        within_s = np.clip(time_s, nodes_s[0], nodes_s[-1])
        ends_mps = np.diff(self._place_m)[[0, -1]] / (nodes_s[1] - nodes_s[0])
        beyond_m = (time_s - within_s) * np.where(time_s < within_s, *ends_mps)
        run_m = self._run_at_m(time_s)
        ship_m, body_m = (
            np.interp(at_m, self._run_m, self._water_m) for at_m in (run_m, run_m - self._layback_m)
        )
        return np.asarray(np.interp(time_s, nodes_s, self._place_m) + beyond_m + body_m - ship_m)

    def velocity_mps(self, time_s: ArrayLike) -> Complex128s:
        return (self.place_m(np.add(time_s, 1)) - self.place_m(np.subtract(time_s, 1))) / 2

    def heading_deg(self, time_s: ArrayLike) -> Float64s:
        """The ship's, when it passed through the water that the body is in now."""
        run_m = self._run_at_m(time_s) - self._layback_m
        return np.asarray(np.degrees(np.interp(run_m, self._run_m, self._heading_rad)) % 360)

    def _run_at_m(self, time_s: ArrayLike) -> Float64s:
        return np.asarray(np.interp(np.asarray(time_s, float), self._time_s, self._run_m[1:]))

    def _has_headings(self) -> bool:
        """Throughout: a compass that fell silent must not hold its last heading for ever."""
        times_s = self.log.heading_time_s
        wanted_s = self._time_s[covers(self.log.time_s, self._time_s)]
        return len(times_s) > 0 and bool(covers(times_s, wanted_s).all())


def covers(logged_s: Float64s, time_s: Float64s) -> Mask:
    """Whether each time lies near a logged one, or in a gap that is short enough to bridge."""
    bounded_s = np.r_[-np.inf, logged_s, np.inf]
    after = np.searchsorted(bounded_s, time_s)
    since_s, until_s = time_s - bounded_s[after - 1], bounded_s[after] - time_s
    return (np.minimum(since_s, until_s) <= _REACH_S) | (since_s + until_s <= _LONGEST_GAP_S)


def refuse_elsewhen(log: ShipLog, time_s: Float64s, start: datetime | None) -> None:
    """Raise InputError if the log covers none of these times."""
    if covers(log.time_s, time_s).any():
        return

    def span(times_s: Float64s) -> str:
        if start is None:
            return f"{times_s[0]:g} to {times_s[-1]:g} s"
        first, last = (start + timedelta(seconds=times_s[end]) for end in (0, -1))
        return f"{first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S} UTC"

    raise InputError(
        f"{log.name} covers {span(log.time_s)}, and has no fix for the recording's "
        f"{span(time_s)}. Check the log, and the recording's start or UTC offset."
    )


def _glitches(log: ShipLog) -> Mask:
    metres_per_deg = 111_000
    east_deg = (np.diff(log.longitude_deg) + 180) % 360 - 180
    moved_deg = np.hypot(
        np.diff(log.latitude_deg), east_deg * np.cos(np.radians(log.latitude_deg[1:]))
    )
    wild = moved_deg * metres_per_deg > _FASTEST_MPS * np.maximum(np.diff(log.time_s), 1)
    return np.r_[False, wild] & np.r_[wild, False]


def _smoothed(
    nodes_s: Float64s, time_s: Float64s, values: Float64s, over_s: float = _SMOOTHING_S
) -> Float64s:
    """The mean about each node of the line through the values, which goes on past either end."""
    offsets_s = np.linspace(-0.5, 0.5, 21) * over_s
    if len(time_s) > 1:
        # Reflected through its end, a straight run stays straight.
        head, tail = (np.abs(time_s - time_s[end]) <= _SMOOTHING_S for end in (0, -1))
        head[:2] = tail[-2:] = True
        time_s, values = (
            np.r_[2 * v[0] - v[head][:0:-1], v, 2 * v[-1] - v[tail][-2::-1]]
            for v in (time_s, values)
        )
    return np.asarray(np.interp(nodes_s[:, None] + offsets_s, time_s, values).mean(axis=1))
