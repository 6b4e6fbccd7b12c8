"""Programs that follow the manual of release 0.1 keep working. These are its examples."""

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile

from halocline import lofar, oawrs, optics
from halocline.io import ImportOptions, open_recording, write_recording


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def tone():
    time_s = np.arange(40_000) / 1000
    return 0.05 * (np.sin(2 * np.pi * 50 * time_s) + np.random.default_rng(0).normal(size=40_000))


def test_deconvolution():
    from halocline.oawrs import deconvolution as dc

    chance = np.random.default_rng(0)
    image, bearing_rad = np.ones((2, 128)), np.linspace(-1, 1, 128)
    snapshots = chance.normal(size=(4, 10, 32)) + 1j * chance.normal(size=(4, 10, 32))

    sharp = oawrs.deconvolve(image, elements=32, looks=10, spacing_wavelengths=0.5, taper="rect")
    assert sharp.shape == image.shape
    assert oawrs.deconvolve_snapshots(snapshots, cells=640).shape == (4, 640)
    sharp = dc.deconvolve(image, elements=32, taper="hann", sin_bearing=np.sin(bearing_rad))
    assert sharp.mean() == pytest.approx(1, abs=0.05)  # a flat field S beamforms to S
    sharp = dc.deconvolve_snapshots(snapshots, cells=640, neighbour_gap=1)
    assert dc.marks(sharp, dc.even_sines(640), spacing_wavelengths=0.5).shape == sharp.shape
    named = "refusal estimate_looks nmse gain_over_cbf width_3db peak_position preset_field"
    assert all(callable(getattr(dc, name)) for name in named.split())
    from halocline.oawrs.deconvolution import sweep

    assert callable(sweep.run_sweep)


def test_imaging():
    scene = oawrs.SceneSettings(scene="points", elements=32, duration_s=3, pulse_s=0.25)
    write_recording("ping.h5", oawrs.simulate(scene))

    recording = open_recording("ping.h5")
    result = oawrs.image(recording, looks=10, side="right", pixel_m=30)
    beams, chart = result.beams, result.map
    assert result.polar["deconvolved"].shape == (len(beams.rows), len(beams.bearing_deg))
    assert chart.images["cbf"].shape == (len(chart.north_m), len(chart.east_m))
    oawrs.write_hdf5("image.h5", result)
    assert oawrs.extract_beam(recording, bearing_deg=20).channels == 1


def test_files():
    scipy.io.savemat("ping.mat", {"data": np.ones((2000, 8)), "fs": 4000, "c": 1500})
    with h5py.File("das.h5", "w") as file:
        file.create_dataset("strain", data=np.ones((48, 1000, 2))).attrs["fs"] = 1000

    ping = open_recording("ping.mat", overrides={"element_spacing_m": 0.0375})
    sound = open_recording("das.h5", kind="sound", options=ImportOptions(axes="block,time,channel"))
    assert ping.samples[0, :1000].shape == (1000, 8)
    assert sound.read(0, 48_000, channel=0).sum() == 48_000
    write_recording("ping.h5", ping)


def test_lines(tone):
    found = lofar.detect(tone, 1000, band_hz=(0, 127), resolution_hz=1, time_step_s=1)
    assert found.present
    (track,) = lofar.detect(tone, 1000, band_hz=(0, 200), false_alarm=0.01).tracks
    assert (track.start_s, track.end_s, track.frequency_hz) == pytest.approx((0, 40, 50), abs=1)
    assert track.snr_db > 10 and not track.harmonic
    assert callable(lofar.detection.detect_recording)


def test_lofargram(tone, tmp_path):
    (tmp_path / "deployment").mkdir()
    soundfile.write("deployment/a.wav", tone, 1000)

    recording = open_recording("deployment/")
    settings = lofar.LofargramSettings(band_hz=(40, 60), bin_hz=0.05, normalise=False)
    lofargram = lofar.Lofargram(recording, settings, lofar.Calibration(sensitivity_db=-170))
    picture = lofar.draw(lofargram, span_s=(0, 3600))
    assert picture.levels_db.shape[::-1] == tuple(len(axis) for axis in picture.centres())
    assert np.nanmax(picture.band_level_db((49, 51))) > 130
    assert len(lofargram.density(range(2))) == 2
    assert lofar.demon(recording, span_s=(0, 30)).propeller is None


def test_optics():
    from halocline.optics.receiver import bits_to_text
    from halocline.optics.receiver.stream import Receiver

    made = optics.simulate(optics.LinkScene(message="Hi", checksum="crc-8"))
    frames, rig = made.frames, optics.Rig.of(made.setup)
    found = optics.decode(frames, rig, checksum="crc-8")
    assert found.present and bits_to_text(found.bits) == "Hi"

    receiver = Receiver(frames.shape[1:], rig, optics.DecodeSettings(checksum="crc-8"))
    for index in range(frames.shape[0]):
        for message in receiver.push(frames[index : index + 1]):
            assert message.checksum_ok
    assert receiver.snapshot().present
    assert bits_to_text(receiver.finish().bits) == "Hi"

    picture = optics.refocus(frames[40], rig.disparity_px(found.depth_mm), method="median")
    assert picture.shape == frames.shape[3:5]
    optics.focus_curve(frames[40], rig, x_px=40, y_px=30)
    aligned = optics.AlignedArray(frames, rig, optics.Mounting())
    assert aligned.mono.shape[:3] == frames.shape[:3] and aligned.cameras.all()
    assert aligned.rig.frame_rate_hz == rig.frame_rate_hz
