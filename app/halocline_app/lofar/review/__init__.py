"""The list of contacts and lines, and the analyst's work on it."""
