from pathlib import Path

import h5py
import numpy as np
import pytest
from matplotlib.figure import Figure

import halocline
from halocline import oawrs
from halocline.io import open_recording, write_recording

SAMPLES = Path(__file__).parent / "samples"
SMALL = {"elements": 16, "duration_s": 1.5, "pulse_s": 0.25, "baseline_m": 200.0, "snr_db": 30.0}
QUICK = {"method": "richardson-lucy", "iterations": 3, "beams": 90}


@pytest.fixture(scope="module", params=["one ping", "two pings", "passive"])
def result(request, tmp_path_factory):
    scene = {"scene": "ships"} if request.param == "passive" else {"scene": "points", "pings": 2}
    path = tmp_path_factory.mktemp("results") / "scene.h5"
    write_recording(path, oawrs.simulate(oawrs.SceneSettings(**SMALL, **scene)))
    pings = 2 if request.param == "two pings" else 1
    return oawrs.image(
        open_recording(path),
        pings_averaged=pings,
        pixel_m=40,
        survey_cell_m=40,
        spreading_db=10,
        **QUICK,
    )


def test_a_result_loads_as_it_was_saved(result, tmp_path):
    result.save(str(tmp_path / "result.h5"))
    loaded = halocline.load(tmp_path / "result.h5")
    assert repr(loaded) == repr(result)
    assert "\n" not in repr(loaded)
    for name in ("contacts", "settings", "recipe", "origin_deg", "level_unit"):
        assert getattr(loaded, name) == getattr(result, name)
    assert loaded.to_xarray().equals(result.to_xarray())
    np.testing.assert_allclose(loaded.images["deconvolved"], result.images["deconvolved"], 1e-4)
    assert [frame.pose for frame in loaded.beams.frames] == [f.pose for f in result.beams.frames]
    assert loaded.beams.subapertures == result.beams.subapertures
    assert loaded.origin.open().samples.shape == result.source.samples.shape


def test_the_json_file_loads_as_the_list_alone(result, tmp_path):
    result.save(tmp_path / "result.json")
    loaded = halocline.load(tmp_path / "result.json")
    assert (loaded.contacts, loaded.settings) == (result.contacts, result.settings)
    assert list(loaded.to_dataframe().columns) == list(result.columns)
    assert oawrs.find(result.source, result.recipe).contacts == result.contacts


def test_a_result_plots_both_pictures(result):
    titles = [axes.get_title() for axes in result.plot(Figure()).axes]
    assert titles[:2] == ["CBF", oawrs.METHODS["richardson-lucy"].label]


@pytest.mark.parametrize("name", ["echoes", "ships"])
def test_a_result_in_the_first_format_loads_whole_and_saves_again(name, tmp_path):
    first = halocline.load(path := SAMPLES / f"{name}-format-1.h5")
    first.save(tmp_path / "again.h5")
    for result in (first, halocline.load(tmp_path / "again.h5")):
        with h5py.File(path) as file:
            for part, variables in (
                ("polar", result.polar_variables),
                ("map", result.map_variables),
            ):
                assert set(variables()) == set(file.get(part, ()))
                for key, variable in variables().items():
                    np.testing.assert_array_equal(variable.values, file[part][key])
            assert result.level_unit == file.attrs["level_unit"]
        assert (result.recipe.method.method, result.recipe.beam.beams) == ("richardson-lucy", 32)
        assert (result.origin_deg, result.settings[0].sample_rate_hz) == ((17, 110), 8000)


def test_a_stored_survey_and_a_stored_list_load_whole():
    survey = halocline.load(SAMPLES / "survey-release-0.2.h5")
    assert survey.summary() == {"contacts": 3, "shoals": 4, "fish": 9_300_000, "notes": ""}
    assert np.nanmedian(survey.survey.strength_db) == pytest.approx(-54, abs=1)
    assert len(survey.beams.frames) == len(survey.track.east_m) == 5
    ships = halocline.load(SAMPLES / "ships-release-0.2.json")
    assert [len(track.bearings_deg) for track in ships.contacts] == [4] * 4


def test_a_result_with_a_part_missing_is_bad_input(result, tmp_path):
    result.save(tmp_path / "result.h5")
    with h5py.File(tmp_path / "result.h5", "r+") as file:
        del file["levels"]
    with pytest.raises(halocline.InputError, match="damaged"):
        halocline.load(tmp_path / "result.h5")


def test_a_mistyped_setting_is_named_with_its_neighbour(result):
    with pytest.raises(halocline.InputError, match="Did you mean looks"):
        oawrs.image(result.source, look=3)
