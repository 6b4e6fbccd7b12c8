"""LabVIEW's TDMS, through npTDMS: the like channels of each group make one dataset."""

import struct
from collections import defaultdict
from functools import partial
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


class _Reader:
    """Indexing a file takes a pass over it, so this one format stays open."""

    def __init__(self, path: Path) -> None:
        self.path, self.file, self._lock = path, TdmsFile.open(path), Lock()
        finalize(self, self.file.close)

    def read(self, channels: list[Any], box: Box) -> NDArray[Any]:
        out = np.empty(box_shape(box)[::-1], channels[0].dtype)
        start, stop, step = box[0].start, box[0].stop, box[0].step
        with self._lock, naming(self.path, *_DAMAGE):
            for row, channel in zip(out, channels[box[1]], strict=True):
                row[:] = channel.read_data(start, stop - start)[::step]
        return out.T


def open_tdms(path: Path) -> ListedContainer:
    with naming(path, *_DAMAGE):
        reader = _Reader(path)
        container = ListedContainer(path, reader.file.properties)
        for group in reader.file.groups():
            alike = defaultdict(list)
            for channel in group.channels():
                if len(channel) and channel.dtype.kind in "iufc":
                    is_time = channel.name.lower().startswith("time")
                    interval = channel.properties.get("wf_increment")
                    alike[is_time, len(channel), channel.dtype, interval].append(channel)
            for (is_time, length, dtype, _), channels in alike.items():
                is_alone = sum(not key[0] for key in alike) == 1 and not is_time
                name = (
                    group.name
                    if is_alone
                    else channels[0].name
                    if is_time
                    else f"{group.name} {channels[0].name}"
                )
                samples = Fetched((length, len(channels)), dtype, partial(reader.read, channels))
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
