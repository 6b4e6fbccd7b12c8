"""The formats of a decoding. Frames count from 0, and positions are the centre view's pixels."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.setups import CameraSetup
from halocline.io.writing.output import write_csv, write_json
from halocline.optics import exports
from halocline.optics.cameras.alignment import Mounting, camera_numbers
from halocline.optics.cameras.rig import RigCorrections
from halocline.optics.cameras.rig_fit import RigFit, stored_array
from halocline.optics.decoders.settings import DecodeSettings
from halocline.optics.decoding import CameraFault, Decoding
from halocline.optics.evaluation.metrics import KnownMessage
from halocline.optics.link.message import Message, Source
from halocline.results.formats import Format, Formats

GROUPS = CameraSetup, RigCorrections, DecodeSettings, Mounting, KnownMessage
_SERIES = "trace", "score", "series_start", "series_step"


def write_whole(decoding: Decoding, path: Path) -> None:
    content = {
        "present": decoding.present,
        "bits": decoding.bits,
        "depth_mm": decoding.depth_mm,
        "frames": decoding.frames_seen,
        "doubts": decoding.doubts,
        "messages": [_record(message, decoding) for message in decoding.messages],
        "camera_faults": [asdict(fault) for fault in decoding.faults],
        "camera_numbers": decoding.camera_numbers,
        "rig": decoding.rig_fit and {k: _short(v) for k, v in decoding.rig_fit.values().items()},
    }
    if (score := decoding.bit_score) is not None:
        names = "errors", "missing", "extra", "auc"
        content["score"] = {name: getattr(score, name) for name in names}
    series = {name: _short(getattr(decoding, name)) for name in _SERIES}
    write_json(path, content | decoding.header() | {"series": series})


def read_result(path: Path, stored: Mapping[str, Any], origin: Origin) -> Decoding:
    groups = (*GROUPS, exports.Focusing) if "combine" in stored["settings"] else GROUPS
    settings = tuple(group.from_values(stored["settings"]) for group in groups)
    # Release 0.1 read only grids of three by three, and single videos, in which nothing is blocked.
    mounting = Mounting.from_values(stored["settings"])
    numbers = np.array(stored.get("camera_numbers") or camera_numbers(mounting, 3, 3))
    faults = [{"camera": int(numbers[f["row"], f["col"]])} | f for f in stored["camera_faults"]]
    series = stored.get("series", {})
    return Decoding(
        origin=origin,
        settings=settings,
        messages=tuple(_message(record, numbers) for record in stored["messages"]),
        frames_seen=stored["frames"],
        faults=msgspec.convert(faults, tuple[CameraFault, ...]),
        camera_numbers=numbers,
        rig_fit=msgspec.convert(stored.get("rig"), RigFit | None, dec_hook=stored_array),
        trace=np.array(series.get("trace", ()), np.float32),
        score=np.array(series.get("score", ()), np.float32),
        series_start=series.get("series_start", 0),
        series_step=series.get("series_step", 1),
    )


def write_bits(decoding: Decoding, path: Path) -> None:
    """One row for each bit. Messages and bits count from 1."""
    rate_hz = decoding.used(CameraSetup).frame_rate_hz
    rows = (
        (
            *(number, place, frame, rate_hz and frame / rate_hz, *bit),
            *(record["transmitter"], record["confidence"], record["doubts"]),
        )
        for number, (m, record) in enumerate(
            zip(decoding.messages, decoding.rows(), strict=True), 1
        )
        for place, (frame, *bit) in enumerate(
            zip(m.edges[:-1], m.bits, m.scores, m.confidence, strict=True), 1
        )
    )
    header = "message", "position", "frame", "time_s", "bit", "score", "confidence"
    of_message = "transmitter", "message_confidence", "doubts"
    write_csv(path, header + of_message, rows, settings=decoding.settings)


def write_messages(decoding: Decoding, path: Path) -> None:
    rows = (list(record.values()) for record in decoding.rows())
    write_csv(path, decoding.columns, rows, settings=decoding.settings)


def write_traces(decoding: Decoding, path: Path) -> None:
    columns = {name: each.values for name, each in decoding.variables().items()}
    if rate_hz := decoding.used(CameraSetup).frame_rate_hz:
        columns = {"time_s": decoding.series_frames / rate_hz} | columns
    write_csv(path, list(columns), zip(*map(_short, columns.values()), strict=True))


def _record(message: Message, decoding: Decoding) -> dict[str, Any]:
    rate_hz = decoding.used(CameraSetup).frame_rate_hz
    return {
        "text": message.text,
        "hex": message.hex,
        "overall_confidence": message.overall_confidence,
        "doubts": message.doubts,
        "start_frame": message.edges[0],
        "end_frame": message.edges[-1],
        "start_s": rate_hz and message.edges[0] / rate_hz,
        "blocked_cameras": decoding.blocked_cameras(message.source),
        **{
            each.name: _short(getattr(part, each.name))
            for part in (message, message.source)
            for each in fields(part)
            if each.name != "source"
        },
    }


def _message(record: Mapping[str, Any], numbers: NDArray[np.int64]) -> Message:
    # Release 0.1 kept only the ends of a message, and only which of the cameras were blocked.
    edges = np.linspace(record["start_frame"], record["end_frame"], len(record["bits"]) + 1)
    blocked = np.isin(numbers, record["blocked_cameras"])
    filled = {"edges": edges, "view_weights": 1.0 - blocked if blocked.any() else None, **record}
    source = msgspec.convert(filled, Source, dec_hook=stored_array)
    return msgspec.convert(filled | {"source": source}, Message, dec_hook=stored_array)


def _short(value: Any) -> Any:
    """Single precision, without the further nine digits that it gains as a Python float."""
    single = isinstance(value, np.ndarray) and value.dtype == np.float32
    return value.astype(str).astype(float) if single else value


def write_rig(decoding: Decoding, path: Path) -> None:
    if decoding.rig_fit is None or not np.isfinite(decoding.rig_fit.rolls_deg).any():
        raise InputError(
            "The rig could not be measured. Record a scene with detail, or a checkerboard."
        )
    decoding.rig_fit.write(path)


FINDINGS = Formats(
    Format(label="JSON", suffixes=(".json",), write=write_whole, whole=True),
    Format(label="a table of bits", suffixes=(".csv",), write=write_bits),
    Format(label="a table of messages", suffixes=(".messages.csv",), write=write_messages),
    Format(label="a table of traces", suffixes=(".traces.csv",), write=write_traces),
    Format(label="an energy map", suffixes=(".energy.tif",), write=exports.write_energy_map),
    Format(label="an eye diagram", suffixes=(".eye.tif",), write=exports.write_eye_diagram),
)
# These need no message, and read the recording again.
PICTURES = Formats(
    *(
        Format(label=label, suffixes=suffixes, write=write, slow=True)
        for label, suffixes, write in (
            ("a refocused video", (".mp4",), exports.write_refocused_video),
            ("refocused frames", (".tif", ".tiff"), exports.write_refocused_frames),
            ("a focal stack", (".stack.tif",), exports.write_focal_stack),
            ("a depth map", (".depth.tif",), exports.write_depth_map),
            ("an all-in-focus picture", (".sharp.tif",), exports.write_all_in_focus),
        )
    )
)
RIG = Formats(Format(label="a saved rig", suffixes=(".rig.json",), write=write_rig))
FORMATS = Formats(*FINDINGS, *PICTURES, *RIG)
