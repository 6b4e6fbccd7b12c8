import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure

import halocline
from halocline import InputError, oawrs
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.sea.paths import possible_seas
from halocline.oawrs.simulation.survey_scene import FISH_STRENGTH_DB
from halocline.oawrs.survey.hearing import Hearing
from halocline.oawrs.survey.layers import fish_within
from halocline.oawrs.survey.patches import find_patches
from halocline.oawrs.survey.patterns import Patterns
from halocline.oawrs.survey.ping_model import model_ping
from halocline.oawrs.survey.survey_map import SurveyMark
from halocline.oawrs.survey.surveying import survey

COARSE = {"survey_cell_m": 80, "beams": 128, "target_strength_db": FISH_STRENGTH_DB}
NO_DOUBT = {"loss_doubt_db": 0, "target_strength_doubt_db": 0}


@pytest.fixture(scope="module")
def tow():
    made = oawrs.simulate(oawrs.SceneSettings(scene="survey", seed=5, noise_db=5, pings=7))
    return replace(made, samples=made.samples[:])


def surveyed(recording, **settings):
    recipe = oawrs.Recipe().updated({"pings_averaged": 7, **COARSE, **settings})
    return survey(recording, recipe, oawrs.form_beams(recording, recipe))


@pytest.fixture(scope="module")
def result(tow):
    return oawrs.image(tow, pings_averaged=7, method="cbf", pixel_m=60, **COARSE, **NO_DOUBT)


def places(items):
    return np.array([complex(item.east_m, item.north_m) for item in items])


def true_places(recording, kind):
    return recording.truth[f"{kind}_east_m"] + 1j * recording.truth[f"{kind}_north_m"]


def test_each_shoal_is_listed_once_on_its_own_side_with_its_fish(tow, result):
    misses_m = abs(true_places(tow, "shoal")[:, None] - places(result.shoals))
    assert len(result.shoals) == 4
    assert misses_m.min(axis=1).max() < 150
    for fish, nearest in zip(tow.truth["shoal_fish"], misses_m.argmin(axis=1), strict=True):
        shoal = result.shoals[nearest]
        assert shoal.side_known
        assert shoal.fish_low < fish < shoal.fish_high < 2.5 * shoal.fish_low
        assert shoal.fish_per_m2 * shoal.area_m2 == pytest.approx(shoal.fish)


def test_point_targets_are_listed_apart_with_their_target_strength(tow, result):
    misses_m = abs(true_places(tow, "target")[:, None] - places(result.contacts))
    assert misses_m.shape == (3, 3)
    assert misses_m.min(axis=1).max() < 120
    levels_db = [result.contacts[nearest].target_strength_db for nearest in misses_m.argmin(axis=1)]
    assert levels_db == pytest.approx(tow.truth["target_strength_db"], abs=2.5)


def test_the_seabed_reads_its_scattering_strength_until_noise_hides_it(tow, result):
    solved = result.survey
    distance_m = abs(
        solved.grid.places
        - complex(*(tow.navigation[f"array_{n}_m"][3] for n in ("east", "north")))
    )
    near, far = abs(distance_m - 2000) < 400, abs(distance_m - 6500) < 200
    assert np.nanmedian(solved.strength_db[near]) == pytest.approx(tow.truth["seabed_db"], abs=0.7)
    noisy = solved.marks & SurveyMark.NOISE > 0
    assert noisy[near].mean() < 0.05
    assert noisy[far].mean() > 0.3


def test_on_one_heading_no_side_is_claimed(tow):
    level = surveyed(tow, pings_averaged=3)
    assert (level.map.marks & SurveyMark.SIDE_UNKNOWN > 0)[
        np.isfinite(level.map.strength_db)
    ].mean() > 0.9
    assert len(level.shoals) > 4
    assert not any(item.side_known for item in level.shoals)
    assert level.targets is None
    assert {shoal.fish_low for shoal in level.shoals} == {0}


def test_without_levels_or_a_sea_sides_are_still_told_and_nothing_is_counted(tow):
    bare = replace(tow, full_scale_db=None, setup=replace(tow.setup, water_depth_m=None))
    relative = surveyed(bare, survey_cell_m=110)
    misses_m = abs(true_places(tow, "shoal")[:, None] - places(relative.shoals))
    assert misses_m.min(axis=0).max() < 300
    assert len(relative.shoals) >= 3
    assert {shoal.fish for shoal in relative.shoals} == {None}
    assert np.nanmedian(relative.map.strength_db) == pytest.approx(0, abs=1)
    assert "the full scale; the water's depth" in relative.notices[0]


def test_spreading_is_the_adjoint_of_predicting(tow):
    recipe = oawrs.Recipe().updated(COARSE)
    (frame,) = oawrs.form_beams(tow, recipe).frames
    (ping,) = Hearing(tow, recipe).hear_all(range(1), [frame.echoes[0].aperture], lambda _: None)
    grid = MapGrid.around(np.zeros(1, complex), 8500, 80)
    (sea,) = possible_seas(tow.setup, recipe.sea, 415, grid, None)
    model = model_ping(ping, Patterns(ping, 400), sea.paths(ping.pose, 8500), grid)
    rng = np.random.default_rng(0)
    strength, beams = (
        rng.random(grid.shape, "f4").ravel() ** 8,
        rng.random(model.heard.shape, "f4") ** 8,
    )
    assert np.vdot(model.predict(strength), beams) == pytest.approx(
        strength @ model.spread(beams), rel=1e-3
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"survey_cell_m": 1}, "larger cells"), ({"range_m": (0, 900)}, "nothing to survey")],
)
def test_what_cannot_be_surveyed_is_refused(tow, settings, cause):
    with pytest.raises(InputError, match=cause):
        surveyed(tow, pings_averaged=1, **settings)


def test_a_region_round_a_shoal_holds_its_fish_and_one_of_seabed_may_hold_none(tow, result):
    def count(centre):
        corners = centre + 900 * np.exp(2j * np.pi * np.arange(12) / 12)
        return fish_within(
            result.survey, result.recipe, list(zip(corners.real, corners.imag, strict=True))
        )

    assert count(true_places(tow, "shoal")[0])[0] == pytest.approx(
        tow.truth["shoal_fish"][0], rel=0.2
    )
    fish, low, high = count(true_places(tow, "shoal")[0] * 0.35)
    assert low == 0 <= fish < high


def test_the_map_of_fish_adds_up_to_the_shoal_that_it_shows(result):
    layers, shoal = result.to_xarray(), result.shoals[0]
    near = np.hypot(layers.east_m - shoal.east_m, layers.north_m - shoal.north_m) < 900
    assert float(layers.map_fish_per_m2.where(near).sum()) * 60**2 == pytest.approx(
        shoal.fish, rel=0.1
    )
    assert list(result.to_dataframe().kind) == 4 * ["shoal"] + 3 * ["contact"]
    assert [axes.get_title() for axes in result.plot(Figure()).axes[:3]] == ["CBF", "CBF", "Survey"]


def test_a_survey_is_saved_in_every_format_and_loads_whole(result, tmp_path):
    for suffix in ("h5", "json", "csv", "geojson", "tif"):
        result.save(tmp_path / f"survey.{suffix}")
    whole, listed = (halocline.load(tmp_path / f"survey.{suffix}") for suffix in ("h5", "json"))
    assert whole.shoals == listed.shoals == result.shoals
    assert whole.to_xarray().identical(result.to_xarray())
    assert np.array_equal(whole.survey.loss_db, result.survey.loss_db, equal_nan=True)
    with (tmp_path / "survey.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    assert (float(first["fish"]), first["outline_wkt"][:7]) == (result.shoals[0].fish, "POLYGON")
    feature = json.loads((tmp_path / "survey.geojson").read_bytes())["features"][0]
    centre = np.mean(feature["geometry"]["coordinates"][0], axis=0)
    assert centre == pytest.approx(
        [result.shoals[0].longitude_deg, result.shoals[0].latitude_deg], abs=0.002
    )
    band = tifffile.imread(tmp_path / "survey.tif")[2, ::-1]
    assert np.array_equal(
        band, result.map_variables()["scattering_strength"].values, equal_nan=True
    )


def test_pings_that_run_on_into_noise_give_the_same_shoals(tow, result):
    """As when they are cut from a tow. The noise must set neither the cells nor the seabed."""
    noise = np.sqrt(tow.truth["noise_per_hz"] * tow.setup.sample_rate_hz / 2)
    pings, length, elements = tow.samples.shape
    after = np.random.default_rng(0).standard_normal((pings, 2 * length, elements), "f4") * noise
    longer = replace(tow, samples=np.concatenate([tow.samples, after], axis=1, dtype="f4"))
    found = surveyed(longer, survey_cell_m=None, beams=64)
    assert "only noise beyond" in found.notices[0]
    assert found.map.cell_m < 70
    fish = [[shoal.fish for shoal in each.shoals] for each in (found, result)]
    assert fish[0] == pytest.approx(fish[1], rel=0.2)


def test_far_out_a_patch_as_deep_as_a_beam_is_wide_is_a_shoal_and_a_thin_one_a_point():
    strength, everywhere = np.ones((80, 80), np.float32), np.ones((80, 80), bool)
    strength[10:22, 10:22] = strength[50:52, 40:52] = 30
    patches = find_patches(strength, everywhere, everywhere, 4, np.full((80, 80), 12.0))
    assert [patch.is_point for patch in patches] == [False, True]


def test_shoals_that_leave_half_way_are_not_counted_and_a_notice_says_so(tow):
    other = oawrs.simulate(oawrs.SceneSettings(scene="survey", seed=6, snr_db=0, pings=7))
    leaving = replace(tow, samples=np.concatenate([tow.samples[:4], other.samples[4:]]))
    found = surveyed(leaving, survey_cell_m=110, beams=64)
    assert len(found.shoals) < 2
    assert "too few of the pings" in found.notices[0]


def test_a_bang_in_one_ping_adds_no_fish(tow):
    samples = tow.samples.copy()
    ring = slice(4000, 6000)  # the shoals' ranges
    samples[3, ring] += np.random.default_rng(0).normal(0, 100 * samples[3, ring].std(), (2000, 64))
    found = surveyed(replace(tow, samples=samples), survey_cell_m=110, beams=64)
    fish = sum(shoal.fish for shoal in found.shoals)
    assert fish == pytest.approx(tow.truth["shoal_fish"].sum(), rel=0.25)
