"""Deconvolution through the API. `deconvolution_scores.py` measures its accuracy."""

import numpy as np
from acoular_peer import SOUND_SPEED_MPS, acoular, far_steering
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


def _against_acoular(rows, elements=32, cells=640):
    """From the same element data to the same bearings. Acoular keeps its default iterations."""
    sines, rng = dc.even_sines(cells), np.random.default_rng(0)
    presets = np.resize(list(dc.PRESETS), rows)
    truth = np.array([dc.preset_field(p, sines, offset_deg=rng.uniform(-2, 2)) for p in presets])
    waves = rng.normal(size=(rows, _LOOKS, cells, 2)) @ [1, 1j]
    steering = np.exp(1j * np.pi * np.outer(sines, range(elements)))
    snapshots = (waves * np.sqrt(truth[:, None] / (2 * cells))) @ steering

    def accuracy(found):
        """Acoular leaves most cells empty, so errors are judged in sectors two beams wide."""
        images = (found, dc.deconvolve_snapshots(snapshots, cells=cells, method="cbf"), truth)
        sectors = [image.reshape(rows, elements // 2, -1).mean(2) for image in images]
        floored = np.maximum(sectors[0], 0.5)  # and an empty one costs only 3 dB
        return f"gain over CBF {dc.gain_over_cbf(floored, *sectors[1:]):.1f}"

    def peer(name):
        def run():
            ac = acoular()
            ac.config.global_caching = "none"  # keeping its beam patterns on disk is slower
            # Each range is one line of a spectrum, all at the frequency of a 1 m wave.
            spectra = ac.PowerSpectraImport(
                csm=snapshots.mT @ snapshots.conj() / _LOOKS,
                frequencies=np.full(rows, SOUND_SPEED_MPS),
            )
            steer = far_steering(elements, 0.5, sines)
            former = getattr(ac, name)(freq_data=spectra, steer=steer, r_diag=False)
            return cells * np.array([former.result[row] for row in range(rows)])

        return run

    peers = {
        "Acoular's DAMAS": peer("BeamformerDamas"),
        "CLEAN": peer("BeamformerClean"),
        "CLEAN-SC": peer("BeamformerCleansc"),
    }
    return Race(lambda: dc.deconvolve_snapshots(snapshots, cells=cells), peers, accuracy=accuracy)


benchmark("Deconvolution, unrolled, 60 rows of 32 elements, the paper's presets at 10 looks")(
    lambda _: _against_acoular(60)
)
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
