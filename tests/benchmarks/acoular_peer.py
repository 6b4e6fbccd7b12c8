"""Acoular, set up for distant sources and at its best."""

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
    along_m = (np.arange(elements) - (elements - 1) / 2) * spacing_m
    return steering_of(np.c_[along_m, 0 * along_m], np.arcsin(sines), SOUND_SPEED_MPS)


def steering_of(positions_m, bearings_rad, speed_mps):
    ac, far_m = acoular(), 1e5 * np.ptp(positions_m)
    towards = np.array([np.sin(bearings_rad), np.cos(bearings_rad), 0 * bearings_rad])
    return ac.SteeringVector(
        grid=ac.ImportGrid(pos=far_m * towards),
        mics=ac.MicGeom(pos_total=np.vstack([positions_m.T, np.zeros(len(positions_m))])),
        env=ac.Environment(c=speed_mps),
    )


def bearing_time_record(samples, rate_hz, row_s, band_hz, steering, block):
    """[row, bearing]. A `block` must be several times what a wave takes to cross the array."""
    ac, rows = acoular(), []
    ac.config.global_caching = "none"
    low, high = (round(hz * block / rate_hz) for hz in band_hz)
    for row in samples.reshape(-1, round(row_s * rate_hz), samples.shape[1]):
        spectra = ac.PowerSpectra(
            source=ac.TimeSamples(data=row, sample_freq=rate_hz),
            block_size=block,
            window="Hanning",
            overlap="50%",
            ind_low=low,
            ind_high=high + 1,
        )
        former = ac.BeamformerBase(freq_data=spectra, steer=steering, r_diag=False)
        rows.append(sum(former.result[index] for index in range(low, high + 1)))
    return np.array(rows)
