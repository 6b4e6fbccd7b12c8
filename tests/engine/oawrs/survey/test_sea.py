import h5py
import numpy as np
import pytest
import tifffile
from scipy.optimize import brentq

from halocline import InputError
from halocline.io import ArraySetup
from halocline.oawrs.maps.geometry import Pose
from halocline.oawrs.sea.bathymetry import water_depth_m
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.sea.modes import Seabed, SpeedProfile, absorption_db_per_km, trapped_modes
from halocline.oawrs.sea.paths import Sea
from halocline.oawrs.sea.propagation import Radials, Waveguide
from halocline.oawrs.sea.sea_settings import SEDIMENTS, SeaSettings

EVEN = SpeedProfile(depth_m=(0.0,), speed_mps=(1500.0,))
SAND, HERTZ = SEDIMENTS["sand"], 300.0


def pekeris(depth_m, seabed=SAND, hertz=HERTZ):
    """Vertical and horizontal wavenumbers, norms and decays, from the characteristic equation."""
    water, below = 2 * np.pi * hertz / 1500, 2 * np.pi * hertz / seabed.speed_mps
    limit, density = np.sqrt(water**2 - below**2), seabed.density_ratio

    def phase(vertical, mode):
        leak = np.sqrt(max(limit**2 - vertical**2, 0))
        return vertical * depth_m + np.arctan2(density * vertical, leak) - mode * np.pi

    count = int(limit * depth_m / np.pi + 0.5)
    vertical = np.array([brentq(phase, 0, limit, (mode,)) for mode in range(1, count + 1)])
    horizontal = np.sqrt(water**2 - vertical**2)
    buried = np.sin(vertical * depth_m) ** 2 / (2 * density * np.sqrt(limit**2 - vertical**2))
    norm = depth_m / 2 - np.sin(2 * vertical * depth_m) / (4 * vertical) + buried
    per_m = seabed.loss_db_per_wavelength / 8.686 * below / (2 * np.pi)
    return vertical, horizontal, norm, per_m * below / horizontal * buried / norm


def one_way_db(sea, depth_m, places):
    radials = Radials.of_modes(sea.modes(0j, depth_m, 8000, 1500))
    return -10 * np.log10(radials.gain(np.asarray(places, complex)).mean(axis=-1))


@pytest.mark.parametrize("depth_m", [40.0, 150.0])
def test_loss_in_even_water_is_that_of_the_pekeris_mode_sum(depth_m):
    vertical, horizontal, norm, decay = pekeris(depth_m)
    range_m = np.array([1000.0, 3000.0, 7500.0])[:, None]
    mean_square = 1 / 2 - np.sin(2 * vertical * depth_m) / (4 * vertical * depth_m)
    modes = np.sin(0.4 * vertical * depth_m) ** 2 * mean_square / norm**2 / horizontal
    exact_db = -10 * np.log10((2 * np.pi * modes * np.exp(-2 * decay * range_m) / range_m).sum(1))
    exact_db += absorption_db_per_km(HERTZ) * range_m[:, 0] / 1000
    found_db = one_way_db(Waveguide(HERTZ, depth_m, EVEN, SAND), 0.4 * depth_m, range_m[:, 0])
    assert found_db == pytest.approx(exact_db, abs=0.15)


def test_group_slowness_is_the_slope_of_wavenumber_against_frequency():
    slope = (pekeris(100, hertz=HERTZ + 0.1)[1] - pekeris(100, hertz=HERTZ - 0.1)[1]) / (
        0.4 * np.pi
    )
    found = trapped_modes(HERTZ, 100.0, EVEN, SAND).slowness
    assert 1500 * found[:10] == pytest.approx(1500 * slope[:10], abs=1e-3)


def test_a_lossless_guide_spreads_sound_in_a_cylinder_and_a_shore_stops_it():
    lossless = Seabed(speed_mps=1700, density_ratio=2, loss_db_per_wavelength=0)
    sea = Waveguide(
        HERTZ, lambda place: np.minimum(100, 100 - (place.real - 1000) / 30), EVEN, lossless
    )
    near, far, ashore = one_way_db(sea, 50, [-2000, -6000, 6000])
    assert far - near == pytest.approx(10 * np.log10(3) + 4 * absorption_db_per_km(HERTZ), abs=0.02)
    assert ashore > far + 100


def sea_of(**settings):
    depths = {"source_depth_m": 70, "array_depth_m": 70, "water_depth_m": 100}
    setup = ArraySetup(sample_rate_hz=1000, element_spacing_m=1, sound_speed_mps=1490, **depths)
    grid = MapGrid.around(np.zeros(1, complex), 8000, 500)
    return Sea(setup, SeaSettings(**{"sediment": "sand", **settings}), HERTZ, grid, None)


def two_way_db(sea, range_m):
    return -10 * np.log10(sea.paths(Pose(), 8000).gain(np.array([range_m + 0j]))[0])


def test_a_thermocline_hides_fish_above_it_from_a_sonar_below(tmp_path):
    path = tmp_path / "cast.csv"
    path.write_text("Depth (m);Sound speed (m/s)\n0;1525,0\n25;1524,5\n40;1490,0\n100;1490,0\n")
    above, below = (
        two_way_db(sea_of(speed_profile=str(path), scatterer_depth_m=layer), 6000)
        for layer in ((0, 20), (50, 90))
    )
    assert above > below + 10
    places = np.array([6000 + 0j])
    ((top, _, bottom),) = sea_of(speed_profile=str(path)).counts_by_depth(Pose(), 8000, places)
    assert top > 5 > 1 > bottom
    assert sea_of().counts_by_depth(Pose(), 8000, places) == pytest.approx(1, abs=0.5)


def test_a_table_of_loss_is_used_both_ways_and_never_stretched_far(tmp_path):
    path = tmp_path / "loss.csv"
    rows = [f"{range_m},{17 * np.log10(range_m):.2f}" for range_m in range(500, 8001, 500)]
    path.write_text("\n".join(["Range (m),Loss (dB)", *rows]))
    assert two_way_db(sea_of(loss_table=str(path)), 3250) == pytest.approx(
        34 * np.log10(3250), abs=0.05
    )
    path.write_text("Range,Loss\n1,51\n8,66\n")  # kilometres
    with pytest.raises(InputError, match="ends at 8 m"):
        two_way_db(sea_of(loss_table=str(path)), 3250)


@pytest.mark.parametrize(
    ("depth_m", "seabed", "cause"),
    [
        (30.0, SAND, "not in water"),
        (4000.0, SAND, "the model serves 2,000 m"),
        (100.0, Seabed(speed_mps=1480, density_ratio=1.4, loss_db_per_wavelength=0.1), "traps no"),
    ],
)
def test_a_sea_that_the_model_cannot_serve_is_refused(depth_m, seabed, cause):
    with pytest.raises(InputError, match=cause):
        Waveguide(HERTZ, depth_m, EVEN, seabed).modes(0j, 50, 8000, 1500)


@pytest.mark.parametrize("name", ["gebco.nc", "gebco.tif"])
def test_bathymetry_is_read_at_its_own_coordinates(tmp_path, name):
    latitude, longitude = 42 + (np.arange(48) + 0.5) / 240, -68 + (np.arange(72) + 0.5) / 240
    elevation = np.rint(-100 - 2400 * (latitude[:, None] - 42) - 240 * (longitude + 68) + 0.5)
    path = tmp_path / name
    if path.suffix == ".nc":
        with h5py.File(path, "w") as file:
            file["lat"], file["lon"], file["elevation"] = (
                latitude,
                longitude,
                elevation.astype("i2"),
            )
    else:
        tags = [
            (33550, "d", 3, (1 / 240, 1 / 240, 0)),
            (33922, "d", 6, (0, 0, 0, -68, 42.2, 0)),
            (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 2, 1025, 0, 1, 1)),
        ]
        tifffile.imwrite(path, elevation[::-1].astype("i2"), extratags=tags)
    found = water_depth_m(path, np.array([42.05, 42.15]), np.array([-67.9, 360 - 67.8]))
    assert found == pytest.approx([100 + 120 + 24 - 0.5, 100 + 360 + 48 - 0.5], abs=0.01)
    with pytest.raises(InputError, match="does not cover"):
        water_depth_m(path, np.array([42.3]), np.array([-67.9]))
