"""The array itself: its channels, and where it was at each ping."""
