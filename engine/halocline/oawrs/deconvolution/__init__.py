"""Removes an array's beam pattern from its images. Importing this loads no torch."""

from halocline.oawrs.deconvolution.evaluation import sweep
from halocline.oawrs.deconvolution.evaluation.metrics import (
    gain_over_cbf,
    nmse,
    peak_position,
    width_3db,
)
from halocline.oawrs.deconvolution.evaluation.presets import PRESETS, preset_field
from halocline.oawrs.deconvolution.grids import even_sines
from halocline.oawrs.deconvolution.guards import (
    Mark,
    find_live_channels,
    marks,
    unambiguous_sine,
)
from halocline.oawrs.deconvolution.jobs import deconvolve, deconvolve_snapshots, estimate_looks
from halocline.oawrs.deconvolution.methods import METHODS, refusal
from halocline.oawrs.deconvolution.networks.training_settings import (
    UNetSettings,
    UnrolledSettings,
)
from halocline.oawrs.deconvolution.tapers import TAPERS, taper_weights

__all__ = [
    "METHODS",
    "PRESETS",
    "TAPERS",
    "Mark",
    "UNetSettings",
    "UnrolledSettings",
    "deconvolve",
    "deconvolve_snapshots",
    "estimate_looks",
    "even_sines",
    "find_live_channels",
    "gain_over_cbf",
    "marks",
    "nmse",
    "peak_position",
    "preset_field",
    "refusal",
    "sweep",
    "taper_weights",
    "unambiguous_sine",
    "width_3db",
]
