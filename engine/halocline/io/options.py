"""What a person can say about a file that does not describe itself."""

from dataclasses import dataclass

from halocline.io.setups import ArraySetup, CameraSetup, SoundSetup
from halocline.settings import Settings, setting

SETUPS: dict[str, type[Settings]] = {
    "array": ArraySetup,
    "sound": SoundSetup,
    "cameras": CameraSetup,
}


@dataclass(frozen=True, kw_only=True)
class ImportOptions(Settings):
    """How to read files that leave something unsaid. Each field is also an option of the commands.

    Examples
    --------
    >>> np.save("fibre.npy", np.zeros((100, 800)))
    >>> options, rate = io.ImportOptions(time_axis=0), {"sample_rate_hz": 500}
    >>> io.open_recording("fibre.npy", kind="sound", options=options, overrides=rate).channels
    800
    """

    dataset: str | None = setting(
        None, help="The variable that holds the samples, in a file that has several."
    )
    time_axis: int | None = setting(
        None, help="The axis along which time runs, counted from 0.", low=0, high=31
    )
    axes: str | None = setting(
        None,
        help="What each axis of the dataset is, in order, such as ping,time,element. The names "
        "are time, element, ping; channel, block; row, col, camera, y, x, colour.",
    )
    positions: str | None = setting(
        None,
        help="The elements' positions: a table of x, y, z, of east, north, up, or of latitude and "
        "longitude; Acoular's XML; or StationXML.",
        file="Positions (*.csv *.txt *.tsv *.xlsx *.xml)",
        unset="none",
    )
    time_pattern: str | None = setting(
        None,
        help="Where the start time is in each file's name, such as %d%m%Y_%H%M%S. The word none "
        "joins the files end to end.",
    )
    utc_offset_h: float | None = setting(
        None,
        help="How far times that state no zone, as in most file names, are ahead of UTC.",
        low=-14,
        high=14,
        label="UTC offset",
        unit="h",
        unset="none",
    )
    skip_s: float = setting(
        0.0,
        help="Leave out this much at the start of each file, such as a recorder's start-up tones.",
        label="Skip at each start",
        low=0,
        high=1e6,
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
    bayer: str = setting(
        "none",
        help="For raw frames of a colour camera: the colours of the top left four pixels.",
        choices=("none", "rggb", "bggr", "grbg", "gbrg"),
        label="Bayer pattern",
    )
