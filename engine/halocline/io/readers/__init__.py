"""One reader for each file format. Each library loads with its first file."""
