"""What the imaging job gives: a list of contacts, and the pictures that are its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.writing.output import refuse_overwriting
from halocline.oawrs.array.track import TowTrack
from halocline.oawrs.beamforming.beams import Beams, Image
from halocline.oawrs.beamforming.forming import ArraySource
from halocline.oawrs.contacts.contact import BearingContact, Contact, EchoContact
from halocline.oawrs.exports import drawing, geotiff, hdf5, lists
from halocline.oawrs.maps import measuring
from halocline.oawrs.maps.charting import MapChart
from halocline.oawrs.maps.earth import LatLon
from halocline.oawrs.maps.levels import LevelScale
from halocline.oawrs.settings import Recipe
from halocline.oawrs.survey.layers import survey_layers
from halocline.oawrs.survey.survey_map import Shoal, SurveyMap
from halocline.progress import Progress, silent
from halocline.results.formats import Format, Formats
from halocline.results.result import BaseResult, Variable
from halocline.settings import files_named

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LIST_FORMATS = (
    Format(label="JSON", suffixes=(".json",), write=lists.write_list, whole=True),
    Format(label="CSV", suffixes=(".csv",), write=lists.write_table),
    Format(label="GeoJSON", suffixes=(".geojson",), write=lists.write_geojson),
)
_WHOLE = Format(label="HDF5", suffixes=(".h5", ".hdf5"), write=hdf5.write_whole, whole=True)
_MAPS = Format(label="GeoTIFF", suffixes=(".tif", ".tiff"), write=geotiff.write_maps)


def _of_all_pings(label: str, suffix: str, writer: str, *, whole: bool = False) -> Format:
    """Their writers run the imaging job, and so are named and not imported."""

    def write(result: "Result", path: Path, progress: Progress = silent) -> None:
        resolve_name(f"halocline.oawrs.exports.all_pings:{writer}")(result, path, progress)

    return Format(label=label, suffixes=(suffix,), write=write, whole=whole, slow=True)


SHOWN_FORMATS = Formats(_WHOLE, *_LIST_FORMATS, _MAPS)
ALL_PINGS_FORMATS = Formats(
    _of_all_pings("HDF5, all pings", ".pings.h5", "write_stack", whole=True),
    _of_all_pings("CSV, all pings", ".pings.csv", "write_table"),
    _of_all_pings("GeoJSON, all pings", ".pings.geojson", "write_geojson"),
    _of_all_pings("Film, all pings", ".mp4", "write_film"),
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Findings(BaseResult):
    """The list without the pictures, which is what a JSON file of a `Result` holds.

    Attributes
    ----------
    active
        Whether the contacts are `EchoContact`s. Those of passive data are `BearingContact`s.
    shoals, survey_unit
        A survey's `Shoal`s, the largest first, and the unit of their levels, or "" if none.
    origin_deg
        Latitude and longitude of the map's origin, if they are known.
    start_time
        When the recording began, in UTC, if that is known.
    notices
        What was found out about the array, and what was assumed.

    Examples
    --------
    >>> ships = oawrs.simulate(oawrs.SceneSettings(scene="ships", elements=32, duration_s=5))
    >>> oawrs.image(ships, method="cbf").save("ships.json")
    >>> halocline.load("ships.json").active
    False
    """

    job = "image"

    active: bool
    contacts: tuple[Contact, ...] = ()
    shoals: tuple[Shoal, ...] = ()
    level_unit: str
    survey_unit: str = ""
    origin_deg: LatLon | None = None
    start_time: datetime | None = None
    notices: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        if self.survey_unit:
            return lists.SURVEY_COLUMNS
        return lists.ECHO_COLUMNS if self.active else lists.BEARING_COLUMNS

    @property
    def echoes(self) -> list[EchoContact]:
        return [contact for contact in self.contacts if isinstance(contact, EchoContact)]

    @property
    def bearing_tracks(self) -> list[BearingContact]:
        return [contact for contact in self.contacts if isinstance(contact, BearingContact)]

    @classmethod
    def formats(cls) -> Formats:
        return Formats(*_LIST_FORMATS)

    def summary(self) -> dict[str, Any]:
        listed = len({contact.id for contact in self.contacts})
        counts = [shoal.fish for shoal in self.shoals if shoal.fish is not None]
        surveyed: dict[str, Any] = {"shoals": len(self.shoals)} if self.survey_unit else {}
        surveyed |= {"fish": int(float(f"{sum(counts):.3g}"))} if counts else {}
        return {"contacts": listed, **surveyed, "notes": " ".join(self.notices)}

    def rows(self) -> list[dict[str, Any]]:
        contacts = [lists.contact_row(contact) for contact in self.contacts]
        if not self.survey_unit:
            return contacts
        shoals = [{"kind": "shoal"} | lists.shoal_row(shoal) for shoal in self.shoals]
        rows = shoals + [{"kind": "contact"} | row for row in contacts]
        return [dict.fromkeys(self.columns) | row for row in rows]

    def variables(self) -> Mapping[str, Variable]:
        return {}

    def draw(self, figure: "Figure") -> None:
        drawing.mark_contacts(figure.subplots(), self)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Findings):
    """The contacts of a recording, with its conventional and deconvolved images.

    Attributes
    ----------
    contacts
        `EchoContact`s, or for passive data `BearingContact`s, the strongest first.
    polar
        "cbf" and "deconvolved", in decibels of `level_unit`, on `beams.rows` (metres of range, or
        seconds) and `beams.bearing_deg`.
    map
        The same as `map.images`, on `map.north_m` and `map.east_m`. Passive data has None.
    images, marks
        For each of `beams.frames`: the two in linear intensity before any gain, and the flags of
        the deconvolved cells that cannot be trusted.
    survey
        The `SurveyMap`, if the pings were inverted together.
    track
        The array's path, if it moved.
    source
        The recording. A loaded result has None, and `origin.open()` opens it.

    Examples
    --------
    >>> scene = oawrs.SceneSettings(scene="points", elements=32, duration_s=3, pulse_s=0.25)
    >>> oawrs.image(oawrs.simulate(scene), method="cbf", pixel_m=50).save("points.h5")
    >>> sorted(halocline.load("points.h5").map.images)
    ['cbf', 'deconvolved']
    """

    recipe: Recipe
    beams: Beams
    levels: LevelScale
    polar: Mapping[str, Image]
    map: MapChart | None
    images: Mapping[str, Sequence[Image]]
    marks: Sequence[NDArray[np.uint8]] = ()
    survey: SurveyMap | None = None
    track: TowTrack | None = None
    source: ArraySource | None = None

    @classmethod
    def formats(cls) -> Formats:
        return Formats(*SHOWN_FORMATS, *ALL_PINGS_FORMATS)

    def summary(self) -> dict[str, Any]:
        beams, listed = self.beams, super().summary()
        if self.survey is not None:
            return listed
        bearing_deg, row = measuring.strongest(beams, self.polar["cbf"])
        return {
            "contacts": listed["contacts"],
            "rows": len(beams.rows),
            "beams": len(beams.bearing_deg),
            "strongest_bearing_deg": round(bearing_deg, 2),
            "strongest_range_m" if beams.active else "strongest_time_s": float(f"{row:.5g}"),
        } | listed

    def variables(self) -> Mapping[str, Variable]:
        maps = self.map_variables().items()
        named = {name if len(v.axes) == 1 else f"map_{name}": v for name, v in maps}
        return self.polar_variables() | named

    def polar_variables(self) -> dict[str, Variable]:
        rows, unit = ("range_m", "m") if self.active else ("time_s", "s")
        axes = (rows, "bearing_deg")
        variables = {
            rows: Variable((rows,), self.beams.rows, unit),
            "bearing_deg": Variable(("bearing_deg",), self.beams.bearing_deg, "degree"),
        }
        variables |= {name: Variable(axes, db, self.level_unit) for name, db in self.polar.items()}
        if self.marks:
            variables["marks"] = Variable(axes, np.bitwise_or.reduce(self.marks))
        return variables

    def map_variables(self) -> dict[str, Variable]:
        if self.map is None:
            return {}
        axes = {"north_m": self.map.north_m, "east_m": self.map.east_m}
        variables = {name: Variable((name,), values, "m") for name, values in axes.items()}
        for name, level_db in self.map.images.items():
            variables[name] = Variable(tuple(axes), level_db, self.level_unit)
        if self.survey is not None:
            variables |= survey_layers(self.survey, self.recipe, self.map)
        return variables

    def draw(self, figure: "Figure") -> None:
        drawing.draw_result(figure, self)


def write_hdf5(path: str | PathLike[str], result: Result) -> None:
    """Save the whole result as HDF5, whatever the suffix. `result.save` goes by the suffix.

    Examples
    --------
    >>> ships = oawrs.simulate(oawrs.SceneSettings(scene="ships", elements=16, duration_s=2))
    >>> oawrs.write_hdf5("record.h5", oawrs.image(ships, method="cbf"))
    """
    _write(_WHOLE, Path(path), result)


def write_geotiff(path: str | PathLike[str], result: Result) -> None:
    """Save the maps as the bands of a GeoTIFF. It needs the array's latitude and longitude.

    Examples
    --------
    >>> scene = oawrs.SceneSettings(scene="points", elements=16, duration_s=2, pulse_s=0.25)
    >>> oawrs.write_geotiff("map.tif", oawrs.image(oawrs.simulate(scene), method="cbf", pixel_m=50))
    """
    _write(_MAPS, Path(path), result)


def _write(chosen: Format, path: Path, result: Result) -> None:
    refuse_overwriting(path, [*result.origin.paths, *files_named(*result.settings)])
    chosen.write(result, path)
