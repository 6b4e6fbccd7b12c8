"""LabVIEW's TDMS, through npTDMS: the like channels of each group make one dataset."""

import struct
from collections import defaultdict
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import finalize

import numpy as np
from nptdms import TdmsFile
from numpy.typing import NDArray

from halocline.io.faults import naming
from halocline.io.lazy import Box, Fetched, box_shape
from halocline.io.readers.containers.tree import ListedContainer

_DAMAGE = (ValueError, LookupError, EOFError, NotImplementedError, struct.error)
_FEW_CHANNELS = 8
_WHOLE_BYTES = 2**28


class _Opened:
    def __init__(self, path: Path, *, whole: bool) -> None:
        self.file, self.lock = (TdmsFile.read if whole else TdmsFile.open)(path), Lock()
        finalize(self, self.file.close)


@lru_cache(2)
def _opened(path: Path, version: tuple[int, int], *, whole: bool) -> _Opened:
    """Indexing a file takes a pass over it, so the last two stay open."""
    return _Opened(path, whole=whole)


def _open(path: Path, *, for_many_channels: bool = False) -> _Opened:
    """Interleaved channels are each read with all the others, so many are read in one pass."""
    status = path.stat()
    whole = for_many_channels and status.st_size <= _WHOLE_BYTES
    return _opened(path, (status.st_size, status.st_mtime_ns), whole=whole)


def _read(path: Path, group: str, names: list[str], box: Box) -> NDArray[Any]:
    with naming(path, *_DAMAGE):
        opened = _open(path, for_many_channels=len(names[box[1]]) > _FEW_CHANNELS)
        start, stop, step = box[0].start, box[0].stop, box[0].step
        with opened.lock:
            channels = (opened.file[group][name] for name in names[box[1]])
            block = np.array([each.read_data(start, stop - start)[::step] for each in channels])
        return block.reshape(box_shape(box)[::-1]).T


def open_tdms(path: Path) -> ListedContainer:
    with naming(path, *_DAMAGE):
        opened = _open(path)
        container = ListedContainer(path, opened.file.properties)
        for group in opened.file.groups():
            alike = defaultdict(list)
            for channel in group.channels():
                if len(channel) and channel.dtype.kind in "iufc":
                    is_time = channel.name.lower().startswith("time")
                    interval = channel.properties.get("wf_increment")
                    alike[is_time, len(channel), channel.dtype, interval].append(channel)
            for (is_time, length, dtype, _), channels in alike.items():
                names = [channel.name for channel in channels]
                is_alone = sum(not key[0] for key in alike) == 1
                name = (
                    names[0] if is_time else group.name if is_alone else f"{group.name} {names[0]}"
                )
                samples = Fetched(
                    (length, len(names)), dtype, partial(_read, path, group.name, names)
                )
                container.add(name, samples, _attributes(group, channels), ("time", "channel"))
    return container


def _attributes(group: Any, channels: list[Any]) -> dict[str, Any]:
    """LabVIEW leaves an interval of 1 and a start in 1904 where it was given none."""
    attributes = {**group.properties, **channels[0].properties}
    attributes["channel_names"] = [channel.name for channel in channels]
    if attributes.get("wf_increment") == 1:
        del attributes["wf_increment"]
    start = attributes.pop("wf_start_time", None)
    if isinstance(start, np.datetime64) and start > np.datetime64("1971"):
        start += np.timedelta64(round(1e6 * attributes.get("wf_start_offset", 0)), "us")
        attributes["start_time"] = f"{start}Z"
    return attributes
