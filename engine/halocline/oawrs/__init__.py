"""Ocean acoustic waveguide remote sensing: images from a line array, and their deconvolution."""

from halocline.oawrs.array.towing import towed
from halocline.oawrs.beamforming.beam_sound import extract_beam
from halocline.oawrs.beamforming.beams import Beams
from halocline.oawrs.beamforming.forming import form_beams
from halocline.oawrs.contacts.contact import BearingContact, EchoContact
from halocline.oawrs.deconvolution import METHODS, deconvolve, deconvolve_snapshots
from halocline.oawrs.deconvolution.sharpening import deconvolve_beams
from halocline.oawrs.imaging import find, image
from halocline.oawrs.result import Findings, Result, write_geotiff, write_hdf5
from halocline.oawrs.settings import Recipe
from halocline.oawrs.simulation.scenes import SceneSettings
from halocline.oawrs.simulation.simulator import simulate
from halocline.oawrs.survey.survey_map import Shoal, SurveyMap

__all__ = [
    "METHODS",
    "Beams",
    "BearingContact",
    "EchoContact",
    "Findings",
    "Recipe",
    "Result",
    "SceneSettings",
    "Shoal",
    "SurveyMap",
    "deconvolve",
    "deconvolve_beams",
    "deconvolve_snapshots",
    "extract_beam",
    "find",
    "form_beams",
    "image",
    "simulate",
    "towed",
    "write_geotiff",
    "write_hdf5",
]
