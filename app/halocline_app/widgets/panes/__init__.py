"""Pictures and plots, with their axes, colour bars and overlays."""
