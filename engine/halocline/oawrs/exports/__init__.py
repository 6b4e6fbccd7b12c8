"""The files that a result can be written as."""
