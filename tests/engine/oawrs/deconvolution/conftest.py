import numpy as np
import pytest

from halocline.oawrs.deconvolution import even_sines


class Sea:
    """Plane waves summed one by one, with none of the engine's algebra."""

    sines = even_sines(640)

    def __init__(self):
        self.rng = np.random.default_rng(7)

    def noise(self, *shape):
        return self.rng.normal(0, 0.5**0.5, (*shape, 2)) @ [1, 1j]

    def steering(self, elements, spacing=0.5, sines=sines):
        return np.exp(2j * np.pi * spacing * np.outer(sines, range(elements)))

    def record(self, field, *, rows=12, looks=10, elements=32, spacing=0.5):
        waves = self.noise(rows, looks, 640) * np.sqrt(field * 2 * spacing / 640)
        return waves @ self.steering(elements, spacing)

    def beamform(self, snapshots, spacing=0.5, taper=None, sines=sines):
        taper = np.ones(snapshots.shape[-1]) if taper is None else taper
        beams = (snapshots * taper) @ self.steering(len(taper), spacing, sines).conj().T
        return np.mean(np.abs(beams) ** 2, axis=-2) / np.sum(taper**2)

    def expected_image(self, field, elements=32):
        steering = self.steering(elements)
        return field @ np.abs(steering @ steering.conj().T) ** 2 / (640 * elements)

    def point(self, bearing_deg, snr_db, elements=32):
        """A field of one, and a point that stands `snr_db` over it in the beams."""
        field = np.ones(640)
        cell = np.abs(self.sines - np.sin(np.radians(bearing_deg))).argmin()
        field[cell] += 10 ** (snr_db / 10) * 640 / elements
        return field


@pytest.fixture
def sea():
    return Sea()
