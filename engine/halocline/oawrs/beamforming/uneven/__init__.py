"""Brings an array of any shape to the form that deconvolution reads: that of an even line."""
