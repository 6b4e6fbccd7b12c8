"""Our own HDF5 layouts: writing them, and reading what they hold beside the samples."""

import json
import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.limits import MAX_LOADED_BYTES, check_limit
from halocline.io.readers.containers.tree import Container
from halocline.io.recordings import (
    UNNAMED,
    ArrayRecording,
    BeamformedImage,
    CameraRecording,
    LazyArray,
    Recording,
    SoundRecording,
)
from halocline.io.setups import SoundSetup
from halocline.io.writing.hdf5_output import checked_hdf5
from halocline.io.writing.output import (
    FORMAT_VERSION,
    attributes,
    plain,
    refuse_overwriting,
)
from halocline.progress import Progress, silent

_BLOCK_BYTES = 2**24
_SOUND_CHUNK_VALUES = 2**16


def write_recording(
    path: str | PathLike[str], recording: Recording, *, progress: Progress = silent
) -> None:
    """Save a recording in its HDF5 layout, block by block; whole or not at all.

    Examples
    --------
    >>> io.write_recording("quiet.h5", io.SoundRecording.from_samples(np.zeros(500), 1000))
    >>> io.open_recording("quiet.h5").duration_s
    0.5
    """
    refuse_overwriting(Path(path), recording.paths)
    with checked_hdf5(Path(path)) as (file, check):

        def advance(share: float) -> None:
            check()
            progress(share)

        if isinstance(recording, ArrayRecording):
            _write_array(file, recording, advance)
        elif isinstance(recording, CameraRecording):
            file.attrs.update(attributes(recording.setup))
            axes = ("time", "row", "col", "y", "x", "colour")
            _copy(file, "frames", recording.frames, axes, advance)
        elif isinstance(recording, SoundRecording):
            _write_sound(file, recording, advance)
        else:
            raise InputError(f"{recording.name} is a result, not a recording. Export it instead.")
        _write_group(file, "truth", recording.truth)
        if recording.simulation is not None:
            file.attrs["simulation"] = json.dumps(plain(recording.simulation))


def check_version(container: Container) -> None:
    root = _root_attributes(container)
    version = root.get("format_version")
    if "halocline_version" in root and isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"It is in format {version}, from Halocline {root['halocline_version']}; "
            f"this version reads up to format {FORMAT_VERSION}. Update Halocline."
        )


def read_simulation(container: Container) -> dict[str, Any]:
    """The `simulation` and `truth` of a simulated recording, as fields of `Recording`."""
    try:
        simulation = json.loads(_root_attributes(container)["simulation"])
    except (KeyError, TypeError, ValueError, RecursionError):
        simulation = None
    return {
        "simulation": simulation if isinstance(simulation, dict) else None,
        "truth": _read_group(container, "/truth"),
    }


def read_title(container: Container) -> str | None:
    """The name of a sound that was derived from another recording, such as a beam."""
    title = _root_attributes(container).get("title")
    return title if isinstance(title, str) else None


def read_array_details(container: Container, n_pings: int) -> dict[str, Any]:
    """What the layout holds beside an array's samples and setup, as fields of `ArrayRecording`."""
    full_scale_db = _root_attributes(container).get("full_scale_db")
    if not isinstance(full_scale_db, int | float | None) or not abs(full_scale_db or 0) < 1e3:
        raise InputError(f"Its full_scale_db must be a level in dB, not {full_scale_db!r}.")
    navigation = _read_group(container, "/navigation")
    for name, values in navigation.items():
        if (
            values.size != n_pings
            or values.dtype.kind not in "iuf"
            or not np.isfinite(values).all()
        ):
            raise InputError(
                f"/navigation/{name} must hold one number for each of {n_pings} pings."
            )
    by_ping = {name: values.astype(np.float64).ravel() for name, values in navigation.items()}
    return {"navigation": by_ping, "full_scale_db": full_scale_db}


def read_beamformed(container: Container, overrides: Mapping[str, Any]) -> BeamformedImage:
    polar = _read_group(container, "/polar", names=("cbf", "range_m", "bearing_deg"))
    if "range_m" not in polar and container.node("/polar/time_s") is not None:
        raise InputError("It is a passive result, which has no ranges. Open its recording instead.")
    for name in ("cbf", "range_m", "bearing_deg"):
        if name not in polar:
            raise InputError(f"A beamformed image needs the numbers /polar/{name}.")
    level_db = polar["cbf"].astype(np.result_type(polar["cbf"], np.float32))
    axes = [polar[name].astype(np.float64).ravel() for name in ("range_m", "bearing_deg")]
    shape = tuple(map(len, axes))
    if level_db.shape != shape and level_db.shape == shape[::-1]:
        level_db = level_db.T
    if level_db.shape != shape or not level_db.size or np.iscomplexobj(level_db):
        raise InputError(f"/polar/cbf must be dB on {shape[0]} ranges × {shape[1]} bearings.")
    if not all(np.isfinite(axis).all() for axis in axes):
        raise InputError("Its ranges and bearings must be finite.")
    by_range, by_bearing = (np.argsort(axis, kind="stable") for axis in axes)
    return BeamformedImage(
        name=container.path.name,
        paths=(container.path,),
        cbf_db=level_db[np.ix_(by_range, by_bearing)],
        range_m=axes[0][by_range],
        bearing_deg=axes[1][by_bearing],
        attributes={**_root_attributes(container), **overrides},
    )


def _root_attributes(container: Container) -> Mapping[str, Any]:
    root = container.node("/")
    return {} if root is None else root.attributes


def _read_group(
    container: Container, path: str, names: Sequence[str] | None = None
) -> dict[str, NDArray[Any]]:
    group = container.node(path)
    if group is None or group.shape is not None:
        return {}
    arrays = {
        node.name: container.array(node.path)
        for node in container.children(path)
        if (node.numeric or node.content in ("bool", "text")) and (not names or node.name in names)
    }
    n_bytes = sum(math.prod(array.shape) * array.dtype.itemsize for array in arrays.values())
    check_limit(n_bytes, MAX_LOADED_BYTES, f"bytes in {path}")
    loaded = {name: np.asarray(array[...]) for name, array in arrays.items()}
    return {
        name: np.strings.decode(array.astype("S"), "utf-8") if array.dtype.kind in "SO" else array
        for name, array in loaded.items()
    }


def _write_group(file: Any, name: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    for key, value in arrays.items():
        array = np.asarray(value)
        file[f"{name}/{key}"] = np.strings.encode(array) if array.dtype.kind == "U" else array


def _labelled(dataset: Any, axes: Sequence[str]) -> Any:
    for axis, label in zip(dataset.dims, axes, strict=False):
        axis.label = label
    return dataset


def _copy(file: Any, name: str, source: LazyArray, axes: Sequence[str], progress: Progress) -> None:
    dataset = _labelled(file.create_dataset(name, source.shape, source.dtype), axes)
    step = max(_BLOCK_BYTES // max(math.prod(source.shape[1:]) * source.dtype.itemsize, 1), 1)
    for start in range(0, source.shape[0], step):
        progress(start / source.shape[0])
        dataset[start : start + step] = source[start : start + step]


def _is_named_by_its_file(recording: Recording) -> bool:
    opened = recording.opened_with.get("paths")
    return bool(opened and recording.name.startswith(opened[0].name))


def _write_array(file: Any, array: ArrayRecording, progress: Progress) -> None:
    file.attrs.update(attributes(array.setup))
    if array.start_time is not None:
        file.attrs["start_time"] = array.start_time.isoformat()
    if array.full_scale_db is not None:
        file.attrs["full_scale_db"] = array.full_scale_db
    if array.element_position_m is not None:
        file["element_position_m"] = array.element_position_m
    _copy(file, "samples", array.samples, ("ping", "time", "element"), progress)
    _write_group(file, "navigation", array.navigation)


def _write_sound(file: Any, sound: SoundRecording, progress: Progress) -> None:
    """Gaps read as NaN and take no room."""
    file.attrs.update(attributes(SoundSetup(sample_rate_hz=sound.rate_hz)))
    if sound.start_time is not None:
        file.attrs["start_time"] = sound.start_time.isoformat()
    if sound.name != UNNAMED and not sound.truth and not _is_named_by_its_file(sound):
        file.attrs["title"] = sound.name
    shape = (sound.length, sound.channels)
    chunks = (min(max(_SOUND_CHUNK_VALUES // sound.channels, 1), sound.length), sound.channels)
    dataset = file.create_dataset("samples", shape, np.float32, chunks=chunks, fillvalue=np.nan)
    _labelled(dataset, ("time", "channel"))
    step = max(_BLOCK_BYTES // (4 * sound.channels), 1)
    for segment in sound.segments:
        for start in range(segment.start, segment.stop, step):
            progress(start / sound.length)
            block = segment.samples[start - segment.start : start - segment.start + step]
            dataset[start : start + len(block)] = block * segment.scale
