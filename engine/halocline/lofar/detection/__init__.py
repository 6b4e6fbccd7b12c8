"""Finding weak spectral lines in real noise."""

from halocline.lofar.detection.suppression import fit_alpha, read_suppressed, suppress
from halocline.lofar.detection.suppressors import SUPPRESSORS

__all__ = ["SUPPRESSORS", "fit_alpha", "read_suppressed", "suppress"]
