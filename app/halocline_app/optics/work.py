"""What a project keeps for each camera recording. The tab has no annotations."""

from halocline.io.setups import CameraSetup
from halocline.optics import KnownMessage, Mounting
from halocline.optics.cameras.rig import RigCorrections
from halocline_app.project.marks import WorkRules

WORK = WorkRules(per_recording=(CameraSetup, RigCorrections, Mounting, KnownMessage))
