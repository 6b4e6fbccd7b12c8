"""Deconvolution through the API. `deconvolution_scores.py` measures its accuracy."""

import numpy as np
from harness import Race, benchmark

from halocline.oawrs import deconvolution as dc

_LOOKS = 10


def _snapshots(rows, elements):
    """Noise, and a source at a new bearing in each row."""
    rng = np.random.default_rng(0)
    waves = rng.normal(size=(rows, _LOOKS, elements + 1, 2)) @ [1, 1j]
    steering = np.exp(1j * np.pi * rng.uniform(-1, 1, (rows, 1, 1)) * np.arange(elements))
    return (waves[..., 1:] + 2 * waves[..., :1] * steering).astype(np.complex64)


def _image(rows):
    return dc.deconvolve_snapshots(_snapshots(rows, 32), cells=640, method="cbf")


def _per_row(rows):
    return lambda seconds, _: f"{1000 * seconds / rows:.2f} ms a row"


def _network_from_image(rows):
    image = _image(rows)

    def run(method):
        return lambda: dc.deconvolve(image, elements=32, looks=_LOOKS, method=method)

    return Race(run("unrolled"), {"the paper's U-Net": run("unet")}, _per_row(rows))


def _network_from_elements(rows, elements):
    snapshots = _snapshots(rows, elements)
    snapshots[..., [3, elements // 2]] = 0
    return Race(
        lambda: dc.deconvolve_snapshots(snapshots, cells=20 * elements, neighbour_gap=1),
        remark=_per_row(rows),
    )


def _richardson_lucy(rows, iterations=10):
    image, reach = _image(rows), 80

    def peer():
        """It has no circular form: the pattern is cut to four beams, and the rows are wrapped."""
        from skimage.restoration import richardson_lucy

        pattern = np.roll(np.abs(np.fft.fft(np.ones(32), 640)) ** 2, reach)[: 2 * reach + 1]
        wrapped = np.pad(image, ((0, 0), (reach, reach)), "wrap")
        return richardson_lucy(wrapped, pattern[None] / pattern.sum(), iterations, clip=False)

    def ours():
        return dc.deconvolve(
            image, elements=32, looks=_LOOKS, method="richardson-lucy", iterations=iterations
        )

    return Race(ours, {"scikit-image": peer}, _per_row(rows))


for _rows in (50, 833):
    benchmark(f"Deconvolution, unrolled, {_rows} x 640 image")(
        lambda _, rows=_rows: _network_from_image(rows)
    )
for _rows, _elements in ((800, 96), (100, 256)):
    benchmark(f"Deconvolution, unrolled, {_rows} rows of {_elements} elements, two dead")(
        lambda _, rows=_rows, elements=_elements: _network_from_elements(rows, elements)
    )
for _rows in (200, 5000):
    benchmark(f"Deconvolution, Richardson-Lucy, {_rows} x 640 image, 10 iterations")(
        lambda _, rows=_rows: _richardson_lucy(rows)
    )
