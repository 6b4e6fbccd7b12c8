"""The analyst's marks, and the files in which other programs keep them."""
