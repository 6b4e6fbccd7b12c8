"""Formats that hold a tree of named arrays, in which the samples have to be found."""
