"""The window around the tabs: opening files, background jobs and saved work."""
