import struct
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile

from halocline import InputError
from halocline.io import ImportOptions, open_recording

NAMES = [f"{row}_{col}" for row in (5, 8, 11) for col in (5, 8, 11)]


def save_image(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, picture)[1].tobytes())


def save_video(path, pictures, codec="ffv1", pixels="gray", source="gray", times=None):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate=20)
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt, stream.codec_context.gop_size = pixels, 8
        if codec == "mpeg4":
            stream.codec_context.max_b_frames = 2
        for time, picture in zip(times or range(len(pictures)), pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, format=source)
            frame.pts, frame.time_base = time, Fraction(1, 20)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def flat(level, dtype=np.uint8):
    return np.full((16, 32), level, dtype)


def test_nine_stills_sort_numerically_into_rows_under_a_unicode_path(tmp_path):
    folder = tmp_path / "Tromsø" / "南海 é"
    for camera, name in enumerate(NAMES):
        save_image(folder / f"{name}.png", flat(400 * camera, np.uint16))
    (folder / "._5_5.png").write_bytes(b"what macOS leaves on a memory stick")
    (folder / "notes.txt").write_text("pitch 80 mm")
    frames = open_recording(folder).frames
    assert (frames.shape, frames.dtype) == ((1, 3, 3, 16, 32), np.uint16)
    np.testing.assert_array_equal(frames[0, :, :, 0, 0], 400 * np.arange(9).reshape(3, 3))


def test_a_red_led_is_red_in_stills_and_in_video(tmp_path):
    red = np.dstack([flat(250), flat(0), flat(0)])
    save_image(tmp_path / "a.png", red[..., ::-1])
    save_video(tmp_path / "a.mkv", [red], pixels="bgr0", source="rgb24")
    for name in ("a.png", "a.mkv"):
        assert open_recording(tmp_path / name).frames[0, 0, 0, 5, 5].tolist() == [250, 0, 0]


@pytest.mark.parametrize("dropped", [0, 3, 5])
def test_a_file_missing_from_one_of_nine_folders_is_flagged_and_shifts_nothing(tmp_path, dropped):
    for name in NAMES:
        for time in range(6):
            save_image(tmp_path / name / f"frame{time + 8}.png", flat(time))
    (tmp_path / "8_11" / f"frame{dropped + 8}.png").unlink()
    cameras = open_recording(tmp_path)
    expected = np.tile(np.arange(6)[:, None, None], (1, 3, 3))
    expected[dropped, 1, 2] = abs(dropped - 1)
    np.testing.assert_array_equal(cameras.frames[..., 0, 0], expected)
    assert cameras.notices[0].startswith(f"8_11 dropped 1 of 6 frames (at {dropped})")


def test_a_frame_dropped_from_one_of_nine_videos_is_flagged_and_shifts_nothing(tmp_path):
    for camera, name in enumerate(NAMES):
        times = [time for time in range(10) if (camera, time) != (4, 6)]
        save_video(tmp_path / f"{name}.mkv", [flat(10 * camera + t) for t in times], times=times)
    cameras = open_recording(tmp_path)
    expected = np.arange(10)[:, None, None] + 10 * np.arange(9).reshape(3, 3)
    expected[6, 1, 1] -= 1
    np.testing.assert_array_equal(cameras.frames[..., 0, 0], expected)
    assert (cameras.setup.frame_rate_hz, len(cameras.notices)) == (20, 1)


@pytest.mark.parametrize(
    ("name", "codec"),
    [(f"a.{suffix}", "libx264") for suffix in ("mp4", "mkv", "mts", "avi")]
    + [("a.avi", "mpeg4"), ("a.mov", "mpeg4")],
)
def test_seeking_in_a_compressed_video_gives_the_exact_frame(tmp_path, name, codec):
    path = save_video(
        tmp_path / f"南海 é {name}", [flat(8 * t) for t in range(30)], codec, "yuv420p"
    )
    frames = open_recording(path).frames
    order = [*np.random.default_rng(0).permutation(30), *range(30)]
    with av.open(str(path)) as file:
        played = np.array([frame.to_ndarray(format="gray") for frame in file.decode(video=0)])
    np.testing.assert_array_equal([frames[time, 0, 0] for time in order], played[order])
    assert frames.shape == (30, 1, 1, 16, 32)


def test_deep_mono_video_and_tiff_stacks_keep_their_values(tmp_path):
    pictures = [flat(4095 - time, np.uint16) for time in range(5)]
    save_video(tmp_path / "a.mkv", pictures, pixels="gray16le", source="gray16le")
    tifffile.imwrite(tmp_path / "a.tif", np.array(pictures))
    for name in ("a.mkv", "a.tif"):
        frames = open_recording(tmp_path / name).frames
        np.testing.assert_array_equal(frames[:, 0, 0], pictures, strict=True)


def test_views_that_differ_or_are_not_nine_are_refused(tmp_path):
    for name in NAMES:
        save_image(tmp_path / "stills" / f"{name}.png", flat(0)[: 8 if name == "8_8" else 16])
    with pytest.raises(ValueError, match=r"8_8\.png: It is 32 × 8"):
        open_recording(tmp_path / "stills")
    videos = [save_video(tmp_path / f"{name}.mkv", [flat(0)]) for name in NAMES[:8]]
    with pytest.raises(ValueError, match=r"8 views.*--grid"):
        open_recording(videos)


def test_eight_stills_are_not_taken_for_a_film_without_a_frame_rate(tmp_path):
    for name in NAMES[:8]:
        save_image(tmp_path / f"{name}.png", flat(0))
    with pytest.raises(ValueError, match=r"8 images.*--frame-rate-hz"):
        open_recording(tmp_path)
    assert open_recording(tmp_path, overrides={"frame_rate_hz": 20}).frames.shape[:3] == (8, 1, 1)


def test_a_tiny_image_that_declares_a_huge_size_is_refused(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 30_000, 30_000, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk)
    jpeg = bytearray(cv2.imencode(".jpg", flat(0))[1])
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 30_000, 20_000)
    (tmp_path / "a.jpg").write_bytes(jpeg)
    for name in ("a.png", "a.jpg"):
        with pytest.raises(ValueError, match=r"00,000,000 pixels; the limit"):
            open_recording(tmp_path / name)


@pytest.mark.parametrize("name", ["a.mp4", "a.png", "a.tif"])
def test_a_damaged_picture_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(200)))
    with pytest.raises(ValueError, match=f"^{name}: It is damaged"):
        open_recording(tmp_path / name)


def test_a_playlist_under_a_video_name_does_not_open_other_files(tmp_path):
    save_video(tmp_path / "other.mkv", [flat(0)])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mkv\n")
    with pytest.raises(ValueError, match=r"^a\.mp4"):
        open_recording(tmp_path / "a.mp4")


RAMP = np.array([flat(10 * time) for time in range(12)])


@pytest.mark.parametrize(
    ("name", "count", "shape"),
    [
        (lambda n: f"view_{n // 5}_{n % 5}.png", 10, (1, 2, 5)),
        (lambda n: f"input_Cam{n:03}.png", 16, (1, 4, 4)),
        (lambda n: f"cam{n // 3}/{n % 3}.png", 6, (3, 1, 2)),
        (lambda n: f"cam{n // 3}_{n % 3:04}.png", 12, (3, 2, 2)),
    ],
    ids=["rows and columns", "a square", "a pair of folders", "films side by side"],
)
def test_any_grid_is_told_from_the_names(tmp_path, name, count, shape):
    for number in range(count):
        save_image(tmp_path / name(number), flat(number))
    frames = open_recording(tmp_path).frames
    assert frames.shape[:3] == shape
    np.testing.assert_array_equal(np.moveaxis(frames[..., 0, 0], 0, -1).ravel(), np.arange(count))


@pytest.mark.parametrize(("pattern", "red"), [("rggb", (0, 0)), ("bggr", (1, 1)), ("grbg", (0, 1))])
def test_raw_frames_get_their_colours_from_the_bayer_pattern(tmp_path, pattern, red):
    mosaic = flat(0, np.uint16)
    mosaic[red[0] :: 2, red[1] :: 2] = 4000
    save_image(tmp_path / "a.png", mosaic)
    frames = open_recording(tmp_path / "a.png", options=ImportOptions(bayer=pattern)).frames
    assert frames[0, 0, 0, 7, 8].tolist() == [4000, 0, 0]


def timed_video(path, rate_hz, times, **options):
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream("mpeg4" if options else "ffv1", rate=rate_hz)
        stream.height, stream.width, stream.codec_context.gop_size = 16, 32, 5
        stream.pix_fmt = "yuv420p" if options else "gray"
        for time in times:
            frame = av.VideoFrame.from_ndarray(flat(4 * time), format="gray")
            frame.pts, frame.time_base = time, Fraction(1, rate_hz)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


@pytest.mark.parametrize("rate_hz", [240, 400, 750, 1000, 2500])
def test_fast_matroska_has_its_frames_and_no_others(tmp_path, rate_hz):
    cameras = open_recording(timed_video(tmp_path / "a.mkv", rate_hz, range(60)))
    order = [*np.random.default_rng(0).permutation(60), *range(60)]
    assert [cameras.frames[time, 0, 0, 0, 0] // 4 for time in order] == order
    assert (cameras.frames.shape[0], cameras.notices) == (60, ())
    assert cameras.setup.frame_rate_hz == pytest.approx(rate_hz, rel=1e-3)


def test_a_frame_that_fast_matroska_really_dropped_is_found(tmp_path):
    path = timed_video(tmp_path / "a.mkv", 400, [time for time in range(60) if time != 31])
    assert "dropped 1 of 60 frames (at 31)" in open_recording(path).notices[0]


def test_videos_with_different_time_bases_stay_in_step(tmp_path):
    for name, ticks in (("a", "600"), ("b", "90000")):
        timed_video(tmp_path / f"{name}.mp4", 20, range(20), video_track_timescale=ticks)
    frames = open_recording(tmp_path).frames
    assert frames.shape == (20, 1, 2, 16, 32) and np.ptp(frames[13]) == 0


def test_a_palette_is_kept_after_seeking(tmp_path):
    palette = np.c_[np.full(256, 255), np.arange(256), np.zeros((256, 2))].astype(np.uint8)
    with av.open(str(tmp_path / "a.avi"), "w") as file:
        stream = file.add_stream("rawvideo", rate=20)
        stream.height, stream.width, stream.pix_fmt = 16, 32, "pal8"
        for picture in RAMP:
            file.mux(stream.encode(av.VideoFrame.from_ndarray((picture, palette), format="pal8")))
    frames = open_recording(tmp_path / "a.avi").frames
    assert [frames[time, 0, 0, 0, 0].tolist() for time in (9, 2)] == [[90, 0, 0], [20, 0, 0]]


STACKS = {
    "plain": {},
    "LZW": {"compression": "lzw", "predictor": True},
    "deflate": {"compression": "zlib", "metadata": None},
    "ImageJ": {"imagej": True, "metadata": {"axes": "TYX"}},
    "one directory": {"imagej": True, "truncate": True, "byteorder": ">"},
    "OME": {"ome": True, "metadata": {"axes": "TYX"}},
}


@pytest.mark.parametrize("kind", STACKS)
def test_a_stack_opens_whole_and_a_cut_one_says_so(tmp_path, kind):
    stack = np.random.default_rng(0).integers(0, 4096, (12, 16, 32), np.uint16)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, **STACKS[kind])
    whole = open_recording(path)
    np.testing.assert_array_equal(whole.frames[:, 0, 0], stack, strict=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    cut = open_recording(path)
    np.testing.assert_array_equal(cut.frames[:, 0, 0], stack[: cut.frames.shape[0]])
    assert cut.frames.shape[0] >= (1 if kind == "OME" else 5)
    assert not whole.notices and "cut short" in cut.notices[0]


@pytest.mark.parametrize("layout", ["imagej", "ome"])
def test_a_hyperstack_has_its_channels_as_colours_and_its_slices_as_views(tmp_path, layout):
    stack = np.random.default_rng(0).integers(0, 255, (5, 4, 3, 8, 8), np.uint8)
    about = {"axes": "TZCYX", "finterval": 0.05} if layout == "imagej" else {"axes": "TZCYX"}
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata=about, **{layout: True})
    cameras = open_recording(tmp_path / "a.tif")
    np.testing.assert_array_equal(
        cameras.frames[:], np.moveaxis(stack, 2, -1).reshape(5, 2, 2, 8, 8, 3)
    )
    assert cameras.setup.frame_rate_hz == (20 if layout == "imagej" else None)


def test_a_damaged_page_is_named_and_spoils_no_other(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", RAMP, compression="zlib")
    with tifffile.TiffFile(path) as tiff:
        place = tiff.pages[3].dataoffsets[0]
    with path.open("r+b") as file:
        file.seek(place + 2)
        file.write(b"\xff" * 6)
    frames = open_recording(path).frames
    with pytest.raises(InputError, match=r"^a\.tif: It is damaged"):
        frames[3]
    assert frames[4].max() == 40


def test_a_picture_exported_into_a_rigs_folder_is_no_view(tmp_path):
    for name in NAMES:
        tifffile.imwrite(tmp_path / f"{name}.tif", flat(0))
    tifffile.imwrite(tmp_path / "refocused.tif", flat(0), metadata={"halocline_version": "0.2.0"})
    cameras = open_recording(tmp_path)
    assert cameras.frames.shape[:3] == (1, 3, 3) and "refocused.tif" in cameras.notices[0]


def test_a_still_in_a_codec_that_opencv_lacks_is_not_called_damaged(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", flat(7), compression="zstd")
    np.testing.assert_array_equal(open_recording(tmp_path / "a.tif").frames[0, 0, 0], flat(7))
