import pytest

from halocline import oawrs
from halocline.io import write_recording

SMALL = {"elements": 32, "duration_s": 3.0, "pulse_s": 0.25, "baseline_m": 300.0, "snr_db": 30.0}


@pytest.fixture(autouse=True)
def small_maps(monkeypatch):
    monkeypatch.setattr("halocline.oawrs.maps.charting._AUTOMATIC_PIXELS", 500)


@pytest.fixture
def open_scene(window, settle, tmp_path):
    def open_file(name="scene.h5", **settings):
        recording = oawrs.simulate(oawrs.SceneSettings(**SMALL | {"scene": "points"} | settings))
        write_recording(tmp_path / name, recording)
        window.documents.open_paths([tmp_path / name])
        settle(window)
        return window.workspace.tab

    return open_file
