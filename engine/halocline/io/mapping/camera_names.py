"""Tells from their names which files are which camera's, and how the cameras are laid out."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

from halocline.io.faults import FileFault, NeedsMapping
from halocline.io.mapping.camera_grid import Film, grid_of
from halocline.io.readers.folders import Gathered, folder_contents

_LABELLED_NUMBER = re.compile(r"([a-z]*)[-_ ]?([0-9]{1,18})")
_OF_FRAMES = ("frame", "frm", "f", "t", "time", "img", "image")
_OF_CAMERAS = ("cam", "camera", "view")


def films_and_grid(
    found: Gathered, grid: tuple[int, int] | None, *, has_rate: bool
) -> tuple[list[Film], tuple[int, int], list[Path]]:
    """Return each camera's film, the rows and columns that they fill, and every file read."""
    if found.format == "video":
        from halocline.io.readers.pictures.videos import video_films

        films, cameras = video_films(found.files), {path: [path] for path in found.files}
    else:
        from halocline.io.readers.pictures.images import image_films

        if found.format == "folders":
            cameras = {each: folder_contents(each).files["image"] for each in found.files}
        else:
            cameras = _cameras_of(found.files, grid, has_rate=has_rate)
        for folder in (folder for folder, own in cameras.items() if not own):
            raise FileFault(f"{folder.name}: The folder holds no images.")
        films = [film for name, own in cameras.items() for film in image_films(name, own)]
    paths = [path for own in cameras.values() for path in own]
    if len(films) == 1 and len(paths) > 1 and not has_rate:
        raise NeedsMapping(
            f"{films[0].path.name}: These {len(paths)} images may be a film or a grid's views. "
            "Give --frame-rate-hz for one camera's film, or --grid ROWS COLUMNS.",
            ("frame_rate_hz",),
        )
    named = _grid_in([path.stem for path in cameras]) if len(cameras) == len(films) else None
    return films, grid_of(len(films), grid or named), paths


def _cameras_of(
    files: list[Path], grid: tuple[int, int] | None, *, has_rate: bool
) -> dict[Path, list[Path]]:
    """The images in one folder: a view each, one film, or several films side by side."""
    places = _varying([path.stem for path in files])
    views = {path: [path] for path in files}
    if grid and math.prod(grid) == len(files):
        return views
    if len(places) > 1 and (clock := _frame_place(places)) is not None:
        films = defaultdict(list)
        for row, path in enumerate(files):
            films[tuple(int(own[row][1]) for own in places if own is not clock)].append(path)
        if grid or _are_alike(films.values()):
            return {
                own[0].with_name(f"camera {'_'.join(map(str, key))}"): own
                for key, own in sorted(films.items())
            }
    say_cameras = len(places) == 1 and places[0][0][0].endswith(_OF_CAMERAS)
    say_frames = len(places) == 1 and places[0][0][0] == "frame" and has_rate
    is_grid = not has_rate and _grid_in([path.stem for path in files])
    if grid or say_cameras or is_grid or (len(files) == 9 and not say_frames):
        return views
    are_stacks = (
        len(files) > 1 and files[0].suffix.lower() in (".tif", ".tiff") and _is_stack(files[0])
    )
    return views if are_stacks else {files[0].parent if len(files) > 1 else files[0]: files}


def _is_stack(path: Path) -> bool:
    from halocline.io.readers.pictures.images import image_films

    return len(image_films(path, [path])[0].stamps) > 1


def _are_alike(films: Iterable[list[Path]]) -> bool:
    lengths = [len(own) for own in films]
    return min(lengths) >= max(0.8 * max(lengths), 2)


def _varying(names: Sequence[str]) -> list[tuple[tuple[str, str], ...]]:
    """For each number that differs among the names: its word and its digits in each."""
    numbers = [_LABELLED_NUMBER.findall(name.lower()) for name in names]
    return [own for own in zip(*numbers, strict=False) if len({int(n) for _, n in own}) > 1]


def _frame_place(places: list[tuple[tuple[str, str], ...]]) -> tuple[tuple[str, str], ...] | None:
    """The number that counts frames, if the names say that another counts cameras."""
    words = [own[0][0] for own in places]
    if not any(word.endswith(_OF_CAMERAS) or word in ("c", "r", "row") for word in words):
        return None
    named = [own for own, word in zip(places, words, strict=True) if word in _OF_FRAMES]
    padded = [own for own in places if len(own[0][1]) >= 3 and not own[0][0].endswith(_OF_CAMERAS)]
    return named[0] if named else padded[0] if len(padded) == 1 and len(places) <= 3 else None


def _grid_in(names: Sequence[str]) -> tuple[int, int] | None:
    """The rows and columns, if the first two numbers that vary count them, as in view_02_03."""
    places = [[int(digits) for _, digits in own] for own in _varying(names)[:2]]
    if len(places) < 2:
        return None
    rows, cols = (sorted(set(own)) for own in places)
    fills = len(rows) * len(cols) == len(names)
    is_grid = fills and list(zip(*places, strict=True)) == list(product(rows, cols))
    return (len(rows), len(cols)) if is_grid else None
