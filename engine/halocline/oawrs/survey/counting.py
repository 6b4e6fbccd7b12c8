"""From patches that the pings bear out to shoals with their fish, and point targets."""

import math
from dataclasses import dataclass, replace

import numpy as np

from halocline.array_types import Mask
from halocline.oawrs.beamforming.beams import Beams
from halocline.oawrs.contacts.contact import EchoContact, Outline
from halocline.oawrs.maps.earth import LatLon, to_earth
from halocline.oawrs.maps.levels import LevelScale
from halocline.oawrs.maps.measuring import cell_at
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.sea.sea_settings import SeaSettings
from halocline.oawrs.survey.patches import Patch, Support
from halocline.oawrs.survey.survey_map import Shoal, fish_interval
from halocline.oawrs.survey.survey_settings import SurveySettings

_LEAST_SHARE = 0.7  # a mirror image shows only in the pings of one heading
_LEAST_SCORE = 0.99


@dataclass(frozen=True, kw_only=True, eq=False)
class Lister:
    grid: MapGrid
    beams: Beams  # ranges and bearings are given from its first frame
    levels: LevelScale
    ping: int
    origin_deg: LatLon | None
    side_unknown: Mask
    calibrated: bool
    survey: SurveySettings
    sea: SeaSettings

    def believes(self, support: Support) -> bool:
        shown = support.scale > 0 and support.share >= _LEAST_SHARE
        return shown and self._score(support) >= _LEAST_SCORE

    def is_fleeting(self, patch: Patch, support: Support) -> bool:
        """Whether it would be a shoal, had it stayed."""
        return not (patch.is_point or self.believes(support)) and self.believes(
            replace(support, share=1.0)
        )

    def shoal(self, number: int, patch: Patch, support: Support) -> Shoal:
        cell_m2, outline_m = self.grid.cell_m**2, self._outline(patch)
        area_m2 = len(patch.core[0]) * cell_m2
        section_m2 = support.scale * float(patch.excess.sum()) * cell_m2
        side_known = self._side_known(patch)
        perimeter_m = np.hypot(*np.diff([*outline_m, outline_m[0]], axis=0).T).sum()
        area_error_m2 = float(perimeter_m) * self.grid.cell_m / 2
        counts: dict[str, float] = {}
        for name, per_m2, more in (("fish", 1.0, 0.0), ("fish_per_m2", area_m2, area_error_m2)):
            error = math.hypot(support.error / support.scale, more / area_m2)
            counted = fish_interval(section_m2 / per_m2, error, self.survey, self.sea)
            if self.calibrated and counted:
                fish, low, high = counted
                low, high = (low, high) if side_known else (0.0, 2 * high)
                counts |= {name: fish, f"{name}_low": low, f"{name}_high": high}
        strength = section_m2 / area_m2 + patch.surroundings
        return Shoal(
            id=number,
            **self._place(patch),
            area_m2=area_m2,
            area_error_m2=area_error_m2,
            level_db=10 * math.log10(strength),
            contrast_db=10 * math.log10(strength / patch.surroundings),
            **counts,
            side_known=side_known,
            score=self._score(support),
            outline_m=outline_m,
        )

    def target(self, number: int, patch: Patch, support: Support) -> EchoContact:
        place, pose, cell_m2 = self._place(patch), self.beams.frames[0].pose, self.grid.cell_m**2
        range_m, bearing_deg, side = map(float, pose.to_polar(place["east_m"], place["north_m"]))
        east_m, north_m = place["east_m"] - pose.east_m, place["north_m"] - pose.north_m
        section = support.scale * float(patch.excess.sum())
        return EchoContact(
            id=number,
            ping=self.ping,
            **place,
            side="right" if side > 0 else "left",
            side_known=self._side_known(patch),
            range_m=range_m,
            distance_m=math.hypot(east_m, north_m),
            bearing_deg=bearing_deg,
            azimuth_deg=math.degrees(math.atan2(east_m, north_m)) % 360,
            level_db=self._echo_db(place["east_m"], place["north_m"]),
            target_strength_db=10 * math.log10(section * cell_m2) if self.calibrated else None,
            snr_db=10 * math.log10(section / len(patch.core[0]) / patch.surroundings),
            score=self._score(support),
            area_m2=len(patch.core[0]) * cell_m2,
            outline_m=self._outline(patch),
        )

    def _echo_db(self, east_m: float, north_m: float) -> float:
        """The peak of a place's compressed echo, from the CBF row that holds it in each ping."""
        beams, peaks = self.beams, []
        for frame in beams.frames:
            range_m, bearing_deg, side = frame.pose.to_polar(east_m, north_m)
            turned_deg = 180 - bearing_deg if beams.full_circle and side > 0 else bearing_deg
            row, beam = cell_at(beams, float(turned_deg), float(range_m))
            near = self.levels.gained(frame.cbf)[max(row - 1, 0) : row + 2, beam]
            peaks.append(np.nan_to_num(near).max() / (beams.echo_rows or 1))
        return float(self.levels.db(np.array([np.mean(peaks)]))[0])

    def _score(self, support: Support) -> float:
        chances = math.log(math.prod(self.grid.shape))
        return 1 - math.exp(min(chances - support.evidence, 0))

    def _side_known(self, patch: Patch) -> bool:
        return bool(self.side_unknown[patch.core].mean() < 0.5)

    def _place(self, patch: Patch) -> dict[str, float]:
        centre = complex(np.average(self.grid.places[patch.cells], weights=patch.excess))
        place = {"east_m": centre.real, "north_m": centre.imag}
        if self.origin_deg is not None:
            on_earth = to_earth(self.origin_deg, centre.real, centre.imag)
            place |= zip(("latitude_deg", "longitude_deg"), on_earth, strict=True)
        return place

    def _outline(self, patch: Patch) -> Outline:
        import cv2

        # On finer cells, a contour through the outermost ones follows the patch's edge.
        fine, (rows, columns) = 4, patch.core
        inside = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), np.uint8)
        inside[rows - rows.min(), columns - columns.min()] = 1
        inside = inside.repeat(fine, axis=0).repeat(fine, axis=1)
        contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        longest = max(contours, key=cv2.contourArea)
        smooth = cv2.approxPolyDP(longest, 0.75 * fine, closed=True)
        corners = (smooth if len(smooth) > 3 else longest)[:, 0]
        first = self.grid.places[rows.min(), columns.min()]
        corners_m = ((corners + 0.5) / fine - 0.5) * self.grid.cell_m + [first.real, first.imag]
        return tuple(map(tuple, corners_m.tolist()))
