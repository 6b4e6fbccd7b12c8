"""Files that hold a tree of arrays, as a recording of any kind."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from halocline.errors import InputError
from halocline.io.building.arrays import array_of, checked_pings
from halocline.io.building.from_pictures import cameras_of
from halocline.io.building.request import Request, each_of
from halocline.io.faults import FileFault, NeedsMapping, naming
from halocline.io.lazy import Salvaged
from halocline.io.mapping import assembly
from halocline.io.mapping.drafts import Draft, draft_import
from halocline.io.readers.containers.tree import Container
from halocline.io.readers.formats import open_container
from halocline.io.recordings import LazyArray, Recording
from halocline.io.setups import SoundSetup
from halocline.io.timeline.elements import Pings
from halocline.io.timeline.joining import join
from halocline.io.timeline.start_times import start_times
from halocline.io.timeline.stretches import Stretch, in_main_family
from halocline.io.writing import layouts

_SALVAGED_PARTS = 128  # of a file: each that is damaged costs a failed read


def leading_container(files: Sequence[Path]) -> Container:
    """The first that opens among the files that are named as most are."""
    faults = []
    for path, is_main in zip(files, in_main_family(files), strict=True):
        try:
            if is_main and (container := open_container(path)).node("/"):
                return container
        except FileFault as fault:
            faults.append(fault)
    raise faults[0]


def open_containers(files: list[Path], request: Request) -> Recording:
    container = leading_container(files)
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
        return cameras_of(frames, values, request, paths=tuple(files), notices=notices, **details)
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

        stretches = each_of(files, read, request)
        if draft.kind == "sound":
            title = layouts.read_title(container) if details else None
            sound = join(stretches, request.options, request.rate_hz)
            return replace(sound, name=title or "", **details)
        pings = checked_pings(stretches, request)
    if draft.is_ours:
        details |= layouts.read_array_details(container, pings.samples.shape[0] if details else 1)
    if len(files) > 1:
        details.pop("navigation", None)
    return array_of(pings, draft, request, **details)


def _whole_pings(path: Path, samples: LazyArray, draft: Draft, request: Request) -> Pings:
    notices: list[str] = []
    timed = Stretch(path=path, samples=samples, rate_hz=1, start_time=draft.start_time)
    (start,) = start_times([timed], request.options, notices)
    start_time = start.time if start else None
    return Pings(samples=samples, paths=(path,), start_time=start_time, notices=tuple(notices))


def _is_beamformed(container: Container, request: Request) -> bool:
    if request.options.dataset is not None or container.node("/polar/cbf") is None:
        return False
    if request.kind not in (None, "array"):
        raise InputError("It holds a beamformed image: use the OAWRS tab.")
    return True


def _resolve(container: Container, request: Request) -> tuple[Draft, LazyArray]:
    draft = draft_import(container, request.kind, request.options, request.overrides)
    if draft.question or draft.dataset is None:
        raise NeedsMapping(f"{container.path.name}: {draft.question}")
    return draft, container.array(draft.dataset.path)


def _stretch(container: Container, draft: Draft, stored: LazyArray, request: Request) -> Stretch:
    with naming(container.path):
        doubts = {name: text for name, text in draft.doubts.items() if name == "sample_rate_hz"}
        as_sound = replace(draft, kind="sound", doubts=doubts)
        values = assembly.complete_values(container.path, as_sound, request.overrides)
        rate_hz = SoundSetup.from_values(values).sample_rate_hz
        notices = assembly.reading_notices(draft, request.overrides)
        stretch = assembly.stretch_of(container.path, stored, draft, rate_hz, notices)
    grain = max(stretch.samples.shape[0] // _SALVAGED_PARTS, 1)
    whole = Salvaged(stretch.samples, grain, container.path.name, request.damage)
    return replace(stretch, samples=whole)
