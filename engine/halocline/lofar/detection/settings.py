"""The rival methods of line detection, and the settings that drive them."""

import math
from dataclasses import dataclass

from halocline.errors import InputError
from halocline.lofar.detection.frontend.suppressors import SUPPRESSORS
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.detection.tile import Finder
from halocline.methods import Method, Methods
from halocline.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class Detector(Method):
    suppression: str  # its default
    tile_cells: int  # the widest band that it searches at once

    def prepare(self, weights: str | None) -> tuple[Finder, NoiseLaw]:
        """The function that searches a tile, and the law of its scores on noise."""
        return self.load()(weights)


METHODS = Methods(
    "Method",
    {
        "tracker": Detector(
            label="Tracker",
            help="Bayesian track-before-detect. It follows the phase of each line and of its "
            "harmonics, over windows of many lengths. It finds the faintest lines.",
            suppression="adaptive",
            tile_cells=256,
            entry="halocline.lofar.detection.tracker.bank:prepare",
        ),
        "drnet": Detector(
            label="DRNet",
            help="The paper's network: one decoder says whether a lofargram holds lines, and the "
            "other draws them. It can be fine-tuned on your own recordings.",
            suppression="ainp",
            tile_cells=128,
            entry="halocline.lofar.detection.drnet.inference:prepare",
        ),
        "hmm": Detector(
            label="Viterbi HMM",
            help="The classical best path through the lofargram: simple, fast, and a cross-check.",
            suppression="ainp",
            tile_cells=256,
            entry="halocline.lofar.detection.hmm:prepare",
        ),
    },
)


@dataclass(frozen=True, kw_only=True)
class DetectionSettings(Settings, key="detection"):
    """How lines are searched for. The defaults suit ships and boats below 200 Hz.

    Examples
    --------
    >>> lofar.DetectionSettings(band_hz=(0, 400), false_alarm=0.001).method
    'tracker'
    """

    method: str = setting(
        "tracker",
        help="How lines are found.",
        choices=METHODS,
    )
    suppression: str | None = setting(
        None,
        help="How impulses are suppressed first. By default, as suits the method.",
        choices=SUPPRESSORS,
    )
    false_alarm: float = setting(
        0.01,
        help="The chance of any detection in 128 by 128 cells of noise.",
        low=1e-12,
        high=0.5,
        label="False-alarm rate",
    )
    band_hz: tuple[float, float] | None = setting(
        None, help="The band to search. By default 0 to 200 Hz, or to Nyquist if lower.", low=0
    )
    resolution_hz: float | None = setting(
        None,
        help="The width of a cell. The tracker also searches bins of down to a thirty-second of "
        "it, so it seldom needs changing. By default 1 Hz, but finer below 100 samples a second "
        "and coarser for less than 4 s of sound.",
        low=1e-4,
        high=1e6,
        label="Cell width",
        advanced=True,
    )
    time_step_s: float | None = setting(
        None, help="The length of a cell. By default one over its width.", low=1e-6, advanced=True
    )
    channel: int = setting(0, help="The channel to search, counted from 0.", low=0)
    all_channels: bool = setting(False, help="Search every channel, and not only that one.")
    noise_stretch_s: tuple[float, float] | None = setting(
        None,
        help="Start and end of a stretch without lines, on which the threshold is recalibrated.",
        low=0,
        advanced=True,
        unset="none",
    )
    weights: str | None = setting(
        None,
        help="Your own weights for DRNet.",
        file="Weights (*.safetensors)",
        advanced=True,
        unset="shipped",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, limits in (("band", self.band_hz), ("noise stretch", self.noise_stretch_s)):
            if limits is not None and limits[0] >= limits[1]:
                raise InputError(
                    f"The {name} must end above its start, not run from "
                    f"{limits[0]:g} to {limits[1]:g}."
                )

    @property
    def threshold(self) -> float:
        """The score that a finding must pass."""
        return -math.log(self.false_alarm)

    @property
    def suppressor(self) -> str:
        """The suppression that is in force."""
        return self.suppression or METHODS[self.method].suppression


@dataclass(frozen=True, kw_only=True)
class DRNetSettings(Settings):
    labels: tuple[str, ...] = setting(
        (),
        help="JSON exports of the Lofargram tab. It learns from their accepted tracks and marked "
        "noise, in the recordings that they name.",
        file="Exported lines (*.json)",
    )
    width: int = setting(
        24, help="Channels in the first stage. The paper has 64.", low=4, high=128, advanced=True
    )
    validation_examples: int | None = setting(
        None,
        help="Noise-only lofargrams that set the threshold. By default 4000 on a GPU, else 200.",
        low=8,
        high=20_000,
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class FloorSettings(Settings):
    showings: int = setting(
        4, help="How often each simulated tile is learned from.", low=1, high=12, advanced=True
    )
