"""The tab's exports. Each gathers what it needs now, and returns the function that writes it."""

from collections.abc import Callable
from dataclasses import replace

from halocline.errors import InputError
from halocline.optics import Decoding
from halocline.results.formats import Format
from halocline_app.optics.model import OpticsModel
from halocline_app.shell.jobs import Write
from halocline_app.shell.value import Value
from halocline_app.widgets.panes.colour_scale import Levels


def decoding(model: OpticsModel) -> Decoding:
    found = model.result(unfinished=model.following.value)
    if found is None:
        raise InputError("There are no bits to export until a video has been decoded to its end.")
    return found


def picture(model: OpticsModel, on_screen: Value[Levels], chosen: Format) -> Write:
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
    shown = _cameras(model).using(focusing)
    write: Callable[..., None] = chosen.write
    return lambda path, progress: write(shown, path, progress)


def rig(model: OpticsModel, chosen: Format) -> Write:
    shown = _cameras(model)
    return lambda path, _: chosen.write(shown, path)


def _cameras(model: OpticsModel) -> Decoding:
    """The views as they are shown, which needs no message."""
    array = model.array.value
    if array is None or model.aligning.state.value.stale:
        raise InputError("The pictures do not match the camera settings yet. Wait, or mend those.")
    return Decoding(array=array, rig_fit=array.fit, settings=(*array.rig.groups, array.mounting))
