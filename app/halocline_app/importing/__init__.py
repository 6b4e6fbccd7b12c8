"""The dialog that maps a foreign file onto a recording."""
