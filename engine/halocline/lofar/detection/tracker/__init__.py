"""The default method: track-before-detect in frequency and phase."""
