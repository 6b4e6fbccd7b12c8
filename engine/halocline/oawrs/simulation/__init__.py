"""Simulated seas, with the truth that scores an image of them."""
