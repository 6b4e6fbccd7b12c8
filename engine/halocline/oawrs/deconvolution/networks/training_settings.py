"""What each network can be trained for. Kept apart from the tasks, which import torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from halocline.oawrs.deconvolution.pattern import FEWEST_ELEMENTS, MOST_ELEMENTS
from halocline.oawrs.deconvolution.tapers import TAPERS
from halocline.settings import Settings, setting

if TYPE_CHECKING:
    pass

_CHANNEL_ERROR_HELP = (
    "The largest RMS error of the channels' gains to train on; 1 dB comes with 6.6° of phase error."
)


@dataclass(frozen=True, kw_only=True)
class UnrolledSettings(Settings):
    elements: int | None = setting(
        None,
        help="Train for this many elements only. By default the weights serve any array.",
        low=FEWEST_ELEMENTS,
        high=MOST_ELEMENTS,
        unset="any",
    )
    channel_error_db: float = setting(0.9, help=_CHANNEL_ERROR_HELP, low=0, high=4)


@dataclass(frozen=True, kw_only=True)
class UNetSettings(Settings):
    elements: int = setting(
        32, help="Elements of the array.", low=FEWEST_ELEMENTS, high=MOST_ELEMENTS
    )
    spacing_wavelengths: float = setting(0.5, help="Element spacing.", low=0.05, high=50)
    taper: str = setting("rect", help="The taper that forms the images.", choices=TAPERS)
    channel_error_db: float = setting(0.9, help=_CHANNEL_ERROR_HELP, low=0, high=4)
    examples: str = setting(
        "mixed",
        help="What the network learns from.",
        choices={
            "mixed": "Exact convolutions, and images as an array records them.",
            "paper": "Exact convolutions only, as published. Such weights fail on recorded data.",
        },
    )
