"""What each of the tab's exports writes, gathered from what is on screen."""

from dataclasses import replace

from halocline.errors import InputError
from halocline.optics import Decoding
from halocline_app.optics.model import OpticsModel
from halocline_app.shell.value import Value
from halocline_app.widgets.panes.colour_scale import Levels


def decoding(model: OpticsModel) -> Decoding:
    found = model.result(unfinished=model.following.value)
    if found is None:
        raise InputError("There are no bits to export until a video has been decoded to its end.")
    return found


def pictures(model: OpticsModel, on_screen: Value[Levels]) -> Decoding:
    """Of the frame, the focus and the levels on screen."""
    frame = model.player.shown.value
    # A colour picture has no colour bar, so its levels are the player's.
    levels = frame.levels if frame and frame.refocused.ndim == 3 else on_screen.value
    focusing = replace(
        model.focusing.value,
        disparity_px=model.disparity_px.value,
        picture_frame=model.index.value,
        grey_levels=levels,
    )
    return cameras(model).using(focusing)


def cameras(model: OpticsModel) -> Decoding:
    """The views as they are shown, which needs no message."""
    array = model.array.value
    if array is None or model.aligning.state.value.stale:
        raise InputError("The pictures do not match the camera settings yet. Wait, or mend those.")
    return Decoding(array=array, rig_fit=array.fit, settings=(*array.rig.groups, array.mounting))
