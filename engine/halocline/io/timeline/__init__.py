"""From the stretches of sound in many files to one timeline, or to an array's pings."""
