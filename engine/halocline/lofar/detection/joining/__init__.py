"""From the lines of single tiles to whole tracks and their harmonic families."""
