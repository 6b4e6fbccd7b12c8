"""The survey: its map beside the CBF average, its shoals, and the loss that it assumed."""
