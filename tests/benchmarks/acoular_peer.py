"""Acoular, set up for a line array and at its best."""

import os

import numpy as np
from threadpoolctl import threadpool_limits

SOUND_SPEED_MPS = 1500.0


def acoular():
    """It keeps its own threads only if BLAS has one, and learns that from the environment."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1, user_api="blas")
    import acoular

    return acoular


def far_steering(elements, spacing_m, sines):
    ac = acoular()
    places = np.outer([1, 0, 0], (np.arange(elements) - (elements - 1) / 2) * spacing_m)
    return ac.SteeringVector(
        grid=ac.ImportGrid(pos=1e6 * np.array([sines, np.sqrt(1 - sines**2), 0 * sines])),
        mics=ac.MicGeom(pos_total=places),
        env=ac.Environment(c=SOUND_SPEED_MPS),
    )
