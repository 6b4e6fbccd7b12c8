"""Images of simulated scenes against what the simulator put there."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs import deconvolution
from halocline.oawrs.beamforming.beams import Beams, Image
from halocline.oawrs.beamforming.forming import ArraySource, form_beams
from halocline.oawrs.maps.charting import Bounds
from halocline.oawrs.maps.geometry import Pose, rebin
from halocline.oawrs.maps.measuring import region_cells
from halocline.oawrs.settings import Recipe
from halocline.oawrs.simulation.scenes import echo_density
from halocline.progress import Progress, silent

NO_TRUTH = "Only a simulated scene has a true image."
_POINTS_PER_ROW = 2
_POINT_DEG = np.array([-1e-6, 1e-6])


@dataclass(frozen=True, kw_only=True)
class SceneScore:
    nmse: float  # the paper's equation 12, in dB over the lowest CBF level of each row
    gain: float  # CBF's mean squared dB error over this image's

    @property
    def cbf_nmse(self) -> float:
        return self.nmse * self.gain


def has_truth(source: ArraySource, beams: Beams) -> bool:
    """Whether the source is simulated, and imaged as the echoes or the ships that it holds."""
    needed = "target_mean_square" if beams.active else "ship_per_hz"
    return isinstance(source, ArrayRecording) and needed in source.truth


def true_images(source: ArraySource, beams: Beams) -> list[Image]:
    """What each frame would show with no beam pattern and no speckle."""
    if not has_truth(source, beams):
        raise InputError(NO_TRUTH)
    assert isinstance(source, ArrayRecording)
    if not beams.active:
        return [_true_ships(source, beams)]
    return [_true_echoes(source, beams, frame.pose) for frame in beams.frames]


def score(
    source: ArrayRecording, beams: Beams, images: list[Image], truth: list[Image]
) -> SceneScore | None:
    """Over the `scored_cells`, after averaging the frames. None if the image holds none of them."""
    conventional = beams.polar(beams.cbf)
    cells = scored_cells(source, beams) & (conventional > 0)
    if not cells.any():
        return None
    estimate, cbf, true = (beams.polar(frames)[cells] for frames in (images, beams.cbf, truth))
    gain = deconvolution.gain_over_cbf(estimate, cbf, true)
    lowest = np.min(conventional, axis=1, where=conventional > 0, initial=np.inf)
    return SceneScore(
        nmse=deconvolution.nmse(estimate, true, lowest[cells.nonzero()[0]]), gain=gain
    )


def scored_cells(source: ArrayRecording, beams: Beams) -> NDArray[np.bool_]:
    """Those of `whole_echoes`, within the scene's `frame_m` if it has one."""
    cells = np.zeros(beams.cbf[0].shape, bool)
    cells[whole_echoes(source, beams) if beams.active else slice(None)] = True
    if beams.active and (frame := frame_m(source)) is not None:
        (west, east), (south, north) = frame
        corners = ((west, south), (east, south), (east, north), (west, north))
        cells &= region_cells(beams, corners, on_map=True)[0]
    return cells


def frame_m(source: ArraySource) -> Bounds | None:
    """The part of the map that a scene is about, if that is only a small part of its image.

    Elsewhere every method is judged on speckle alone, which would swamp what the scene tests.
    """
    if "frame_m" not in source.truth:
        return None
    (west, east), (south, north) = source.truth["frame_m"].tolist()
    return (west, east), (south, north)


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


def _true_echoes(source: ArrayRecording, beams: Beams, pose: Pose) -> Image:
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
        in_bearing = _shares(bearing_deg + _POINT_DEG, beams.bearing_edges_deg)
        density += mean_square / row_s * np.outer(in_range, in_bearing / np.diff(beams.sine_edges))
    noise = truth["noise_per_hz"] * beams.noise_width_hz * beams.noise_gain
    return np.asarray(density * beams.echo_rows * row_s * beams.beam_width_sine + noise, np.float32)


def _true_ships(source: ArrayRecording, beams: Beams) -> Image:
    assert beams.band_hz is not None
    truth, setup, (low_hz, high_hz) = source.truth, source.setup, beams.band_hz
    # A beam narrows as frequency rises, so each hertz counts by its wavelength.
    heard_hz = np.clip(truth["ship_highest_hz"], low_hz, high_hz)
    lines = (low_hz < truth["line_hz"]) & (truth["line_hz"] < high_hz)
    amounts = truth["ship_per_hz"] * np.log(heard_hz / low_hz)
    amounts += truth["line_mean_square"] * (lines / truth["line_hz"]).sum(axis=1)
    assert setup.element_spacing_m is not None
    amounts *= setup.sound_speed_mps / setup.element_spacing_m
    density = np.zeros(beams.cbf[0].shape)
    for amount, track_deg in zip(amounts, truth["track_bearing_deg"], strict=True):
        passed_deg = np.interp(beams.row_edges, truth["track_time_s"], track_deg)
        for row, span_deg in zip(density, pairwise(passed_deg), strict=True):
            row += amount * _shares(np.sort(span_deg) + _POINT_DEG, beams.bearing_edges_deg)
    noise = truth["noise_per_hz"] * (high_hz - low_hz)
    return np.asarray((density / np.diff(beams.sine_edges) + noise) * beams.noise_gain, np.float32)


def _shares(span: Float64s, edges: Float64s) -> Float64s:
    return rebin(np.ones(1), span, edges, axis=0)
