"""Surveys of a short and a long tow, and the model of the loss beside a parabolic equation."""

from functools import partial

import numpy as np
from harness import Race, benchmark
from inputs import halocline

from halocline.oawrs.sea.modes import SpeedProfile, trapped_modes
from halocline.oawrs.sea.propagation import Radials, Waveguide
from halocline.oawrs.sea.sea_settings import SEDIMENTS


def survey(folder, pings, output):
    halocline("simulate", "oawrs", "--scene", "survey", "--pings", pings, "-o", folder / "tow.h5")
    options = "--pings-averaged", pings, "--target-strength-db", -42
    return Race(lambda: halocline("image", folder / "tow.h5", "-o", folder / output, *options))


for count, name in ((9, "map.h5"), (9, "shoals.json"), (90, "shoals.json")):
    title = f"Survey of {count} pings, to {name}"
    benchmark(title, route="command")(partial(survey, pings=count, output=name))


@benchmark("Transmission loss: 8 radials of 8 km over a slope, in summer")
def loss(folder):
    summer = SpeedProfile(depth_m=(0, 20, 45, 300), speed_mps=(1520, 1518, 1488, 1490))
    sand, ranges_m = SEDIMENTS["sand"], (2000, 4000, 7000)
    towards = np.exp(2j * np.pi * np.arange(8) / 8)

    def depth_m(places):
        return 130 + places.real / 110

    def ours():
        trapped_modes.cache_clear()
        fan = Waveguide(415, depth_m, summer, sand).modes(0j, 60, 8000, 1500, radials=8)
        return Radials.of_modes(fan).gain(np.outer(towards, ranges_m)).mean(axis=-1)

    def parabolic(direction):
        from pyram.PyRAM import PyRAM

        water = np.array(summer.depth_m, float), np.zeros(1), np.array([summer.speed_mps], float).T
        bed = (np.array([[float(value)]]) for value in vars(sand).values())
        slope = np.array([[0, 130.0], [8000, depth_m(8000 * direction)]])
        run = PyRAM(415.0, 60, 60, *water, np.zeros(1), np.zeros(1), *bed, slope, rmax=8000).run()
        wet = run["Depths"][:, None] < depth_m(run["Ranges"] * direction)
        gain = (10 ** (-run["TL Grid"] / 10) * wet).sum(axis=0) / wet.sum(axis=0)
        return [gain[abs(run["Ranges"] - range_m) < 300].mean() for range_m in ranges_m]

    def differs(gain):
        worst_db = np.abs(10 * np.log10(np.divide(gain, ours()))).max()
        return f"at most {worst_db:.2f} dB from ours" * bool(worst_db)

    return Race(ours, {"pyram": lambda: [parabolic(each) for each in towards]}, accuracy=differs)
