"""Formats that hold nothing but sampled channels and their times."""
