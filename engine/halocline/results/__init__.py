"""What every job's result has in common: how it prints, plots, saves and loads."""
