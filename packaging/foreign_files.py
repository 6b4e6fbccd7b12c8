"""Small files in other programs' formats. Each makes the installed program load another library."""

import zipfile
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

import av
import cv2
import gpxpy.gpx
import h5py
import hdf5plugin
import numpy as np
import pymseed
import pynmea2
import scipy.io
import segyio
import soundfile
import tifffile
from nptdms import ChannelObject, TdmsWriter

START = datetime(2024, 5, 17, 9, 30, tzinfo=UTC)
_STILLS = ("png", "jpg", "tif", "bmp", "pgm")
_CODECS = {
    "libx264": {"crf": "10"},
    "libx265": {"crf": "10", "preset": "ultrafast", "x265-params": "log-level=none"},
    "ffv1": {},
}
_COMPRESSIONS = ("lzw", "deflate", "packbits", "zstd")


def write_sounds(folder: Path, samples: np.ndarray, rate_hz: int) -> None:
    """One sound in each format, named after it."""
    folder.mkdir()
    samples = samples.astype("f4")
    with h5py.File(folder / "blosc.h5", "w") as file:
        file.create_dataset("samples", data=samples, **hdf5plugin.Blosc())
        file.attrs["sample_rate_hz"] = rate_hz
    soundfile.write(folder / "flac.flac", samples, rate_hz)
    scipy.io.savemat(folder / "matlab.mat", {"x": samples, "sample_rate_hz": rate_hz})
    with TdmsWriter(folder / "tdms.tdms") as file:
        file.write_segment([ChannelObject("sea", "1", samples, {"wf_increment": 1 / rate_hz})])
    segyio.tools.from_array2D(str(folder / "segy.sgy"), samples[None], dt=10**6 // rate_hz)
    traces = pymseed.MS3TraceList()
    traces.add_data(
        "FDSN:XX_A__H_D_H", samples, "f", rate_hz, starttime_str=f"{START:%Y-%m-%dT%H:%M:%S}Z"
    )
    traces.to_file(str(folder / "seed.mseed"), encoding=pymseed.DataEncoding.FLOAT32)


def write_curves(folder: Path, sensitivity_db: float) -> list[str]:
    """A flat calibration curve, as a workbook and as Windows saves text."""
    rows = [(1, sensitivity_db), (5000, sensitivity_db)]
    lines = ["Frequency (Hz);Sensitivity (dB re 1 V/µPa)", *(f"{hz};{db}" for hz, db in rows)]
    (folder / "curve.csv").write_text("\n".join(lines), encoding="cp1252")
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    body = "".join(f"<table:table-row>{cell(hz)}{cell(db)}</table:table-row>" for hz, db in rows)
    with zipfile.ZipFile(folder / "curve.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<d><table:table table:name="a">{body}</table:table></d>')
    return ["curve.csv", "curve.ods"]


def write_ship_logs(folder: Path) -> list[str]:
    """A ship that steams north from 60° N, 5° E, as GPX and as NMEA."""
    fixes = [(START + timedelta(seconds=s), 0.001 * (s + 60)) for s in range(-60, 600)]
    points = [gpxpy.gpx.GPXTrackPoint(60 + minutes / 60, 5, time=at) for at, minutes in fixes]
    log, track = gpxpy.gpx.GPX(), gpxpy.gpx.GPXTrack()
    track.segments.append(gpxpy.gpx.GPXTrackSegment(points))
    log.tracks.append(track)
    (folder / "ship.gpx").write_text(log.to_xml(), encoding="utf-8")
    fields = (
        f"{at:%H%M%S},A,60{north:07.4f},N,00500.0,E,3.6,0,{at:%d%m%y},," for at, north in fixes
    )
    sentences = (str(pynmea2.RMC("GP", "RMC", each.split(","))) for each in fields)
    (folder / "ship.log").write_text("\n".join(sentences), encoding="ascii")
    return ["ship.gpx", "ship.log"]


def write_views(folder: Path, frames: np.ndarray, rate_hz: int) -> None:
    """The folders stills, videos and stacks, each with a file for every camera."""
    for name in ("stills", "videos", "stacks"):
        (folder / name).mkdir()
    kinds = cycle(_STILLS), cycle(_CODECS), cycle(_COMPRESSIONS)
    for (row, col), suffix, codec, compression in zip(
        np.ndindex(frames.shape[1:3]), *kinds, strict=False
    ):
        film, stem = frames[:, row, col], f"{row}_{col}"
        cv2.imwrite(str(folder / f"stills/{stem}.{suffix}"), film[0])
        tifffile.imwrite(folder / f"stacks/{stem}.tif", film, compression=compression)
        with av.open(str(folder / f"videos/{stem}.mkv"), "w") as file:
            stream = file.add_stream(codec, rate_hz, _CODECS[codec])
            stream.height, stream.width = film.shape[1:]
            for picture in film:
                file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
            file.mux(stream.encode())


def write_lens(path: Path) -> None:
    """A perfect lens, as ROS writes it."""
    path.write_text(
        "camera_matrix: {rows: 3, cols: 3, data: [600, 0, 120, 0, 600, 90, 0, 0, 1]}\n"
        "distortion_model: plumb_bob\n"
        "distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}\n",
        encoding="ascii",
    )
