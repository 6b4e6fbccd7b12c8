import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
import tifffile

from halocline import oawrs
from halocline.io import open_recording
from halocline.io.recordings import BeamformedImage
from halocline.oawrs.maps import measuring
from halocline.oawrs.maps.charting import chart
from halocline.oawrs.settings import MapSettings

TARGET = np.array([-520.0, 610.0])
BISTATIC = {"axis_deg": 203.0, "source_east_m": 300.0, "source_north_m": 150.0}
PLACE = {"latitude_deg": 69.6, "longitude_deg": 18.9}


def centre_m(level_db, east_m, north_m):
    """Of what lies within 3 dB of the peak."""
    rows, columns = np.nonzero(level_db >= np.nanmax(level_db) - 3)
    return np.array([east_m[columns].mean(), north_m[rows].mean()])


@pytest.fixture
def bistatic(echoes):
    recording = echoes(TARGET, noise=1.0, **BISTATIC, **PLACE)
    return oawrs.image(recording, side="right", looks=4, pixel_m=6)


def test_a_bistatic_target_is_in_one_place_in_every_view(bistatic, peak_of, tmp_path):
    path_m = np.linalg.norm(TARGET) + np.linalg.norm(TARGET - [300, 150])
    along_axis = (
        TARGET @ [np.sin(np.radians(203)), np.cos(np.radians(203))] / np.linalg.norm(TARGET)
    )
    folder = tmp_path / "Tromsø" / "南海 é"
    folder.mkdir(parents=True)
    oawrs.write_hdf5(folder / "a b.h5", bistatic)
    oawrs.write_geotiff(folder / "a b.tif", bistatic)
    with h5py.File(folder / "a b.h5") as file, tifffile.TiffFile(folder / "a b.tif") as tiff:
        bands, tags = tiff.asarray(), tiff.geotiff_metadata
        left_m, top_m = tags["ModelTiepoint"][3:5]
        east_m, north_m = (
            (np.arange(n) + 0.5) * tags["ModelPixelScale"][0] for n in bands.shape[:0:-1]
        )
        for band, name in zip(bands, ("cbf", "deconvolved"), strict=True):
            range_m, bearing_deg, _ = peak_of(bistatic, name)
            assert range_m == pytest.approx(path_m / 2, abs=7.5)
            assert bearing_deg == pytest.approx(np.degrees(np.arcsin(along_axis)), abs=0.3)
            saved = file["map"][name]
            assert [axis.label for axis in saved.dims] == ["north_m", "east_m"]
            for found_m in (
                centre_m(saved[:], saved.dims[1][0][:], saved.dims[0][0][:]),
                centre_m(band, left_m + east_m, top_m - north_m),
            ):
                np.testing.assert_allclose(found_m, TARGET, atol=9)  # half a row and half a pixel
        assert (tags["ProjCenterLatGeoKey"], tags["ProjCenterLongGeoKey"]) == pytest.approx(
            (69.6, 18.9)
        )
        assert json.loads(tiff.pages[0].description)["settings"]["side"] == "right"
        assert (file.attrs["method"], file.attrs["format_version"]) == ("unrolled", 1)


def test_each_side_is_its_own_half_of_the_map(echoes):
    recording = echoes([400, -500], noise=1.0)  # south of an array that points east: on its right
    maps = {
        s: oawrs.image(recording, method="cbf", side=s, pixel_m=10).map
        for s in ("left", "right", "both")
    }
    for side, north_m in (("left", 500), ("right", -500)):
        found_m = centre_m(maps[side].images["cbf"], maps[side].east_m, maps[side].north_m)
        np.testing.assert_allclose(found_m, [400, north_m], atol=25)
    both = maps["both"].images["cbf"]
    np.testing.assert_allclose(both, both[::-1], atol=1e-3)


@pytest.mark.parametrize("pixel_m", [3.0, 20.0, 90.0])
def test_a_pixel_is_the_mean_of_its_cells_at_any_size(echoes, pixel_m):
    beams = oawrs.form_beams(echoes([], noise=1.0), oawrs.Recipe().updated({"looks": 2}))
    image = np.ones_like(beams.cbf[0])
    image[100, 400] = 1e6
    cell_m2 = beams.row_step * beams.rows[100] * np.radians(0.25)
    charted = chart(beams, {"one": [image]}, MapSettings(side="left", pixel_m=pixel_m)).images[
        "one"
    ]
    assert np.nanmin(charted) == pytest.approx(1, rel=1e-5)
    # Footprints are squares along range and bearing, so they tile the map only roughly.
    assert np.nansum(charted - 1) * pixel_m**2 == pytest.approx(1e6 * cell_m2, rel=0.2)


def test_pings_from_a_moving_array_agree_on_the_target_but_not_its_mirror(echoes):
    axes_deg, east_m, target = (
        np.array([70.0, 90.0, 110.0]),
        np.array([0.0, 80, 160]),
        np.array([200, 900]),
    )
    pings = [
        echoes(target - [east, 0], noise=1.0, axis_deg=axis, source_east_m=-east)
        for axis, east in zip(axes_deg, east_m, strict=True)
    ]
    navigation = {"axis_deg": axes_deg, "array_east_m": east_m + 5e5, "source_east_m": -east_m}
    samples = np.concatenate([ping.samples for ping in pings])
    recording = replace(pings[0], samples=samples, navigation=navigation)
    charted = oawrs.image(recording, method="cbf", pings_averaged=3, pixel_m=10, survey="off").map
    level_db, north = charted.images["cbf"], charted.north_m > 0
    found_m = centre_m(level_db[north], charted.east_m, charted.north_m[north])
    np.testing.assert_allclose(found_m, target, atol=20)
    assert np.nanmax(level_db[north]) - np.nanmax(level_db[~north]) > 3  # ideally 4.8 dB


def test_latitude_and_longitude_of_each_ping_place_it_on_the_map(echoes):
    one = echoes([], noise=1.0, seconds=0.5)
    logged = {"latitude_deg": np.array([0.0, 0.001]), "longitude_deg": np.array([10.0, 10.002])}
    recording = replace(one, samples=one.samples.repeat(2, axis=0), navigation=logged)
    beams = oawrs.form_beams(recording, oawrs.Recipe().updated({"ping": 2}))
    pose = beams.frames[0].pose
    assert (pose.east_m, pose.north_m) == pytest.approx((222.64, 110.57), abs=0.01)  # WGS 84
    assert beams.origin_deg == (0, 10)


def test_pings_from_one_place_pool_their_looks(echoes):
    long = echoes([], noise=1.0, seconds=4.0, elements=16)
    recording = replace(long, samples=long.samples.reshape(4, -1, 16))
    single = [
        oawrs.form_beams(recording, oawrs.Recipe().updated({"ping": n})) for n in (1, 2, 3, 4)
    ]
    pooled = oawrs.form_beams(recording, oawrs.Recipe().updated({"pings_averaged": 9}))
    assert pooled.looks == pytest.approx(4 * single[0].looks)
    np.testing.assert_allclose(
        pooled.cbf[0], np.mean([b.cbf[0] for b in single], axis=0), rtol=1e-5
    )

    def covariance(beams):
        snapshots = beams.frames[0].looks[0].snapshots[5]
        return snapshots.T @ snapshots.conj() / len(snapshots)

    expected = np.mean([covariance(beams) for beams in single], axis=0)
    np.testing.assert_allclose(covariance(pooled), expected, atol=1e-4 * np.abs(expected).max())


def test_an_exported_image_opens_again_and_deconvolves_in_place(bistatic, tmp_path):
    oawrs.write_hdf5(tmp_path / "image.h5", bistatic)
    again = oawrs.image(open_recording(tmp_path / "image.h5"), side="right", pixel_m=6)
    np.testing.assert_allclose(again.map.images["cbf"], bistatic.map.images["cbf"], atol=1e-3)
    found_m = centre_m(again.map.images["deconvolved"], again.map.east_m, again.map.north_m)
    np.testing.assert_allclose(found_m, TARGET, atol=9)
    assert (again.beams.origin_deg, again.levels.unit) == ((69.6, 18.9), "dBFS")
    with pytest.raises(ValueError, match="is an input"):
        oawrs.write_hdf5(tmp_path / "image.h5", again)


def test_an_exported_image_remembers_its_dead_elements(echoes, at, peak_of, tmp_path):
    recording = echoes(at(400, 10), noise=0.3, seconds=1.0)
    recording.samples[..., [7, 20]] = 0
    oawrs.write_hdf5(tmp_path / "image.h5", oawrs.image(recording, method="cbf", pixel_m=50))
    again = oawrs.image(open_recording(tmp_path / "image.h5"), pixel_m=50)
    assert again.beams.missing_elements == (7, 20)
    assert peak_of(again, "deconvolved")[1] == pytest.approx(10, abs=0.3)


def test_a_gap_in_one_of_two_pooled_pings_costs_no_level(echoes):
    long = echoes([], noise=1.0, seconds=3.0, elements=16)
    recording = replace(long, samples=long.samples.reshape(2, -1, 16))
    recording.samples[1, 2000:10000] = np.nan
    polar = oawrs.image(recording, pings_averaged=2, pixel_m=50).polar
    assert np.mean(polar["deconvolved"][7:18] - polar["cbf"][7:18]) == pytest.approx(0, abs=0.6)


def test_a_foreign_image_on_falling_sines_is_not_deconvolved_until_its_pattern_is_known(peak_of):
    sines = np.linspace(0.999, -0.999, 300)
    beam = (np.sinc(12 * (sines - 0.5)) / np.sinc((sines - 0.5) / 2)) ** 2
    image = BeamformedImage(
        name="foreign",
        cbf_db=np.tile(10 * np.log10(1 + 300 * beam), (4, 1)),
        range_m=np.array([100.0, 110, 120, 130]),
        bearing_deg=np.degrees(np.arcsin(sines)),
        attributes={"elements": 24},
    )
    with pytest.raises(ValueError, match="does not record its beam pattern"):
        oawrs.image(image)
    result = oawrs.image(image, spacing_wavelengths=0.5, image_taper="rect")
    assert peak_of(result, "deconvolved")[1] == pytest.approx(30, abs=0.3)
    assert measuring.cuts(result.beams, result.polar["deconvolved"], 30, 110).bearing_width_deg < 2


def test_a_geotiff_needs_a_position(echoes, tmp_path):
    with pytest.raises(ValueError, match="latitude and longitude"):
        oawrs.write_geotiff(tmp_path / "map.tif", oawrs.image(echoes([], noise=1.0), method="cbf"))
    assert not list(tmp_path.iterdir())


def test_the_ruler_agrees_in_both_views(echoes):
    beams = oawrs.form_beams(echoes([], noise=1.0, seconds=0.5), oawrs.Recipe())
    on_map = measuring.span(beams, (0, 300), (400, 300), on_map=True)
    polar = measuring.span(
        beams, (0, 300), (np.degrees(np.arctan2(4, 3)), 500), on_map=False, side="left"
    )
    for span in (on_map, polar):
        found = span.length_m, span.compass_deg, span.bearing_change_deg, span.row_change
        assert found == pytest.approx((400, 90, 53.130, 200), abs=1e-3)
