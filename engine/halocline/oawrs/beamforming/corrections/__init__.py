"""What is mended before beams are formed: the array, the pulse, motion, tones and focus."""
