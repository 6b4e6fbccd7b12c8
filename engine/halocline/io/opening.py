"""Opens the files or folders that an analyst brings. Each library loads with its first file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from halocline.errors import InputError
from halocline.io.faults import FileFault, NeedsMapping, naming
from halocline.io.lazy import Converted, Stacked
from halocline.io.limits import MAX_FILES, check_limit
from halocline.io.mapping import assembly
from halocline.io.mapping.camera_grid import Film, camera_grid, grid_in_names, grid_of
from halocline.io.mapping.drafts import Draft, draft_import, kind_of_values
from halocline.io.options import SETUPS, ImportOptions
from halocline.io.readers.containers import Container
from halocline.io.readers.formats import (
    file_format,
    folder_contents,
    in_natural_order,
    open_container,
)
from halocline.io.recordings import (
    ArrayRecording,
    ArraySetup,
    CameraRecording,
    CameraSetup,
    LazyArray,
    Recording,
    SoundRecording,
    SoundSetup,
)
from halocline.io.timeline import Stretch, join
from halocline.io.writing import layouts
from halocline.progress import Progress, silent
from halocline.settings import refuse_unknown

AnyPath = str | PathLike[str]
_AUTOMATIC = ImportOptions()
_FORMATS = "HDF5, netCDF-4, MATLAB, WAV, RF64, FLAC, AIFF, MP3, miniSEED, videos and images"
_FORMATS_OF_KIND = {
    None: ("sound", "miniseed", "video", "image", "container"),
    "array": ("container", "sound", "miniseed"),
    "sound": ("sound", "miniseed", "container"),
    "cameras": ("video", "image", "container"),
}


@dataclass(frozen=True)
class _Request:
    name: str
    kind: str | None
    options: ImportOptions
    overrides: Mapping[str, Any]
    progress: Progress


def open_recording(
    paths: AnyPath | Iterable[AnyPath],
    *,
    kind: str | None = None,
    options: ImportOptions = _AUTOMATIC,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Recording:
    """Open a file, a folder, or several files that make one recording. Samples stay on disk.

    `kind` is "array", "sound" or "cameras"; None tells it from the file. `overrides` holds values
    of `ArraySetup`, `SoundSetup` or `CameraSetup` that beat the file's. Raises `NeedsMapping` when
    a person must choose or type something, and `InputError` for a file that cannot be read.
    """
    if kind is not None and kind not in SETUPS:
        raise InputError(f"The kind must be one of {', '.join(SETUPS)}, not {kind!r}.")
    listed = [paths] if isinstance(paths, str | PathLike) else paths
    given = in_natural_order({Path(path).absolute() for path in listed})
    if not given:
        raise InputError("Choose a file to open.")
    name = given[0].name + (f" and {len(given) - 1} more" if len(given) > 1 else "")
    refuse_unknown(overrides or {}, *SETUPS.values())
    request = _Request(name, kind, options, overrides or {}, progress)
    with naming(given[0]):
        check_limit(len(given), MAX_FILES, "files")
        found, files = _gather(given, kind)
        if ("image" if found == "folders" else found) not in _FORMATS_OF_KIND[kind]:
            held, tab = ("sound", "Lofargram") if kind == "cameras" else ("pictures", "Optics")
            raise InputError(f"It holds {held}: use the {tab} tab.")
        if found == "container":
            recording = _open_containers(files, request)
        elif found in ("sound", "miniseed"):
            recording = _open_sound(found, files, request)
        else:
            recording = _open_cameras(found, files, request)
    asked = {"kind": kind, "options": options.values(), "overrides": dict(request.overrides)}
    return replace(recording, opened_with={"paths": tuple(given), **asked})


def container_of(paths: Iterable[Path]) -> Container | None:
    """The first file's tree of datasets, if it is in a format that has one."""
    found, files = _gather(in_natural_order(paths), None)
    return open_container(files[0]) if found == "container" else None


def _gather(given: list[Path], kind: str | None) -> tuple[str, list[Path]]:
    """Return the format, which may be "folders" of images, and the files or folders in it."""
    if all(path.is_dir() for path in given):
        if len(given) == 1:
            return _gather_folder(given[0], kind)
        if "image" in folder_contents(given[0])[0]:
            return "folders", given
    by_format: dict[str, list[Path]] = {}
    for path in given:
        found, files = _gather_folder(path, kind) if path.is_dir() else (file_format(path), [path])
        if found is None:
            raise FileFault(f"{path.name}: Its format is unknown. Halocline reads {_FORMATS}.")
        by_format.setdefault(found, []).extend(files)
    if len(by_format) > 1:
        names = " and ".join(files[0].name for files in by_format.values())
        raise FileFault(f"{names} are in different formats. Open them one at a time.")
    return by_format.popitem()


def _gather_folder(folder: Path, kind: str | None) -> tuple[str, list[Path]]:
    files, folders = folder_contents(folder)
    if kind in (None, "cameras") and (not files or len(folders) >= 9):
        cameras = [inner for inner in folders if "image" in folder_contents(inner)[0]]
        if len(cameras) > 1:
            return "folders", cameras
    for found in (*_FORMATS_OF_KIND[kind], *files):
        if found in files:
            return found, files[found]
    raise FileFault(f"{folder.name}: The folder holds no recording. Halocline reads {_FORMATS}.")


def _open_sound(found: str, files: list[Path], request: _Request) -> Recording:
    if found == "miniseed":
        from halocline.io.readers.miniseed import read_miniseed

        stretches = read_miniseed(files, request.progress)
    else:
        stretches = _read_sound_files(files, request.progress)
    if (request.kind or kind_of_values(request.overrides)) == "array":
        return _sound_as_array(stretches, request)
    return replace(_timeline(stretches, request), paths=tuple(files))


def _read_sound_files(files: list[Path], progress: Progress) -> list[Stretch]:
    """One bad file in a deployment becomes a gap; the rest stays usable."""
    from halocline.io.readers.sound_files import read_sound_file

    stretches, faults = [], []
    for count, path in enumerate(files):
        progress(count / len(files))
        try:
            stretches.append(read_sound_file(path))
        except FileFault as fault:
            faults.append(fault)
    if not stretches:
        raise faults[0]
    notices = (*stretches[0].notices, *(f"Left out {fault}" for fault in faults))
    return [replace(stretches[0], notices=notices), *stretches[1:]]


def _timeline(stretches: Sequence[Stretch], request: _Request) -> SoundRecording:
    rate_hz = request.overrides.get("sample_rate_hz")
    if rate_hz is not None:
        rate_hz = SoundSetup(sample_rate_hz=rate_hz).sample_rate_hz
    offset_h = request.options.utc_offset_h
    return join(stretches, name=request.name, rate_hz=rate_hz, utc_offset_h=offset_h)


def _sound_as_array(pings: list[Stretch], request: _Request) -> ArrayRecording:
    first = pings[0]
    for ping in pings:
        if (ping.samples.shape, ping.rate_hz) != (first.samples.shape, first.rate_hz):
            raise FileFault(
                f"{ping.path.name}: Its length, channels or rate differ from {first.path.name}, "
                "so they are not pings of one array. Open them one at a time."
            )
    samples = Stacked([_scaled(ping) for ping in pings])
    assembly.check_array(samples)
    draft = Draft(kind="array", values={"sample_rate_hz": first.rate_hz})
    return ArrayRecording(
        name=request.name,
        paths=tuple(dict.fromkeys(ping.path for ping in pings)),
        notices=tuple(dict.fromkeys(notice for ping in pings for notice in ping.notices)),
        samples=samples,
        setup=ArraySetup.from_values(
            assembly.complete_values(first.path, draft, request.overrides)
        ),
    )


def _scaled(stretch: Stretch) -> LazyArray:
    return Converted(stretch.samples, lambda block, _: block * np.float32(stretch.scale), "f4")


def _open_cameras(found: str, files: list[Path], request: _Request) -> CameraRecording:
    films: list[Film]
    if found == "video":
        from halocline.io.readers.videos import video_film

        films, paths = [video_film(path) for path in files], files
    else:
        from halocline.io.readers.images import image_film

        if found == "folders":
            cameras = {folder: folder_contents(folder)[0].get("image", []) for folder in files}
        else:
            are_views = len(files) == 9 or request.options.grid
            are_views = are_views or grid_in_names([path.stem for path in files])
            cameras = {path: [path] for path in files} if are_views else {files[0].parent: files}
        for folder in (folder for folder, own in cameras.items() if not own):
            raise FileFault(f"{folder.name}: The folder holds no images.")
        films = [image_film(name, own) for name, own in cameras.items()]
        paths = [path for own in cameras.values() for path in own]
    if len(films) == 1 and len(paths) > 1 and request.overrides.get("frame_rate_hz") is None:
        raise NeedsMapping(
            f"{request.name}: These {len(paths)} images may be a film or a grid's views. "
            "Give --frame-rate-hz for one camera's film, or --grid ROWS COLUMNS.",
            ("frame_rate_hz",),
        )
    stated = request.options.grid or grid_in_names([film.path.stem for film in films])
    frames, notices = camera_grid(films, grid_of(len(films), stated))
    return CameraRecording(
        name=request.name,
        paths=tuple(paths),
        notices=tuple(notices),
        frames=frames,
        setup=CameraSetup.from_values({"frame_rate_hz": films[0].rate_hz, **request.overrides}),
    )


def _open_containers(files: list[Path], request: _Request) -> Recording:
    container = open_container(files[0])
    layouts.check_version(container)
    if len(files) == 1 and _is_beamformed(container, request):
        return layouts.read_beamformed(container, request.overrides)
    draft, stored, values = _resolve(container, request)
    notices = assembly.reading_notices(draft, request.overrides)
    details = layouts.read_simulation(container) if draft.is_ours and len(files) == 1 else {}
    if draft.kind == "sound":
        stretches = [
            _stretch(open_container(path), replace(request, kind="sound")) for path in files
        ]
        if details and (title := layouts.read_title(container)):
            details["name"] = title
        return replace(_timeline(stretches, request), **details)
    if len(files) > 1:
        raise InputError(
            f"It is a whole recording, so the other {len(files) - 1} files cannot join it. "
            "Open one at a time, or use halocline batch."
        )
    details |= {"name": request.name, "paths": tuple(files), "notices": notices}
    if draft.kind == "cameras":
        frames = assembly.camera_frames(stored, draft.axes or (), request.options)
        return CameraRecording(frames=frames, setup=CameraSetup.from_values(values), **details)
    samples, setup = (
        assembly.array_samples(stored, draft),
        ArraySetup.from_values(values),
    )
    assembly.check_array(samples)
    if draft.is_ours:
        details |= layouts.read_array_details(container, samples.shape[0])
    navigation = details.pop("navigation", draft.pairs.navigation(setup) if draft.pairs else {})
    return ArrayRecording(
        samples=samples,
        setup=setup,
        navigation={k: v for k, v in navigation.items() if k not in request.overrides},
        element_position_m=None if setup.element_spacing_m else draft.positions_m,
        start_time=draft.start_time,
        **details,
    )


def _is_beamformed(container: Container, request: _Request) -> bool:
    if request.options.dataset is not None or container.node("/polar/cbf") is None:
        return False
    if request.kind not in (None, "array"):
        raise InputError("It holds a beamformed image: use the OAWRS tab.")
    return True


def _resolve(container: Container, request: _Request) -> tuple[Draft, LazyArray, dict[str, Any]]:
    draft = draft_import(container, request.kind, request.options, request.overrides)
    stored = None if draft.dataset is None else container.array(draft.dataset.path)
    if draft.question or stored is None:
        raise NeedsMapping(f"{container.path.name}: {draft.question}")
    is_complex = stored.dtype.kind == "c"
    values = assembly.complete_values(
        container.path, draft, request.overrides, is_complex=is_complex
    )
    return draft, stored, values


def _stretch(container: Container, request: _Request) -> Stretch:
    with naming(container.path):
        draft, stored, values = _resolve(container, request)
        rate_hz = SoundSetup.from_values(values).sample_rate_hz
        notices = assembly.reading_notices(draft, request.overrides)
        return assembly.sound_stretch(container, stored, draft, rate_hz, notices)
