"""The contacts of a set of beams: found first, and then placed and given their levels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.array.track import TowTrack
from halocline.oawrs.beamforming.beams import Beams
from halocline.oawrs.contacts.contact import BearingContact, Contact, EchoContact
from halocline.oawrs.contacts.echo_search import EchoPeak, find_echoes
from halocline.oawrs.contacts.row_peaks import Record
from halocline.oawrs.contacts.tracking import BearingTrack, follow
from halocline.oawrs.maps import earth
from halocline.oawrs.maps.geometry import SIDES, Pose
from halocline.oawrs.maps.levels import LevelScale
from halocline.oawrs.maps.placing import Placing
from halocline.oawrs.maps.true_bearing import TrueBearings
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress, portion, silent

_SIDE_NAMES = {-1: "left", 1: "right"}
_TELLING_TURN_DEG = 1.0  # by which the heading departs from a steady turn, to tell a source's side
_CLEARLY_STEADIER = 3.0


def list_contacts(
    beams: Beams,
    levels: LevelScale,
    recipe: Recipe,
    track: TowTrack | None = None,
    progress: Progress = silent,
) -> tuple[Contact, ...]:
    """The strongest first, ping by ping. An image that came beamformed has none."""
    false = recipe.contacts.false_contacts
    if not false or beams.response is None:
        return ()
    if not beams.active:
        axis_deg = TrueBearings.of(beams, track).axis_deg
        tracks = enumerate(follow(Record(beams), axis_deg, false, progress), 1)
        return tuple(
            _followed(n, one, beams, levels, axis_deg, recipe.map.side) for n, one in tracks
        )
    pings = [(frame.pose, echoes) for frame in beams.frames for echoes in frame.echoes]
    found: list[EchoContact] = []
    for index, (pose, echoes) in enumerate(pings):
        step = portion(progress, index / len(pings), (index + 1) / len(pings))
        cell_m = echoes.band.echo_width_s * echoes.aperture.sound_speed_mps / 2
        ping = _Ping(recipe.pings.ping + index, pose, cell_m, echoes.aperture.full_circle)
        for peak in find_echoes(beams, echoes, false, step):
            number = found[-1].id + 1 if found else 1
            found += _placed(number, peak, ping, beams, levels, recipe.map.side)
    return tuple(found)


@dataclass(frozen=True)
class _Ping:
    number: int
    pose: Pose
    cell_m: float
    side_known: bool


def _placed(
    number: int, peak: EchoPeak, ping: _Ping, beams: Beams, levels: LevelScale, side: str
) -> Iterator[EchoContact]:
    pose, range_m, origin_deg = ping.pose, peak.range_m, beams.origin_deg
    gain = np.interp(range_m, beams.rows, levels.row_gain)
    half_deg = float(beams.width_deg(peak.bearing_deg)) / 2
    across_deg = peak.bearing_deg + half_deg * np.array([-1, -0.5, 0, 0.5, 1])
    ranges_m = np.repeat([range_m - ping.cell_m / 2, range_m + ping.cell_m / 2], len(across_deg))
    for sign in Placing.of(beams, side, pose).signs:
        east_m, north_m = map(float, pose.to_map(range_m, peak.bearing_deg, sign))
        actual = int(pose.to_polar(east_m, north_m)[2])
        if not math.isfinite(east_m) or (beams.full_circle and actual not in SIDES[side]):
            continue
        corners = np.transpose(pose.to_map(ranges_m, np.r_[across_deg, across_deg[::-1]], sign))
        outline_m = tuple((east, north) for east, north in np.round(corners, 6).tolist())
        place_deg = earth.to_earth(origin_deg, east_m, north_m) if origin_deg else (None, None)
        yield EchoContact(
            id=number,
            ping=ping.number,
            east_m=east_m,
            north_m=north_m,
            latitude_deg=place_deg[0],
            longitude_deg=place_deg[1],
            side=_SIDE_NAMES[actual],
            side_known=ping.side_known,
            range_m=range_m,
            distance_m=float(pose.distance_m(range_m, peak.bearing_deg, sign)),
            bearing_deg=peak.bearing_deg,
            azimuth_deg=float(pose.compass_deg(peak.bearing_deg, sign, range_m)),
            level_db=float(levels.db(np.array(peak.intensity * gain))),
            snr_db=10 * math.log10(peak.over_background),
            score=math.exp(-peak.false_peaks),
            area_m2=abs(earth.signed_area_m2(outline_m)),
            outline_m=outline_m,
        )


def _followed(
    number: int,
    track: BearingTrack,
    beams: Beams,
    levels: LevelScale,
    axis_deg: Float64s,
    side: str,
) -> BearingContact:
    placing, rows = Placing.of(beams, side), slice(track.rows.start, track.rows.stop)
    bearing_deg = track.bearing_deg if beams.full_circle else np.clip(track.bearing_deg, -90, 90)
    azimuths = {sign: axis_deg[rows] + sign * (90 - bearing_deg) for sign in placing.signs}
    if len(azimuths) > 1:
        azimuths = _steadier(azimuths, axis_deg[rows], track)
    known = len(azimuths) == 1 and np.isfinite(axis_deg[rows]).all()
    sign, azimuth_deg = next(iter(azimuths.items()))
    return BearingContact(
        id=number,
        times_s=tuple(beams.rows[rows].tolist()),
        bearings_deg=tuple(placing.wrapped(bearing_deg).tolist()),
        azimuths_deg=tuple((azimuth_deg % 360).tolist()) if known else None,
        resolved=tuple(track.resolved.tolist()),
        side=_SIDE_NAMES[sign] if known and not beams.full_circle else "",
        level_db=float(levels.db(np.array(track.level))),
        snr_db=10 * math.log10(track.over_background),
        score=math.exp(-track.false_tracks),
    )


def _steadier(
    azimuths: dict[int, Float64s], axis_deg: Float64s, track: BearingTrack
) -> dict[int, Float64s]:
    """In a turn, a source's mirror image swings by twice as much, and so gives itself away."""
    used = track.resolved & np.isfinite(axis_deg)

    def wander_deg(angle_deg: Float64s) -> float:
        rows, unwrapped = np.flatnonzero(used), np.unwrap(angle_deg[used], period=360)
        return float(np.std(unwrapped - np.polyval(np.polyfit(rows, unwrapped, 1), rows)))

    if used.sum() < 8 or wander_deg(axis_deg) < _TELLING_TURN_DEG:
        return azimuths
    (least_deg, sign), (most_deg, _) = sorted((wander_deg(a), s) for s, a in azimuths.items())
    return {sign: azimuths[sign]} if most_deg > _CLEARLY_STEADIER * least_deg else azimuths
