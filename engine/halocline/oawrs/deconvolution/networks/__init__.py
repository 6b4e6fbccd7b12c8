"""The learned methods, and their training."""
