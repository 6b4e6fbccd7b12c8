"""The survey job: from a run of pings to one map, with its shoals and point targets."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from halocline.array_types import Float32s
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.array.navigation import origin_deg, pose_at
from halocline.oawrs.beamforming.beams import Beams
from halocline.oawrs.beamforming.forming import chosen_pings
from halocline.oawrs.maps.earth import to_earth
from halocline.oawrs.maps.echo_span import echo_span_m
from halocline.oawrs.maps.levels import LevelScale
from halocline.oawrs.sea.bathymetry import water_depth_m
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.sea.paths import Sea, missing_values, possible_seas
from halocline.oawrs.sea.sea_settings import SeaSettings
from halocline.oawrs.settings import Recipe
from halocline.oawrs.survey.counting import Lister
from halocline.oawrs.survey.hearing import Hearing
from halocline.oawrs.survey.patches import MOST_PATCHES, find_patches, seabed, weigh
from halocline.oawrs.survey.sides import Mirrors
from halocline.oawrs.survey.solving import solve
from halocline.oawrs.survey.survey_map import Shoal, Survey, SurveyMap, SurveyMark
from halocline.oawrs.survey.survey_settings import SurveySettings
from halocline.progress import Progress, portion, silent

MOST_CELLS = 4_000_000
_DRIFT = 1.01  # room for the array to move while it listens
_LOSS_RADIALS, _LOSS_DEPTHS = 8, 60


def survey(
    recording: ArrayRecording, recipe: Recipe, beams: Beams, progress: Progress = silent
) -> Survey:
    """Invert the pings behind `beams` together."""
    recipe, trimmed = _within_echoes(recording, recipe, beams)
    pings, hearing = chosen_pings(recording, recipe), Hearing(recording, recipe)
    poses = [pose_at(recording, ping) for ping in pings]
    reach_m = hearing.furthest_m + max(pose.baseline_m for pose in poses) / 2
    centres = np.array([complex(pose.east_m, pose.north_m) for pose in poses])
    sources = np.array([complex(pose.source_east_m, pose.source_north_m) for pose in poses])
    # Each ping hears an ellipse, whose foci are the array and the source.
    half_axis_m = _DRIFT * hearing.furthest_m + hearing.cell_m
    grid = MapGrid.around((centres + sources) / 2, half_axis_m, hearing.cell_m)
    if grid.shape[0] * grid.shape[1] > MOST_CELLS:
        raise InputError(
            f"Survey cells of {grid.cell_m:g} m make a map of over {MOST_CELLS:,} of them. Choose "
            "larger cells, or fewer pings or ranges."
        )
    depth_m = _bathymetry(recording, recipe.sea.bathymetry, grid)
    seas = possible_seas(recording.setup, recipe.sea, hearing.band.centre_hz, grid, depth_m)
    sea = seas[0]
    calibrated = sea.is_known and not hearing.missing_levels
    apertures = [echoes.aperture for frame in beams.frames for echoes in frame.echoes]
    heard_pings = hearing.hear_all(pings, apertures, portion(progress, 0, 0.2))
    steps = np.linspace(0.2, 0.9, len(seas) + 1)
    solutions = (
        solve(heard_pings, each, grid, reach_m, portion(progress, *steps[index : index + 2]))
        for index, each in enumerate(seas)
    )
    solution = min(solutions, key=lambda each: each.misfit)
    strength, (heard, noisy, plain) = solution.strength, solution.coverage()

    contrast, unknown = 10 ** (recipe.survey.shoal_contrast_db / 10), np.zeros(grid.shape, bool)
    beam_m = np.abs(grid.places - centres.mean()) / heard_pings[0].response.wavelengths_long
    patches_of = partial(
        find_patches, heard=heard, plain=plain, contrast=contrast, beam_cells=beam_m / grid.cell_m
    )
    if not solution.tells_sides:
        mirrors = Mirrors.of(heard_pings, grid)
        unknown = mirrors.unknown(beam_m, patches_of(strength))
        strength = mirrors.evened(strength, unknown)
    patches = [p for p in patches_of(strength) if noisy[p.core].mean() < 0.5]
    notices = trimmed + _notices(recording, recipe, hearing, sea, len(patches))
    patches = patches[:MOST_PATCHES]
    supports = weigh(patches, strength, solution.models, portion(progress, 0.92, 1))
    floor = seabed(strength, plain)
    scale = float(solution.unit if calibrated else 1 / np.median(floor[plain]))
    lister = Lister(
        grid=grid,
        beams=beams,
        levels=LevelScale.of(recording, beams, recipe.level),
        ping=pings[0] + 1,
        origin_deg=origin_deg(recording),
        side_unknown=unknown,
        calibrated=calibrated,
        survey=recipe.survey,
        sea=recipe.sea,
    )
    believed = [
        (
            replace(patch, excess=patch.excess * scale, surroundings=patch.surroundings * scale),
            support,
        )
        for patch, support in zip(patches, supports, strict=True)
        if lister.believes(support)
    ]
    if fleeting := sum(map(lister.is_fleeting, patches, supports)):
        notices += (
            f"Bright patches that show in too few of the pings are not listed: {fleeting} here. "
            "They may be mirror images, or shoals that moved, which fewer pings would catch.",
        )
    wide, points = (
        [each for each in believed if each[0].is_point == kind] for kind in (False, True)
    )

    def recount(counting: SurveySettings, doubts: SeaSettings) -> tuple[Shoal, ...]:
        counter = replace(lister, survey=counting, sea=doubts)
        return tuple(counter.shoal(number, *each) for number, each in enumerate(wide, 1))

    shoals = recount(recipe.survey, recipe.sea)
    if calibrated and shoals:
        places = np.array([complex(shoal.east_m, shoal.north_m) for shoal in shoals])
        notices += _depth_notice(sea.counts_by_depth(poses[0], reach_m, places))
    targets = tuple(lister.target(n, *each) for n, each in enumerate(points, len(wide) + 1))
    sided = len(beams.frames) > 1 and unknown[heard].mean() < 0.5
    marks = SurveyMark.SIDE_UNKNOWN * unknown | SurveyMark.NOISE * noisy
    solved = SurveyMap(
        first_east_m=grid.first.real,
        first_north_m=grid.first.imag,
        cell_m=grid.cell_m,
        strength_db=np.where(heard, 10 * np.log10(strength * scale), np.nan),
        seabed_db=10 * np.log10(floor * scale),
        marks=(marks * heard).astype(np.uint8),
        calibrated=calibrated,
        depth_m=depth_m,
    )
    if sea.is_known:
        range_m, depths_m, loss_db = sea.loss_from_source(
            sources[0], reach_m, _LOSS_RADIALS, _LOSS_DEPTHS
        )
        solved = replace(solved, loss_db=loss_db, loss_range_m=range_m, loss_depth_m=depths_m)
    return Survey(
        map=solved,
        shoals=shoals,
        targets=targets if sided else None,
        notices=notices,
        recount=recount,
    )


def _within_echoes(
    recording: ArrayRecording, recipe: Recipe, beams: Beams
) -> tuple[Recipe, tuple[str, ...]]:
    """Ranges that hold only noise would make the cells coarse, so they are left out."""
    _, far_m = echo_span_m(beams, recording.setup)
    if recipe.echo.range_m or far_m >= beams.row_edges[-1]:
        return recipe, ()
    notice = f"The survey ends at {far_m / 1000:.3g} km, since there is only noise beyond."
    return recipe.updated({"range_m": (0.0, far_m)}), (notice,)


def _bathymetry(recording: ArrayRecording, path: str, grid: MapGrid) -> Float32s | None:
    from scipy.ndimage import zoom

    if not path:
        return None
    if (origin := origin_deg(recording)) is None:
        raise InputError(
            "Bathymetry needs the array's position. Give its latitude and longitude, or a "
            "navigation log."
        )
    # The projection is smooth, so a few exact points place all the others.
    north_m, east_m = (np.linspace(axis[0], axis[-1], 17) for axis in (grid.north_m, grid.east_m))
    exact = np.array([[to_earth(origin, east, north) for east in east_m] for north in north_m])
    exact[..., 1] = (exact[..., 1] - origin[1] + 180) % 360 - 180 + origin[1]
    latitude_deg, longitude_deg = (
        zoom(exact[..., which], np.divide(grid.shape, 17), order=1, mode="nearest")
        for which in (0, 1)
    )
    return water_depth_m(Path(path), latitude_deg, longitude_deg).astype(np.float32)


def _depth_notice(counts: Float32s) -> tuple[str, ...]:
    """Under a thermocline, little sound reaches fish that keep near the surface."""
    fewest, most = np.sort(np.median(counts, axis=0))[[0, -1]]
    notice = (
        f"The fish are taken to fill the water. If they keep to one layer, there are {fewest:.1f} "
        f"to {most:,.1f} times as many, so give their depth."
    )
    return (notice,) * bool(most > 2 or fewest < 0.5)


def _notices(
    recording: ArrayRecording, recipe: Recipe, hearing: Hearing, sea: Sea, patches: int
) -> tuple[str, ...]:
    needed = hearing.missing_levels + (
        [] if sea.is_known else missing_values(recording.setup, recipe.sea)
    )
    notices = []
    if needed:
        notices.append(f"The survey map is relative. To count fish, give {'; '.join(needed)}.")
    if not hearing.noise_bands:
        notices.append(
            "No band beside the pulse is recorded, so the quietest ranges count as noise."
        )
    if patches > MOST_PATCHES:
        notices.append(f"Only the strongest {MOST_PATCHES} of {patches} patches are listed.")
    return tuple(notices)
