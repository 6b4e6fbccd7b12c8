"""The noise floor of a tile: smooth where the data allow it, and learned where they do not."""
