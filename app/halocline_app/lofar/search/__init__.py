"""The search for lines and contacts, as the window runs it."""
