import numpy as np
import pytest

from halocline import oawrs
from halocline.io import write_recording
from halocline_app.cli.main import main
from halocline_app.oawrs.work import Shape

QUICK = {"method": "cbf", "survey_cell_m": 100, "beams": 128, "pixel_m": 60}


@pytest.fixture(scope="module")
def tow_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("survey") / "tow.h5"
    write_recording(path, oawrs.simulate(oawrs.SceneSettings(scene="survey", pings=5, seed=2)))
    return path


def test_a_tow_opens_on_its_survey_and_counts_fish_without_inverting_again(
    window, settle, tow_file, qtbot, tmp_path
):
    window.documents.open_paths([tow_file])
    qtbot.waitUntil(
        lambda: (
            window.workspace.tab.recording is not None
            and bool(window.workspace.tab.recording.paths)
        ),
        timeout=60_000,
    )
    tab = window.workspace.tab
    tab.model.change(**QUICK)
    settle(window)
    pane, truth, solved = tab.images.survey, tab.recording.truth, tab.model.surveyor.found.value.map
    assert pane.isVisible() and not tab.images.deconvolved.isVisible()
    assert np.nanmedian(pane.picture.values) == pytest.approx(truth["seabed_db"], abs=1)
    assert {shoal.fish for shoal in tab.shoals.rows} == {None}

    tab.model.change(target_strength_db=-42)
    east_m, north_m = truth["shoal_east_m"][0], truth["shoal_north_m"][0]
    box = tuple(
        (east_m + x, north_m + y) for x, y in 900 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    )
    tab.model.shapes.set((Shape(name="Herring", points=box, on_map=True),))
    settle(window)
    assert tab.model.surveyor.found.value.map is solved
    assert "fish/m²" in pane.unit and "fish/m²" in pane.describe(east_m, north_m)
    assert tab.shoals.rows[0].fish == pytest.approx(truth["shoal_fish"][0], rel=0.25)
    assert tab.model.readings.value[0].record["fish"] == pytest.approx(
        tab.shoals.rows[0].fish, rel=0.15
    )

    tab.commands["Transmission loss…"].trigger()
    loss = tab.dialogs["Transmission loss…"].pane.picture
    assert -70 < loss.at(4000, 60) < loss.at(1000, 60) < -45

    tab.commands["Survey"].trigger()
    assert tab.images.deconvolved.isVisible() and not pane.isVisible()
    tab.images.show_shoal(tab.shoals.rows[0])
    assert pane.isVisible()
    assert tab.result().shoals == tuple(tab.shoals.rows)


def test_a_stored_survey_opens_with_its_map_and_shoals(window, settle, tow_file, tmp_path):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]
    assert (
        main(
            ["image", str(tow_file), "-o", str(tmp_path / "map.h5"), "--pings-averaged=4", *options]
        )
        == 0
    )
    window.documents.open_paths([tmp_path / "map.h5"])
    settle(window)
    tab = window.workspace.tab
    assert tab.model.cbf.value.formed.stored is not None
    assert tab.images.survey.isVisible() and tab.images.survey.picture is not None
    assert len(tab.shoals.rows) >= 3
