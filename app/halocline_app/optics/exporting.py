"""The tab's exports. Each gathers what it needs now, and returns the function that writes it."""

from dataclasses import replace

from halocline.errors import InputError
from halocline.optics import AlignedArray, Decoding
from halocline.optics.exports import (
    Focusing,
    write_focal_stack,
    write_refocused_video,
)
from halocline_app.optics.model import OpticsModel
from halocline_app.shell.jobs import Write
from halocline_app.shell.value import Value
from halocline_app.widgets.panes.colour_scale import Levels


def decoding(model: OpticsModel) -> Decoding:
    found = model.result(unfinished=model.following.value)
    if found is None:
        raise InputError("There are no bits to export until a video has been decoded to its end.")
    return found


def refocused_video(model: OpticsModel, on_screen: Value[Levels]) -> Write:
    array, focusing, mounting = _array(model), _focusing(model), model.mounting.value
    frame = model.player.shown.value
    # A colour picture has no colour bar, so its levels are the player's.
    levels = frame.levels if frame and frame.refocused.ndim == 3 else on_screen.value
    return lambda path, progress: write_refocused_video(
        path, array, focusing, mounting, levels=levels, progress=progress
    )


def focal_stack(model: OpticsModel) -> Write:
    array, focusing, mounting = _array(model), _focusing(model), model.mounting.value
    index = model.index.value
    return lambda path, progress: write_focal_stack(
        path, array, index, focusing, mounting, progress=progress
    )


def _array(model: OpticsModel) -> AlignedArray:
    if model.array.value is None or model.aligning.state.value.stale:
        raise InputError("The pictures do not match the camera settings yet. Wait, or mend those.")
    return model.array.value


def _focusing(model: OpticsModel) -> Focusing:
    return replace(model.focusing.value, disparity_px=model.disparity_px.value)
