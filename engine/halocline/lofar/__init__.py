"""Lofargrams, weak spectral lines, DEMON and the analyst's annotations."""

from halocline.lofar.annotations import Annotation
from halocline.lofar.audacity import read_audacity
from halocline.lofar.calibration import Calibration
from halocline.lofar.detection import (
    Detection,
    DetectionSettings,
    Track,
    detect,
    detect_recording,
    suppress,
)
from halocline.lofar.grid import LofargramSettings
from halocline.lofar.listening import excerpt
from halocline.lofar.lofargram import Lofargram
from halocline.lofar.modulation import Demon, DemonSettings, Propeller, demon
from halocline.lofar.picture import Picture, draw
from halocline.lofar.raven import read_raven
from halocline.lofar.report import Report, detected_lines
from halocline.lofar.simulator import SceneSettings, simulate

__all__ = [
    "Annotation",
    "Calibration",
    "Demon",
    "DemonSettings",
    "Detection",
    "DetectionSettings",
    "Lofargram",
    "LofargramSettings",
    "Picture",
    "Propeller",
    "Report",
    "SceneSettings",
    "Track",
    "demon",
    "detect",
    "detect_recording",
    "detected_lines",
    "draw",
    "excerpt",
    "read_audacity",
    "read_raven",
    "simulate",
    "suppress",
]
