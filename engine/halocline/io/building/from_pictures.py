"""Videos, stills and stacks, as a grid of cameras."""

from collections.abc import Mapping
from typing import Any

from halocline.io.building.request import Request
from halocline.io.mapping import assembly
from halocline.io.mapping.camera_grid import camera_grid
from halocline.io.mapping.camera_names import films_and_grid
from halocline.io.readers.folders import Gathered
from halocline.io.recordings import CameraRecording, LazyArray
from halocline.io.setups import CameraSetup


def open_pictures(found: Gathered, request: Request) -> CameraRecording:
    has_rate = request.overrides.get("frame_rate_hz") is not None
    films, grid, paths = films_and_grid(found, request.options.grid, has_rate=has_rate)
    frames, notices = camera_grid(films, grid)
    values = {"frame_rate_hz": films[0].rate_hz, **request.overrides}
    return cameras_of(frames, values, request, paths=tuple(paths), notices=tuple(notices))


def cameras_of(
    frames: LazyArray, values: Mapping[str, Any], request: Request, **details: Any
) -> CameraRecording:
    if request.options.bayer != "none":
        frames = assembly.demosaiced(frames, request.options.bayer)
    return CameraRecording(name="", frames=frames, setup=CameraSetup.from_values(values), **details)
