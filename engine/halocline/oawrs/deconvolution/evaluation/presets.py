"""The test scenes of the paper's figures 7 to 9: boxes on a flat floor."""

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.oawrs.deconvolution.grids import even_sines
from halocline.oawrs.deconvolution.pattern import blur, lag_window

_ENDFIRE_DEG = 65.0
_PAPER_ELEMENTS, _PAPER_CELLS = 32, 640

Box = tuple[float, float, float]  # centre and width in degrees, and relative level in dB

PRESETS: dict[str, tuple[Box, ...]] = {
    "narrow-broadside": ((0, 1, 0),),
    "narrow-endfire": ((_ENDFIRE_DEG, 1, 0),),
    "wide-broadside": ((-5, 10, 0), (5, 10, -10)),
    "wide-endfire": ((_ENDFIRE_DEG - 5, 10, 0), (_ENDFIRE_DEG + 5, 10, -10)),
    "pair-broadside": ((-1, 1, 0), (1, 1, 0)),
    "pair-endfire": ((_ENDFIRE_DEG - 1.75, 1, 0), (_ENDFIRE_DEG + 1.75, 1, 0)),
}


def preset_field(
    name: str, sin_bearing: ArrayLike, *, snr_db: float = 20.0, offset_deg: float = 0.0
) -> Float64s:
    """A preset's intensity on a floor of one, turned by `offset_deg`.

    As in the paper, `snr_db` is the peak over the floor in the image of 32 untapered elements.
    """
    if name not in PRESETS:
        raise InputError(f"Preset must be one of {', '.join(PRESETS)}, not {name!r}.")

    def shape(sines: ArrayLike) -> Float64s:
        bearing_deg = np.degrees(np.arcsin(np.clip(sines, -1, 1))) - offset_deg
        total = np.zeros(bearing_deg.shape)
        for centre_deg, width_deg, level_db in PRESETS[name]:
            across = (bearing_deg - centre_deg) / width_deg
            total += ((across >= -0.5) & (across < 0.5)) * 10 ** (level_db / 10)
        return total

    peak = blur(shape(even_sines(_PAPER_CELLS)), lag_window(np.ones(_PAPER_ELEMENTS))).max()
    return 1 + (10 ** (snr_db / 10) - 1) / peak * shape(sin_bearing)
