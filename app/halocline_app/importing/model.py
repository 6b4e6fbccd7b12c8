"""What the import dialog shows for a choice. Free of Qt; it reads files, so it runs on a worker."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io import ImportOptions, NeedsMapping, open_recording
from halocline.io.mapping.axes import likely_axes
from halocline.io.mapping.drafts import Draft, candidates, draft_import, kind_of_values
from halocline.io.readers.containers.tree import Container, walk
from halocline.io.readers.folders import FORMATS_OF_KIND, gather
from halocline.io.recordings import ArrayRecording, CameraRecording, Recording, SoundRecording
from halocline_app.importing.file_times import FileTime, file_times

_PREVIEW_VALUES = 2**19
_PREVIEW_SAMPLES = 2**15
_PREVIEW_PIXELS = 400


class Choice(NamedTuple):
    """The arguments of `open_recording`."""

    kind: str | None
    options: ImportOptions
    overrides: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class Inspection:
    choice: Choice  # with a suggestion for whatever was left open
    draft: Draft = field(default_factory=Draft)
    preview: NDArray[Any] | None = None  # a waveform, levels in dB [time, channel], or all views
    summary: str = ""
    missing: tuple[str, ...] = ()
    problem: str = ""
    is_guess: bool = False  # the axes, which the file leaves open
    times: tuple[FileTime, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def opens(self) -> bool:
        return not self.missing and not self.problem


def inspect(paths: Sequence[Path], container: Container | None, choice: Choice) -> Inspection:
    """Try to open the files as chosen. Missing values do not stand in the way of a preview."""
    draft, is_guess = Draft(), False
    try:
        if container is not None:
            choice = _with_dataset(container, choice)
            choice, is_guess = _with_kind_and_axes(container, choice)
            draft = draft_import(container, *choice)
        recording, missing = _open_with_stand_ins(paths, choice)
        preview = _preview(recording)
    except InputError as error:
        problem = str(error).removeprefix(f"{paths[0].name}: ")
        if container is not None and draft.dataset is None and choice.options.dataset:
            draft.dataset = container.node(choice.options.dataset)
        choice = choice._replace(kind=choice.kind or _kind_of_files(paths))
        times = file_times(paths, choice.kind, choice.options, None)
        return Inspection(choice=choice, draft=draft, problem=problem, times=times)
    kind, values = _kind_and_values(recording)
    if container is None:
        draft.values = {k: v for k, v in values.items() if k not in (*missing, *choice.overrides)}
    return Inspection(
        choice=choice._replace(kind=kind),
        draft=draft,
        preview=preview,
        summary=_summary(recording, has_rate="sample_rate_hz" not in missing),
        missing=missing,
        is_guess=is_guess,
        times=file_times(paths, kind, choice.options, recording),
        notices=recording.notices,
    )


def _kind_of_files(paths: Sequence[Path]) -> str | None:
    with suppress(InputError):
        return None if gather(paths, None).format in FORMATS_OF_KIND["sound"] else "cameras"
    return None


def _with_dataset(container: Container, choice: Choice) -> Choice:
    dataset = draft_import(container, *choice).dataset or candidates(walk(container))[0]
    return choice._replace(options=replace(choice.options, dataset=dataset.path))


def _with_kind_and_axes(container: Container, choice: Choice) -> tuple[Choice, bool]:
    """Return the choice, and whether its axes are only a guess."""
    draft = draft_import(container, *choice)
    assert draft.dataset is not None and draft.dataset.shape is not None
    if draft.kind is None:
        kind = "cameras" if len(draft.dataset.long_axes) > 3 else "sound"
        if kind == "sound" and len(draft.dataset.long_axes) > 1:
            as_array = draft_import(container, "array", choice.options, choice.overrides)
            is_complex = draft.dataset.content.startswith("complex")
            kind = (
                "array"
                if is_complex or as_array.placement
                else kind_of_values(as_array.values) or kind
            )
        return _with_kind_and_axes(container, choice._replace(kind=kind))
    axes = draft.axes or likely_axes(draft.dataset.shape, draft.kind)
    options = replace(choice.options, axes=",".join(axes), time_axis=None)
    return choice._replace(kind=draft.kind, options=options), draft.axes is None


def _open_with_stand_ins(
    paths: Sequence[Path], choice: Choice
) -> tuple[Recording, tuple[str, ...]]:
    missing: tuple[str, ...] = ()
    while True:
        overrides = {**choice.overrides, **dict.fromkeys(missing, 1.0)}
        try:
            opened = open_recording(
                paths, kind=choice.kind, options=choice.options, overrides=overrides
            )
        except NeedsMapping as needs:
            if set(needs.missing) <= set(missing):
                raise
            missing += needs.missing
        else:
            return opened, missing


def _kind_and_values(recording: Recording) -> tuple[str, dict[str, Any]]:
    if isinstance(recording, SoundRecording):
        return "sound", {"sample_rate_hz": recording.rate_hz}
    if isinstance(recording, CameraRecording):
        return "cameras", recording.setup.values()
    assert isinstance(recording, ArrayRecording)
    return "array", recording.setup.values()


def _preview(recording: Recording) -> NDArray[Any]:
    if isinstance(recording, CameraRecording):
        step = max(max(recording.frames.shape[3:5]) // _PREVIEW_PIXELS, 1)
        views = np.asarray(recording.frames[0])[:, :, ::step, ::step].astype(np.float32)
        mosaic = np.concatenate(np.concatenate(views, axis=1), axis=1)
        if mosaic.ndim == 2:
            return mosaic
        mosaic = np.nan_to_num(mosaic, posinf=0).clip(0)
        return (mosaic / (mosaic.max() or 1) * 255).astype(np.uint8)
    if isinstance(recording, SoundRecording):
        samples = recording.segments[0].samples[: _preview_length(recording.channels)]
    elif isinstance(recording, ArrayRecording):
        samples = recording.samples[0, : _preview_length(recording.samples.shape[2])]
    else:
        raise InputError("It is a beamformed image, which opens as it is.")
    if samples.shape[1] == 1:
        return samples
    magnitude = np.abs(samples.astype(np.result_type(samples, np.float32)))
    floor = magnitude.min(where=magnitude > 0, initial=np.inf)  # quantised data has zeros
    return 20 * np.log10(np.maximum(magnitude, floor if np.isfinite(floor) else np.nan))


def _preview_length(n_channels: int) -> int:
    return min(max(_PREVIEW_VALUES // n_channels, 16), _PREVIEW_SAMPLES)


def _summary(recording: Recording, *, has_rate: bool) -> str:
    if isinstance(recording, CameraRecording):
        length, rows, cols, height, width = recording.frames.shape[:5]
        return f"{_count(rows * cols, 'camera')}, {_count(length, 'frame')} of {width} × {height}"
    if isinstance(recording, SoundRecording):
        parts = [_count(recording.channels, "channel")]
        length, rate_hz = recording.length, recording.rate_hz
    else:
        assert isinstance(recording, ArrayRecording)
        pings, length, elements = recording.samples.shape
        parts = [_count(elements, "element"), _count(pings, "ping")]
        rate_hz = recording.setup.sample_rate_hz
    duration = f" ({_duration(length / rate_hz)})" if has_rate else ""
    return ", ".join([*parts, _count(length, "sample") + duration])


def _duration(seconds: float) -> str:
    for unit, size_s in (("days", 86_400), ("h", 3600)):
        if seconds >= 2 * size_s:
            return f"{seconds / size_s:.4g} {unit}"
    return f"{seconds:.4g} s"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
