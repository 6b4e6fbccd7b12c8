"""The places of the array and of the source at any time, from their ships' logs."""

from datetime import datetime
from pathlib import Path

import numpy as np

from halocline.array_types import Complex128s, Float64s, Mask
from halocline.io.setups import ArraySetup
from halocline.oawrs.array.ship_logs import read_log
from halocline.oawrs.array.tow_settings import TowSettings
from halocline.oawrs.array.track import TowTrack
from halocline.oawrs.array.wake import Wake, covers, refuse_elsewhen
from halocline.oawrs.maps.earth import from_earth, to_earth

_TURNING_S = 10.0  # about as long as echoes take to return
_TRACK_STEP_S, _MOST_TRACK_POINTS = 1.0, 4000


class Voyage:
    """Times are seconds from the recording's `start`, and places east + j north in metres."""

    def __init__(
        self,
        settings: TowSettings,
        start: datetime | None,
        span_s: tuple[float, float],
        setup: ArraySetup,
    ) -> None:
        count = int(np.clip((span_s[1] - span_s[0]) / _TRACK_STEP_S + 1, 2, _MOST_TRACK_POINTS))
        self._setup, self._track_s = setup, np.linspace(*span_s, count)
        log = source_log = read_log(Path(settings.navigation), start)
        if settings.source_navigation:
            source_log = read_log(Path(settings.source_navigation), start)
        for each in (log, source_log):
            refuse_elsewhen(each, self._track_s, start)
        near = int(np.abs(log.time_s - span_s[0]).argmin())
        self._origin_deg = float(log.latitude_deg[near]), float(log.longitude_deg[near])
        self._array = Wake(log, self._origin_deg, span_s, settings.layback_m)
        self._source: Wake | None = None
        self._mooring_m: complex | None = None
        if settings.source_mooring_deg:
            self._mooring_m = complex(
                *from_earth(self._origin_deg, *settings.source_mooring_deg)[:2]
            )
        elif settings.source_navigation or not (setup.source_east_m or setup.source_north_m):
            self._source = Wake(source_log, self._origin_deg, span_s, settings.source_layback_m)

    @property
    def remarks(self) -> list[str]:
        name, steered_by = self._array.log.name, self._array.steered_by
        if not steered_by:
            return [
                f"{name} has no heading and shows no movement, so the recording's axis is kept."
            ]
        return [f"Placed by {name}, with the array along the ship's {steered_by}."]

    def direct_travel_s(self, heard_s: Float64s) -> tuple[Float64s, Float64s]:
        """How long sound took from the source to the array, and how fast that time was growing."""

        def travel_s(at_s: Float64s) -> Float64s:
            array_m, took_s = self._array.place_m(at_s), np.zeros(len(at_s))
            for _ in range(2):
                source_m = self._source_m(at_s - took_s)
                took_s = np.abs(source_m - array_m) / self._setup.sound_speed_mps
            return took_s

        return travel_s(heard_s), (travel_s(heard_s + 1) - travel_s(heard_s - 1)) / 2

    def first_covered_s(self, time_s: Float64s) -> Float64s:
        """These times, or for any before the logs begin, that beginning."""
        return np.maximum(time_s, self._track_s[self._covered(self._track_s).argmax()])

    def placed(
        self, time_s: Float64s, offset_deg: float, *, tracked: bool = True
    ) -> tuple[dict[str, Float64s], TowTrack | None]:
        """A recording's `navigation` for pings at these times, and the track. NaN is unknown."""
        known, on_track = self._covered(time_s), self._covered(self._track_s)
        array_m, axis_deg = self._array.place_m(time_s), self._axis_deg(time_s, offset_deg)
        first_m = array_m[known.argmax()]
        source_m = self._source_m(time_s) - array_m
        array_mps = self._array.velocity_mps(time_s)
        source_mps = (self._source_m(time_s + 1) - self._source_m(time_s - 1)) / 2
        turned_deg = self._axis_deg(time_s + _TURNING_S, offset_deg) - axis_deg
        turn_deg_per_s = ((turned_deg + 180) % 360 - 180) / _TURNING_S
        navigation = {"axis_deg": axis_deg, "turn_deg_per_s": turn_deg_per_s}
        vectors = {"array_{}_m": array_m - first_m, "source_{}_m": source_m}
        vectors |= {"array_{}_mps": array_mps, "source_{}_mps": source_mps}
        for name, values in vectors.items():
            navigation |= {name.format("east"): values.real, name.format("north"): values.imag}
        places = [to_earth(self._origin_deg, place.real, place.imag) for place in array_m.tolist()]
        navigation["latitude_deg"], navigation["longitude_deg"] = np.transpose(places)
        navigation = {name: np.where(known, values, np.nan) for name, values in navigation.items()}
        if not tracked:
            return navigation, None
        path_m, source_path_m = (
            np.where(on_track, place_m(self._track_s) - first_m, complex(np.nan, np.nan))
            for place_m in (self._array.place_m, self._source_m)
        )
        return navigation, TowTrack(
            time_s=self._track_s,
            east_m=path_m.real,
            north_m=path_m.imag,
            axis_deg=np.where(on_track, self._axis_deg(self._track_s, offset_deg), np.nan),
            source_east_m=source_path_m.real,
            source_north_m=source_path_m.imag,
        )

    def _covered(self, time_s: Float64s) -> Mask:
        wakes = filter(None, (self._array, self._source))
        return np.asarray(np.all([covers(wake.log.time_s, time_s) for wake in wakes], axis=0))

    def _axis_deg(self, time_s: Float64s, offset_deg: float) -> Float64s:
        if not self._array.steered_by:
            return np.full(len(time_s), self._setup.axis_deg % 360)
        return (self._array.heading_deg(time_s) + offset_deg) % 360

    def _source_m(self, time_s: Float64s) -> Complex128s:
        if self._source is not None:
            return self._source.place_m(time_s)
        if self._mooring_m is not None:
            return np.full(len(time_s), self._mooring_m)
        beside_m = complex(self._setup.source_east_m, self._setup.source_north_m)
        return self._array.place_m(time_s) + beside_m
