"""The table of rival methods, and which arrays each can serve."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.learning.cards import ModelCard, weights_path
from halocline.methods import Method, Methods
from halocline.oawrs.deconvolution.classic import iterative
from halocline.oawrs.deconvolution.classic.mvdr import mvdr
from halocline.oawrs.deconvolution.pattern import FEWEST_ELEMENTS, MOST_ELEMENTS, Rows
from halocline.oawrs.deconvolution.tapers import taper_weights

Weights = str | Path | None
Solver = Callable[[Rows], Float64s]

_SPACING_TOLERANCE = 0.03


@dataclass(frozen=True, kw_only=True)
class Deconvolver(Method):
    solver: Callable[[Weights, int | None], Solver] | None  # None leaves the image as it is
    is_network: bool = False
    reads_elements: bool = False  # uses element data where there are any
    needs_elements: bool = False


def _unrolled(weights: Weights, iterations: int | None) -> Solver:
    from halocline.oawrs.deconvolution.networks.inference import unrolled_solver

    return unrolled_solver(weights)


def _unet(weights: Weights, iterations: int | None) -> Solver:
    from halocline.oawrs.deconvolution.networks.inference import unet_solver

    return unet_solver(weights)


METHODS = Methods(
    "Method",
    {
        "unrolled": Deconvolver(
            label="Unrolled network",
            help="Likelihood steps alternate with a small network. The most accurate method, for "
            "an array of any shape, and best from element data.",
            solver=_unrolled,
            is_network=True,
            reads_elements=True,
        ),
        "unet": Deconvolver(
            label="U-Net",
            help="The published network. Its weights fit one beam pattern: the shipped ones, 32 "
            "untapered elements at half a wavelength.",
            solver=_unet,
            is_network=True,
        ),
        "richardson-lucy": Deconvolver(
            label="Richardson–Lucy",
            help="The classic iteration, with nothing learned. It sharpens points slowly, and "
            "ripples across wide features.",
            solver=lambda _, iterations: partial(iterative.richardson_lucy, iterations=iterations),
        ),
        "am-dcv": Deconvolver(
            label="AM-DCV",
            help="Maximum likelihood that takes the beams for independent, with nothing learned. "
            "Given many looks, it is sharper than Richardson–Lucy.",
            solver=lambda _, iterations: partial(iterative.am_dcv, iterations=iterations),
        ),
        "mvdr": Deconvolver(
            label="MVDR",
            help="Adaptive beams that null the other sources, with nothing learned. They need "
            "element data. Read a point's level at its peak, not by integrating it.",
            solver=lambda weights, iterations: mvdr,
            reads_elements=True,
            needs_elements=True,
        ),
        "cbf": Deconvolver(
            label="CBF",
            help="Conventional beamforming, left as it is.",
            solver=None,
        ),
    },
)


def refusal(
    method: str,
    *,
    elements: int,
    spacing_wavelengths: float = 0.5,
    taper: str | ArrayLike = "rect",
    dead_channels: int = 0,
    weights: Weights = None,
    from_image: bool = False,
) -> str | None:
    """Why `method` cannot serve this array, with the remedy; None if it can."""
    if method not in METHODS:
        return f"Method must be one of {', '.join(METHODS)}, not {method!r}."
    if not (math.isfinite(spacing_wavelengths) and spacing_wavelengths > 0):
        return f"The element spacing must be above zero, not {spacing_wavelengths} wavelengths."
    if not float(elements).is_integer():
        return f"The elements must be a whole number, not {elements}."
    if elements - dead_channels < 2:
        return f"An array needs two or more live elements, not {elements - dead_channels}."
    if METHODS[method].solver is None:
        return None
    if from_image and METHODS[method].needs_elements:
        return f"{METHODS[method].label} needs element data, and this image is already beamformed."
    if not FEWEST_ELEMENTS <= elements <= MOST_ELEMENTS:
        remedy = "Use sub-apertures, or cbf." if elements > MOST_ELEMENTS else "Use cbf."
        return (
            f"Deconvolution serves {FEWEST_ELEMENTS} to {MOST_ELEMENTS} elements, "
            f"not {elements}. {remedy}"
        )
    if not METHODS[method].is_network:
        return None
    try:
        fitted = ModelCard.read(weights_path(method, weights), method).valid_for
        shape = taper_weights(taper, int(elements))
    except (InputError, OSError) as error:
        return str(error)
    differences = []
    if fitted.get("elements", elements) != elements:
        differences.append(f"{fitted['elements']} elements, not {elements}")
    elif "taper" in fitted:
        theirs = taper_weights(fitted["taper"], int(elements))
        if not np.allclose(shape / np.abs(shape).max(), theirs / theirs.max(), atol=0.01):
            differences.append(f"the {fitted['taper']} taper")
    spacing = fitted.get("spacing_wavelengths", spacing_wavelengths)
    if not math.isclose(spacing, spacing_wavelengths, rel_tol=_SPACING_TOLERANCE):
        differences.append(f"a spacing of {spacing:.3g} wavelengths, not {spacing_wavelengths:.3g}")
    if dead_channels and not METHODS[method].reads_elements:
        differences.append("an array without dead channels")
    if not differences:
        return None
    return (
        f"These {METHODS[method].label} weights fit only {', and '.join(differences)}. "
        "Use the unrolled network with its shipped weights, or train for this array."
    )
