"""Whole-or-nothing output, and our own HDF5 layouts."""
