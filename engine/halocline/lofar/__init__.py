"""Lofargrams, weak spectral lines, DEMON and the analyst's annotations."""

from halocline.lofar.annotations.annotation import Annotation
from halocline.lofar.annotations.audacity import read_audacity
from halocline.lofar.annotations.raven import read_raven
from halocline.lofar.calibration import Calibration
from halocline.lofar.contacts.contact import Contact
from halocline.lofar.contacts.gathering import ContactSettings
from halocline.lofar.contacts.modulation import Demon, DemonSettings, Propeller, demon
from halocline.lofar.deployment.stored_search import StoredSearch
from halocline.lofar.detection import (
    Detection,
    DetectionSettings,
    Track,
    suppress,
)
from halocline.lofar.finding import detect, detect_recording, detected_lines
from halocline.lofar.levels.averaging import band_levels
from halocline.lofar.levels.band_levels import BandLevels, LevelSettings
from halocline.lofar.levels.distribution import Distribution
from halocline.lofar.lofargram.grid import LofargramSettings
from halocline.lofar.lofargram.listening import excerpt
from halocline.lofar.lofargram.picture import Picture, draw
from halocline.lofar.lofargram.spectra import Lofargram
from halocline.lofar.report import Report
from halocline.lofar.simulation.simulator import SceneSettings, simulate

__all__ = [
    "Annotation",
    "BandLevels",
    "Calibration",
    "Contact",
    "ContactSettings",
    "Demon",
    "DemonSettings",
    "Detection",
    "DetectionSettings",
    "Distribution",
    "LevelSettings",
    "Lofargram",
    "LofargramSettings",
    "Picture",
    "Propeller",
    "Report",
    "SceneSettings",
    "StoredSearch",
    "Track",
    "band_levels",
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
