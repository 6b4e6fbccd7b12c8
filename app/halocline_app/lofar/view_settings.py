"""The tab's own settings; those of the analysis belong to the engine."""

from dataclasses import dataclass

from halocline.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class LofarView(Settings, key="lofargram_view"):
    layout: str = setting(
        "sideways",
        help="Which way time runs.",
        choices={"sideways": "Time runs to the right.", "waterfall": "The latest is at the top."},
    )
    show_tracks: bool = setting(True, label="Tracks", help="Draw tracks and annotations.")
    show_probability: bool = setting(
        False, label="Line probability", help="Tint each cell by the chance that a line is in it."
    )
    show_truth: bool = setting(
        False, label="Truth", help="Draw the lines that the simulator put in."
    )
    show_spectrum: bool = setting(
        True, label="Average spectrum", help="The mean spectrum of the time in view."
    )
    utc: bool = setting(True, label="UTC times", help="Show clock times, if the files give them.")
    compare: bool = setting(False, help="Show the sound before and after impulse suppression.")


@dataclass(frozen=True, kw_only=True)
class LineSearch(Settings, key="line_search"):
    find_lines: bool = setting(True, help="Run the detector over the whole recording.")
    recalibrate: bool = setting(
        True,
        label="Set threshold on marked noise",
        help="Recalibrate the threshold on the longest stretch that is marked as noise.",
    )
