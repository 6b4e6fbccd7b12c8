"""Opens the files or folders that an analyst brings. Each library loads with its first file."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from halocline.errors import InputError
from halocline.io.building.request import Request
from halocline.io.faults import naming
from halocline.io.limits import MAX_FILES, check_limit
from halocline.io.options import SETUPS, ImportOptions
from halocline.io.readers.containers.tree import Container
from halocline.io.readers.folders import FORMATS_OF_KIND, Gathered, gather
from halocline.io.readers.formats import in_natural_order
from halocline.io.recordings import Recording
from halocline.progress import Progress, silent
from halocline.settings import refuse_unknown

AnyPath = str | PathLike[str]
_AUTOMATIC = ImportOptions()
_MOST_NOTICES = 20


def open_recording(
    paths: AnyPath | Iterable[AnyPath],
    *,
    kind: str | None = None,
    options: ImportOptions = _AUTOMATIC,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Recording:
    """Open a file, a folder, or several files that make one recording. Samples stay on disk.

    Parameters
    ----------
    kind
        "array", "sound" or "cameras". None tells it from the file.
    options
        How to read what the files leave unsaid.
    overrides
        Values of `ArraySetup` or `CameraSetup`, or a sound's `sample_rate_hz`, to beat the file's.

    Returns
    -------
    An `ArrayRecording`, a `SoundRecording` or a `CameraRecording`. Its `notices` list whatever was
    repaired, left out or assumed.

    Raises
    ------
    NeedsMapping
        When a person must choose or type something.
    InputError
        For files that cannot be read.

    Examples
    --------
    >>> np.savez("hydrophone.npz", pressure=np.zeros(4000), fs=2000)
    >>> io.open_recording("hydrophone.npz").duration_s
    2.0
    """
    if kind is not None and kind not in SETUPS:
        raise InputError(f"The kind must be one of {', '.join(SETUPS)}, not {kind!r}.")
    listed = [paths] if isinstance(paths, str | PathLike) else paths
    given = in_natural_order({Path(path).absolute() for path in listed})
    if not given:
        raise InputError("Choose a file to open.")
    refuse_unknown(overrides or {}, *SETUPS.values())
    if options.positions:  # a project must find it from any working folder
        options = replace(options, positions=str(Path(options.positions).absolute()))
    request = Request(kind, options, overrides or {}, progress)
    with naming(given[0]):
        check_limit(len(given), MAX_FILES, "files")
        found = gather(given, kind)
        recording = _open(found, request)
    name = given[0].name + (f" and {len(given) - 1} more" if len(given) > 1 else "")
    asked = {"kind": kind, "options": options.values(), "overrides": dict(request.overrides)}
    notices = list(dict.fromkeys([*recording.notices, *request.notices, *found.notices]))
    if len(notices) > _MOST_NOTICES:  # those about the whole recording come last
        half = _MOST_NOTICES // 2
        notices[half:-half] = [f"{len(notices) - 2 * half:,} more notices are not listed."]
    return replace(
        recording,
        name=recording.name or name,
        opened_with={"paths": tuple(given), **asked},
        notices=tuple(notices),
        damage=request.damage,
    )


def container_of(paths: Iterable[Path], kind: str | None = None) -> Container | None:
    """The leading file's tree of datasets, if it is in a format that has one."""
    found = gather(in_natural_order(paths), kind)
    if found.format != "container":
        return None
    from halocline.io.building.from_containers import leading_container

    return leading_container(found.files)


def _open(found: Gathered, request: Request) -> Recording:
    """The recording has no name yet, unless its file gives it one."""
    if found.format.replace("folders", "image") not in FORMATS_OF_KIND[request.kind]:
        held, tab = ("sound", "Lofargram") if request.kind == "cameras" else ("pictures", "Optics")
        raise InputError(f"It holds {held}: use the {tab} tab.")
    if found.format == "container":
        from halocline.io.building.from_containers import open_containers

        return open_containers(found.files, request)
    if found.format in ("sound", "miniseed", "sac"):
        from halocline.io.building.from_sound import open_sound

        return open_sound(found, request)
    from halocline.io.building.from_pictures import open_pictures

    return open_pictures(found, request)
