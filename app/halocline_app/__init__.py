"""The Halocline window and command line."""
