"""Simulated sound, with the truth of its lines."""
