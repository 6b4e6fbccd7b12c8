"""A 3 x 3 camera array that watches a coded lamp through weed and turbid water."""

from halocline.optics.simulation.simulator import LinkScene, simulate

__all__ = ["LinkScene", "simulate"]
