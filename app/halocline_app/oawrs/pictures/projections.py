"""The three ways of laying out an image of bearing by range or time. Free of Qt."""

from collections.abc import Sequence

import numpy as np

from halocline.array_types import Float64s, Floats
from halocline.oawrs import BearingContact, EchoContact
from halocline.oawrs.maps.measuring import Point
from halocline.oawrs.maps.true_bearing import TrueBearings
from halocline_app.oawrs.pictures import guides
from halocline_app.oawrs.pictures.guides import Line
from halocline_app.oawrs.pictures.making import MethodPicture

Raster = tuple[Floats, Float64s, Float64s]  # values [y, x], x and y


class Polar:
    """As it was formed."""

    def __init__(self, cbf: MethodPicture) -> None:
        self.beams, self.placing = cbf.beams, cbf.placing

    def raster(self, picture: MethodPicture) -> Raster | None:
        return self._laid_out(picture.polar)

    def shade(self, picture: MethodPicture) -> Floats | None:
        """The share of each of the raster's cells that cannot be trusted."""
        grey = picture.doubt.grey if picture.doubt else None
        return None if grey is None else np.nan_to_num(self._laid_out(grey)[0])

    def lines(self, lines: Sequence[Line]) -> list[Line]:
        """Lines of bearing and row, at each place where they show."""
        return [guides.unjoined(self.placing.wrapped(x), y) for x, y in lines]

    def to_polar(self, x: float, y: float) -> Point:
        return x, y

    def echo(self, contact: EchoContact) -> Point:
        return contact.bearing_deg, contact.range_m

    def path(self, contact: BearingContact) -> list[Line]:
        return self.lines([(np.array(contact.bearings_deg), np.array(contact.times_s))])

    def _laid_out(self, image: Floats) -> Raster:
        return image, self.beams.bearing_deg, self.beams.rows


class NorthUp(Polar):
    """The map."""

    def raster(self, picture: MethodPicture) -> Raster | None:
        chart = picture.map
        return (chart.images[picture.name], chart.east_m, chart.north_m) if chart else None

    def shade(self, picture: MethodPicture) -> Floats | None:
        return picture.doubt.map if picture.doubt else None

    def lines(self, lines: Sequence[Line]) -> list[Line]:
        return guides.onto_map(self.placing, lines)

    def to_polar(self, x: float, y: float) -> Point:
        range_m, bearing_deg, _ = self.placing.to_polar(x, y)
        return float(bearing_deg), float(range_m)

    def echo(self, contact: EchoContact) -> Point:
        return contact.east_m, contact.north_m


class FromNorth(Polar):
    """A passive record in true bearing."""

    def __init__(self, cbf: MethodPicture) -> None:
        super().__init__(cbf)
        self._true = TrueBearings.of(cbf.beams, cbf.track, cbf.recipe.map.side)

    def lines(self, lines: Sequence[Line]) -> list[Line]:
        return [guides.unjoined(true, y) for x, y in lines for true in self._true.to_true(x, y)]

    def to_polar(self, x: float, y: float) -> Point:
        return float(self._true.to_bearing(x, y)), y

    def path(self, contact: BearingContact) -> list[Line]:
        if contact.azimuths_deg is None:
            return super().path(contact)
        return [guides.unjoined(np.array(contact.azimuths_deg), np.array(contact.times_s))]

    def _laid_out(self, image: Floats) -> Raster:
        return self._true.turned(image), self._true.azimuth_deg, self.beams.rows
