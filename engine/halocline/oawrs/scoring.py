"""Images of simulated scenes against what the simulator put there."""

from dataclasses import dataclass, replace

import numpy as np

from halocline.io.recordings import ArrayRecording
from halocline.oawrs import deconvolution
from halocline.oawrs.beams import Beams, Image
from halocline.oawrs.geometry import Floats, Pose, rebin
from halocline.oawrs.imaging import Source, form_beams
from halocline.oawrs.scenes import echo_density
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress, silent

_POINTS_PER_ROW = 2


@dataclass(frozen=True, kw_only=True)
class Score:
    nmse: float  # the paper's equation 12, in dB over the lowest truth
    gain: float  # CBF's mean squared dB error over this image's


def has_truth(source: Source) -> bool:
    """Whether the source is a simulated active scene."""
    return isinstance(source, ArrayRecording) and "noise_per_hz" in source.truth


def true_images(source: Source, beams: Beams) -> list[Image]:
    """What each frame would show with no beam pattern and no speckle."""
    if not (has_truth(source) and beams.active):
        raise ValueError("Only simulated echoes have a true image.")
    assert isinstance(source, ArrayRecording)
    return [_true_image(source, beams, frame.pose) for frame in beams.frames]


def score(source: ArrayRecording, beams: Beams, images: list[Image], truth: list[Image]) -> Score:
    """Over the rows of `whole_echoes`, after averaging the frames."""
    rows = whole_echoes(source, beams)
    estimate, cbf, true = (beams.polar(frames)[rows] for frames in (images, beams.cbf, truth))
    gain = deconvolution.gain_over_cbf(estimate, cbf, true)
    return Score(nmse=deconvolution.nmse(estimate, true), gain=gain)


def whole_echoes(source: ArrayRecording, beams: Beams) -> slice:
    """The rows whose echoes ended before the recording did. Later ones read low."""
    setup = source.setup
    last_s = setup.start_s + source.samples.shape[1] / setup.sample_rate_hz - (setup.pulse_s or 0)
    return slice(
        max(1, int(np.searchsorted(beams.row_edges[1:], last_s * setup.sound_speed_mps / 2)))
    )


def whole_array_cbf(
    source: ArrayRecording, recipe: Recipe, beams: Beams, progress: Progress = silent
) -> list[Image]:
    """CBF by every element, on the cells of sub-aperture `beams` and with the same background.

    This is the paper's yardstick for deconvolving a part of the array.
    """
    settings = replace(recipe.beam, subaperture_elements=None, beams=len(beams.bearing_deg))
    whole = form_beams(source, replace(recipe, beam=settings), progress)
    return [cbf * np.float32(beams.noise_gain / whole.noise_gain) for cbf in whole.cbf]


def _true_image(source: ArrayRecording, beams: Beams, pose: Pose) -> Image:
    assert beams.echo_rows is not None
    assert beams.noise_width_hz is not None
    truth, row_s = source.truth, 2 * beams.row_step / source.setup.sound_speed_mps
    within = ((np.arange(_POINTS_PER_ROW) + 0.5) / _POINTS_PER_ROW - 0.5) * beams.row_step
    density = sum(echo_density(truth, pose, beams.rows + m, beams.sines) for m in within) / len(
        within
    )
    for east_m, north_m, mean_square in zip(
        truth["target_east_m"], truth["target_north_m"], truth["target_mean_square"], strict=True
    ):
        range_m, bearing_deg, _ = pose.to_polar(east_m, north_m)
        echo_m = beams.echo_rows * beams.row_step
        in_range = _shares(range_m + np.array([-0.5, 0.5]) * echo_m, beams.row_edges)
        in_bearing = _shares(bearing_deg + np.array([-1e-6, 1e-6]), beams.bearing_edges_deg)
        density += mean_square / row_s * np.outer(in_range, in_bearing / np.diff(beams.sine_edges))
    noise = truth["noise_per_hz"] * beams.noise_width_hz * beams.noise_gain
    return np.asarray(density * beams.echo_rows * row_s * beams.beam_width_sine + noise, np.float32)


def _shares(span: Floats, edges: Floats) -> Floats:
    return rebin(np.ones(1), span, edges, axis=0)
