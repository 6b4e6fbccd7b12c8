"""Opens the files or folders that an analyst brings. Each library loads with its first file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from halocline.errors import InputError
from halocline.io.faults import FileFault, NeedsMapping, naming
from halocline.io.limits import MAX_FILES, check_limit
from halocline.io.mapping import assembly
from halocline.io.mapping.camera_grid import camera_grid
from halocline.io.mapping.camera_names import films_and_grid
from halocline.io.mapping.drafts import Draft, draft_import, kind_of_values
from halocline.io.options import SETUPS, ImportOptions
from halocline.io.readers.containers.tree import Container
from halocline.io.readers.folders import FORMATS_OF_KIND, Gathered, gather
from halocline.io.readers.formats import in_natural_order, open_container
from halocline.io.readers.positions import read_positions
from halocline.io.readers.sound.sac import read_sac
from halocline.io.readers.sound.sound_files import read_sound_file
from halocline.io.recordings import (
    ArrayRecording,
    ArraySetup,
    CameraRecording,
    CameraSetup,
    LazyArray,
    Recording,
    SoundSetup,
)
from halocline.io.timeline.elements import Pings, as_channels, as_pings
from halocline.io.timeline.joining import join
from halocline.io.timeline.start_times import start_times
from halocline.io.timeline.stretches import Stretch, in_main_family
from halocline.io.writing import layouts
from halocline.progress import Progress, silent
from halocline.settings import refuse_unknown

AnyPath = str | PathLike[str]
T = TypeVar("T")
_AUTOMATIC = ImportOptions()
_MOST_NOTICES = 20
_FEW_FILES = 100


@dataclass(frozen=True)
class _Request:
    kind: str | None
    options: ImportOptions
    overrides: Mapping[str, Any]
    progress: Progress
    notices: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)

    @property
    def rate_hz(self) -> float | None:
        typed = self.overrides.get("sample_rate_hz")
        return None if typed is None else SoundSetup(sample_rate_hz=typed).sample_rate_hz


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
    request = _Request(kind, options, overrides or {}, progress)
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
    return _leading_container(found.files) if found.format == "container" else None


def _open(found: Gathered, request: _Request) -> Recording:
    """The recording has no name yet, unless its file gives it one."""
    if found.format.replace("folders", "image") not in FORMATS_OF_KIND[request.kind]:
        held, tab = ("sound", "Lofargram") if request.kind == "cameras" else ("pictures", "Optics")
        raise InputError(f"It holds {held}: use the {tab} tab.")
    if found.format == "container":
        return _open_containers(found.files, request)
    if found.format in ("sound", "miniseed", "sac"):
        return _open_sound(found, request)
    has_rate = request.overrides.get("frame_rate_hz") is not None
    films, grid, paths = films_and_grid(found, request.options.grid, has_rate=has_rate)
    frames, notices = camera_grid(films, grid)
    values = {"frame_rate_hz": films[0].rate_hz, **request.overrides}
    return _cameras(frames, values, request, paths=tuple(paths), notices=tuple(notices))


def _each(files: Sequence[Path], read: Callable[[Path], T], request: _Request) -> list[T]:
    """One bad file in a deployment becomes a gap; the rest stays usable."""
    results, faults = [], []
    for count, path in enumerate(files):
        request.progress(count / len(files))
        try:
            results.append(read(path))
        except FileFault as fault:
            faults.append(fault)
    if not results:
        raise faults[0]
    request.notices.extend(f"Left out {fault}" for fault in faults)
    return results


def _open_sound(found: Gathered, request: _Request) -> Recording:
    files, options = found.files, request.options
    is_array = request.kind == "array" or (
        not request.kind and (options.positions or kind_of_values(request.overrides) == "array")
    )
    if found.format == "miniseed":
        stretches = _read_miniseed(files, request, is_array=bool(is_array))
    elif found.format == "sac":
        stretches = _each(files, read_sac, request)
    else:
        are_few = len(files) <= _FEW_FILES
        read = partial(read_sound_file, damage=request.damage, check_length=are_few)
        stretches = _each(files, read, request)
    if is_array:
        pings = _checked_pings(stretches, request)
        rate_hz = next(each.rate_hz for each in stretches if each.path == pings.paths[0])
        return _array(pings, Draft(kind="array", values={"sample_rate_hz": rate_hz}), request)
    if found.format == "sac" and len({each.start_time for each in stretches}) < len(stretches):
        return replace(as_channels(stretches, options, request.rate_hz)[0], name="")
    return replace(join(stretches, options, request.rate_hz), name="")


def _read_miniseed(files: list[Path], request: _Request, *, is_array: bool) -> list[Stretch]:
    from halocline.io.readers.sound.miniseed import read_miniseed

    stretches = read_miniseed(files, request.damage, request.progress)
    if is_array and len(stretches[0].channel_names) == 1:  # only the files' names tell them apart
        apart = _each(files, lambda path: read_miniseed([path], request.damage, silent), request)
        return [replace(stretch, channel_names=()) for own in apart for stretch in own]
    return stretches


def _checked_pings(stretches: Sequence[Stretch], request: _Request) -> Pings:
    """A missing element would move every later one to the wrong place."""
    if request.notices and stretches[0].samples.shape[1] == 1:
        raise FileFault(request.notices[0].removeprefix("Left out "))
    return as_pings(stretches, request.options, request.rate_hz)


def _array(pings: Pings, draft: Draft, request: _Request, **details: Any) -> ArrayRecording:
    assembly.check_array(pings.samples)
    overrides, notices = dict(request.overrides), list(pings.notices)
    if request.options.positions:
        path, count = Path(request.options.positions), pings.samples.shape[2]
        draft.placement = read_positions(path, count, pings.channel_names, pings.start_time)
        overrides.pop("element_spacing_m", None)
    if draft.placement and draft.placement.centre_deg:
        draft.values["latitude_deg"], draft.values["longitude_deg"] = draft.placement.centre_deg
    is_complex = pings.samples.dtype.kind == "c"
    values = assembly.complete_values(pings.paths[0], draft, overrides, is_complex=is_complex)
    setup = ArraySetup.from_values(values)
    if draft.placement and setup.element_spacing_m:
        notices.append("The element spacing that was given replaces the file's positions.")
    array = ArrayRecording(
        name="",
        paths=pings.paths,
        notices=tuple(notices),
        samples=pings.samples,
        setup=setup,
        element_position_m=(
            draft.placement.positions_m if draft.placement and not setup.element_spacing_m else None
        ),
        start_time=pings.start_time,
        **details,
    )
    navigation = {**array.navigation, **draft.navigation}
    navigation |= draft.pairs.navigation(array) if draft.pairs else {}
    navigation |= {} if pings.time_s is None else {"time_s": pings.time_s}
    return replace(array, navigation={k: v for k, v in navigation.items() if k not in overrides})


def _cameras(
    frames: LazyArray, values: Mapping[str, Any], request: _Request, **details: Any
) -> CameraRecording:
    if request.options.bayer != "none":
        frames = assembly.demosaiced(frames, request.options.bayer)
    return CameraRecording(name="", frames=frames, setup=CameraSetup.from_values(values), **details)


def _leading_container(files: Sequence[Path]) -> Container:
    """The first that opens among the files that are named as most are."""
    faults = []
    for path, is_main in zip(files, in_main_family(files), strict=True):
        try:
            if is_main and (container := open_container(path)).node("/"):
                return container
        except FileFault as fault:
            faults.append(fault)
    raise faults[0]


def _open_containers(files: list[Path], request: _Request) -> Recording:
    container = _leading_container(files)
    layouts.check_version(container)
    if len(files) == 1 and _is_beamformed(container, request):
        return layouts.read_beamformed(container, request.overrides)
    draft, stored = _resolve(container, request)
    details = layouts.read_simulation(container) if draft.is_ours and len(files) == 1 else {}
    notices = assembly.reading_notices(draft, request.overrides)
    if draft.kind == "cameras":
        if len(files) > 1:
            raise InputError(
                f"It is a whole recording, so the other {len(files) - 1} files cannot join it. "
                "Open one at a time, or use halocline batch."
            )
        frames = assembly.camera_frames(stored, draft.axes or (), request.options)
        values = assembly.complete_values(container.path, draft, request.overrides)
        return _cameras(frames, values, request, paths=tuple(files), notices=notices, **details)
    if draft.kind == "array" and len(files) == 1 and not (draft.runs or request.options.skip_s):
        pings = _whole_pings(container.path, assembly.array_samples(stored, draft), draft, request)
        pings = replace(pings, notices=(*notices, *pings.notices))
    else:
        leading = _stretch(container, draft, stored, request)

        def read(path: Path) -> Stretch:
            if path == container.path:
                return leading
            other = open_container(path)
            return _stretch(other, *_resolve(other, replace(request, kind=draft.kind)), request)

        stretches = _each(files, read, request)
        if draft.kind == "sound":
            title = layouts.read_title(container) if details else None
            sound = join(stretches, request.options, request.rate_hz)
            return replace(sound, name=title or "", **details)
        pings = _checked_pings(stretches, request)
    if draft.is_ours:
        details |= layouts.read_array_details(container, pings.samples.shape[0] if details else 1)
    if len(files) > 1:
        details.pop("navigation", None)
    return _array(pings, draft, request, **details)


def _whole_pings(path: Path, samples: LazyArray, draft: Draft, request: _Request) -> Pings:
    notices: list[str] = []
    timed = Stretch(path=path, samples=samples, rate_hz=1, start_time=draft.start_time)
    (start,) = start_times([timed], request.options, notices)
    start_time = start.time if start else None
    return Pings(samples=samples, paths=(path,), start_time=start_time, notices=tuple(notices))


def _is_beamformed(container: Container, request: _Request) -> bool:
    if request.options.dataset is not None or container.node("/polar/cbf") is None:
        return False
    if request.kind not in (None, "array"):
        raise InputError("It holds a beamformed image: use the OAWRS tab.")
    return True


def _resolve(container: Container, request: _Request) -> tuple[Draft, LazyArray]:
    draft = draft_import(container, request.kind, request.options, request.overrides)
    if draft.question or draft.dataset is None:
        raise NeedsMapping(f"{container.path.name}: {draft.question}")
    return draft, container.array(draft.dataset.path)


def _stretch(container: Container, draft: Draft, stored: LazyArray, request: _Request) -> Stretch:
    with naming(container.path):
        doubts = {name: text for name, text in draft.doubts.items() if name == "sample_rate_hz"}
        as_sound = replace(draft, kind="sound", doubts=doubts)
        values = assembly.complete_values(container.path, as_sound, request.overrides)
        rate_hz = SoundSetup.from_values(values).sample_rate_hz
        notices = assembly.reading_notices(draft, request.overrides)
        return assembly.stretch_of(container.path, stored, draft, rate_hz, notices)
