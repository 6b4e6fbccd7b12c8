"""Finding weak spectral lines in real noise."""

from halocline.lofar.detection.detector import Detection, detect_recording
from halocline.lofar.detection.frontend.suppression import read_suppressed, suppress
from halocline.lofar.detection.frontend.suppressors import SUPPRESSORS
from halocline.lofar.detection.measuring import measure_track
from halocline.lofar.detection.outliers import Outlier
from halocline.lofar.detection.settings import METHODS, DetectionSettings, DRNetSettings
from halocline.lofar.detection.tracks import Track

__all__ = [
    "METHODS",
    "SUPPRESSORS",
    "DRNetSettings",
    "Detection",
    "DetectionSettings",
    "Outlier",
    "Track",
    "detect_recording",
    "measure_track",
    "read_suppressed",
    "suppress",
]
