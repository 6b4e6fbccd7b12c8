"""What loud sound tells of the array: its bow, its polarity, and the wavefronts that cross it."""
