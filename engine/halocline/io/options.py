"""What a person can say about a file that does not describe itself."""

from dataclasses import dataclass

from halocline.io.recordings import ArraySetup, CameraSetup, SoundSetup
from halocline.settings import Settings, setting

SETUPS: dict[str, type[Settings]] = {
    "array": ArraySetup,
    "sound": SoundSetup,
    "cameras": CameraSetup,
}


@dataclass(frozen=True, kw_only=True)
class ImportOptions(Settings):
    dataset: str | None = setting(
        None, help="The variable that holds the samples in an HDF5, netCDF-4 or MATLAB file."
    )
    time_axis: int | None = setting(
        None, help="The axis along which time runs, counted from 0.", low=0, high=31
    )
    axes: str | None = setting(
        None,
        help="What each axis of the dataset is, in order, such as ping,time,element. The names "
        "are time, element, ping; channel, block; row, col, camera, y, x, colour.",
    )
    grid: tuple[int, int] | None = setting(
        None,
        help="The rows and columns of cameras, which the views fill row by row.",
        low=1,
        high=1000,
    )
    colour_order: str = setting(
        "rgb", help="The order of the colours in a dataset of frames.", choices=("rgb", "bgr")
    )
    utc_offset_h: float | None = setting(
        None,
        help="How far the times in file names are ahead of UTC.",
        low=-14,
        high=14,
        label="UTC offset",
        unit="h",
        unset="none",
    )
