"""The default decoder's stages: finding a light, its clock and its bits."""
