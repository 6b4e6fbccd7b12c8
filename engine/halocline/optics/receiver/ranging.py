"""A source's place in pixels, and its depth where the rig can support one."""

import math
from dataclasses import replace

import numpy as np

from halocline.optics.cameras.rig import Rig
from halocline.optics.decoders.matched.channels import Channels
from halocline.optics.decoders.matched.location import energy_map
from halocline.optics.link.message import Source
from halocline.optics.receiver.follower import Link
from halocline.optics.receiver.intake import Intake

# Standard errors, as shares of the depth, past which it is withheld. A halo's is allowed more,
# since noise explains it; a rig's or a spot's shows a fault whose size can only be guessed.
_MOST_RIG_ERROR, _MOST_HALO_ERROR = 0.04, 0.15
_TRACK_EVERY = 12  # frames

LOOSE_RIG = (
    "No depth: the cameras do not point alike, which cannot be told from distance. Give the "
    "backdrop's distance, or a saved rig."
)
UNEVEN_BACKDROP = "No depth: the backdrop is not at one distance. Give a point on it."
OUT_OF_LINE = (
    "No depth: the views do not line up on the source. If the cameras are well aimed, check the "
    "flips and the order under Cameras."
)
FEW_VIEWS = "No depth: only one camera sees the source."
TOO_FAINT = "No depth: the source is too faint or too far for this rig."


def described(link: Link, intake: Intake, channels: Channels, rig: Rig, stride: int) -> Source:
    """Frames of the track count as the history's do, times `stride`."""
    fit, factor = link.fit, intake.factor
    weights = np.zeros(intake.numbers.shape)
    weights[intake.block] = fit.view_weights.reshape(channels.grid)
    start, stop = np.clip(link.run.span, 0, len(link.places) - 1)
    frames = np.unique(np.r_[start:stop:_TRACK_EVERY, stop])
    places = (link.places[frames] + 0.5 + 0.5j) * factor - 0.5 - 0.5j
    source = Source(
        x_px=float(np.median(places.real)),
        y_px=float(np.median(places.imag)),
        blur_px=fit.blur * factor,
        view_weights=weights,
        energy_map=energy_map(fit.strength, fit.halo, fit.spot, channels),
        track=np.c_[(link.origin + frames) * stride, places.real, places.imag].round(2),
    )
    if fit.disparity is None:
        alone = intake.in_use.sum() == 1 or not rig.has_geometry
        return replace(source, depth_doubt="" if alone else FEW_VIEWS)
    disparity_px, error_px = (factor * value for value in fit.disparity)
    source = replace(source, disparity_px=disparity_px)
    if not rig.has_geometry:
        return source
    rig_error_px = intake.fit.disparity_uncertainty_px or 0.0
    shift_px = max(disparity_px - rig.disparity_offset_px, 0)
    of_spot = fit.spot is not None and fit.spot.disparity is not None
    error_px, of_source_px = math.hypot(error_px, rig_error_px), error_px
    if (
        rig_error_px > max(_MOST_RIG_ERROR * shift_px, 0.05 * factor)
        and rig_error_px > of_source_px
    ):
        return replace(source, depth_doubt=UNEVEN_BACKDROP if rig.backdrop_mm else LOOSE_RIG)
    if error_px >= shift_px * (_MOST_RIG_ERROR if of_spot else _MOST_HALO_ERROR):
        crossed = of_spot and (of_source_px > 0.1 * factor or disparity_px < -factor)
        return replace(source, depth_doubt=OUT_OF_LINE if crossed else TOO_FAINT)
    near_mm, depth_mm, far_mm = (rig.depth_mm(disparity_px + n * error_px) for n in (1, 0, -1))
    return replace(source, depth_mm=depth_mm, depth_uncertainty_mm=(far_mm - near_mm) / 2)
