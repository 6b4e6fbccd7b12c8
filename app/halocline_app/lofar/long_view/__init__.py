"""The long view of a recording: its long-term average, and the plots beside it."""
