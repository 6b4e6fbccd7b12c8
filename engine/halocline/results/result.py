"""The base of every job's result."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.writing.output import plain, provenance, refuse_overwriting
from halocline.results.formats import Formats
from halocline.results.protection import check_output
from halocline.settings import Settings, files_named

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame
    from xarray import Dataset


@dataclass(frozen=True, eq=False)
class Variable:
    """An array with named axes. One that is named after its only axis is that axis."""

    axes: tuple[str, ...]
    values: NDArray[Any]
    unit: str = ""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BaseResult(ABC):
    """A short list that is the answer, and the arrays that are its evidence.

    A subclass is a dataclass with `repr=False`, and has its reader in `loading.READERS`.
    """

    job: ClassVar[str]  # the command that makes it, and its lasting name in files
    columns: ClassVar[tuple[str, ...]] = ()  # of its list, so that an empty table has them too

    origin: Origin = field(default_factory=Origin)
    settings: tuple[Settings, ...] = ()

    @classmethod
    @abstractmethod
    def formats(cls) -> Formats: ...

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """A few named values, for `repr`, the command's last line and a batch's table."""

    @abstractmethod
    def rows(self) -> Sequence[Mapping[str, Any]]:
        """The list, with one flat record for each item."""

    @abstractmethod
    def variables(self) -> Mapping[str, Variable]: ...

    @abstractmethod
    def draw(self, figure: "Figure") -> None:
        """Draw the evidence, with the list marked on it."""

    def __repr__(self) -> str:
        told = {name: value for name, value in self.summary().items() if value not in (None, "")}
        about = f" of {self.origin.paths[0].name}" if self.origin.paths else ""
        listed = ", ".join(f"{name} {value}" for name, value in told.items())
        return " ".join(f"<{type(self).__name__}{about}: {listed}>".split())

    def header(self) -> dict[str, Any]:
        """What a stored result begins with: its job, versions, settings and recording."""
        return plain({"job": self.job, **provenance(*self.settings), "origin": asdict(self.origin)})

    def save(self, path: str | PathLike[str]) -> None:
        """Write it in the format that the suffix names. It never replaces a recording."""
        path = Path(path)
        refuse_overwriting(path, [*self.origin.paths, *files_named(*self.settings)])
        check_output(path)
        self.formats().for_path(path).write(self, path)

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw it on `figure`, or on a new Matplotlib figure, and return that."""
        if figure is None:
            figure = _extra("matplotlib.pyplot").figure(figsize=(10, 5), layout="constrained")
        self.draw(figure)
        return figure

    def to_dataframe(self) -> "DataFrame":
        """The list as a pandas table, with a row for each item."""
        rows = self.rows()
        return _extra("pandas").DataFrame(rows, columns=None if rows else self.columns)

    def to_xarray(self) -> "Dataset":
        """The arrays as an xarray dataset, with named axes and units."""
        variables = {
            name: (each.axes, each.values, {"units": each.unit} if each.unit else {})
            for name, each in self.variables().items()
        }
        return _extra("xarray").Dataset(variables, attrs={"job": self.job})


def _extra(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which comes with Halocline's `notebook` extra. Install it."
        ) from error
