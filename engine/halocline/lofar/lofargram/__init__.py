"""From sound to the picture of frequency against time."""
