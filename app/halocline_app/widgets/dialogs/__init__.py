"""Dialogs that run one long task."""
