"""From a foreign file's datasets, names and attributes to a recording's axes and values."""
