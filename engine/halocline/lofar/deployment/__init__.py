"""A recording of weeks or months: its store, its long-term average and its search."""
