"""The waveguide: its depth, sound speed and seabed, and how sound travels through it."""
