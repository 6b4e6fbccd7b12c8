"""Deconvolution's gain over CBF on an even line, under the paper's conditions."""

from collections.abc import Iterator

import numpy as np
import torch
from figures import Figure, Run, fastest
from scenes import bearing_scenes
from suites.published_unet import PublishedUNet

from halocline import oawrs


def figures(run: Run) -> Iterator[Figure]:
    def from_image(scenes: bearing_scenes.Scenes, looks: float | None) -> bearing_scenes.Floats:
        return oawrs.deconvolve(scenes.image, elements=32, looks=looks, **run.method)

    def gain(scenes: bearing_scenes.Scenes, estimate: bearing_scenes.Floats) -> float:
        error = bearing_scenes.mse_db(estimate, scenes.truth)
        return bearing_scenes.mse_db(scenes.image, scenes.truth) / error

    count = len(run.seeds(0, 1000))
    for name, target in zip(bearing_scenes.CASES, (200, 500, 500, 150, 27, 12), strict=True):
        scenes = bearing_scenes.published_case(name, run.seed, max(2, count // 5))
        yield Figure(f"gain over CBF, {name}", gain(scenes, from_image(scenes, np.inf)), target)
    scenes = bearing_scenes.ideal(run.seed, count)
    yield Figure("gain over CBF, exact convolution", gain(scenes, from_image(scenes, np.inf)), 58)
    recorded = ((32, 1, 3.7), (32, 10, 8.0), (32, 50, 14.5), (16, 10, 6.5), (96, 10, 7.2))
    for elements, looks, target in recorded:
        scenes = bearing_scenes.measured(run.seed, looks, count, elements)
        name = f"{elements} elements, {looks} looks"
        try:
            estimate = oawrs.deconvolve_snapshots(scenes.snapshots, cells=640, **run.method)
        except ValueError as refusal:
            if not run.method:
                raise
            print(f"{name}: not served ({refusal})")
            continue
        yield Figure(f"gain over CBF, {name}", gain(scenes, estimate), target)
        energy_db = 10 * np.log10(estimate.sum(axis=1) / scenes.truth.sum(axis=1))
        if looks >= 10:
            yield Figure(f"median energy error dB, {name}", np.median(abs(energy_db)), at_most=1)
    scenes = bearing_scenes.measured(run.seed, 10, 833)
    yield Figure("gain over CBF, image only, 10 looks", gain(scenes, from_image(scenes, 10)), 5)
    yield Figure("gain over CBF, looks not given", gain(scenes, from_image(scenes, None)), 4.5)
    fresh = (bearing_scenes.measured(seed, 10, 833) for seed in run.seeds(1, 1000)[:4])
    seconds = fastest(lambda new: from_image(new, 10), fresh)
    ratio = _published_unet_seconds(scenes.image) / seconds
    yield Figure("833 x 640 image, speed over the published U-Net", ratio, 8)


def _published_unet_seconds(image: bearing_scenes.Floats) -> float:
    model, threads = PublishedUNet().to(memory_format=torch.channels_last), torch.get_num_threads()
    torch.set_num_threads(2)
    with torch.no_grad():
        seconds = fastest(
            lambda x: [model(rows) for rows in x.split(64)], [torch.tensor(image)] * 2
        )
    torch.set_num_threads(threads)
    return seconds
