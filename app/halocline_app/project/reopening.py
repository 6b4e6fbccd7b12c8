"""A stored result, with the recording that it was made from."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from halocline.errors import InputError
from halocline.io.identity import file_identity
from halocline.io.origin import Origin
from halocline.io.recordings import Recording
from halocline.progress import Progress
from halocline.results.loading import load, stored_header
from halocline.results.result import BaseResult
from halocline_app.domains import COMMANDS

_WHOLE_SUFFIXES = (".json", ".h5", ".hdf5", ".hdf", ".nc", ".nc4")
_LEVELS_SEARCHED = 3


class RecordingNotFound(InputError):
    """The result is sound, but the user must say where its recording is."""

    def __init__(self, message: str, job: str, *, is_folder: bool) -> None:
        super().__init__(message)
        self.job, self.is_folder = job, is_folder


def is_result(source: Origin) -> bool:
    if len(source.paths) != 1 or source.paths[0].suffix.lower() not in _WHOLE_SUFFIXES:
        return False
    try:
        return stored_header(source.paths[0]) is not None
    except OSError:
        return source.paths[0].suffix.lower() == ".json"  # and `load` will say what is wrong


def reopened(
    path: Path, progress: Progress, *, recording_at: Path | None = None
) -> tuple[Origin, Recording, BaseResult]:
    """The recording is looked for where it was, and then round the result."""
    result = load(path)
    domain, origin = COMMANDS[result.job].domain, result.origin
    source = replace(origin, kind=domain.kind, file_identities=())
    if not origin.paths and origin.simulation is not None:
        return source, domain.recording_of(source, progress), result
    first = origin.paths[0] if origin.paths else None
    if recording_at is not None:
        told = source.relinked(first, recording_at).paths if first else ()
        places = [replace(source, paths=told or (recording_at,))]
    else:
        places = [source.relinked(first, place) for place in _places(first, path)] if first else []
    cause = f"{origin.name} is not where it was" if first else "it does not say which"
    for place in (place for place in places if not place.missing):
        cause = f"{place.paths[0]} is not the same as it was"
        try:
            recording = place.open(progress)
        except InputError as error:
            cause = str(error).rstrip(".")
            continue
        if origin.file_identities in ((), tuple(map(file_identity, recording.paths))):
            return place, recording, result
    raise RecordingNotFound(
        f"{path.name} opens with the recording that made it, but {cause}.",
        result.job,
        is_folder=len(origin.paths) == 1 and len(origin.file_identities) > 1,
    )


def _places(recording: Path, result: Path) -> Iterator[Path]:
    tails = (Path(*recording.parts[-count:]) for count in range(1, _LEVELS_SEARCHED + 1))
    near = (folder / tail for tail in tails for folder in result.parents[:_LEVELS_SEARCHED])
    yield from dict.fromkeys([recording, *near])
