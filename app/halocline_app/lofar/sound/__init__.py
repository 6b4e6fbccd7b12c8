"""Listening to a selection, and its modulation."""
