"""The controls of the dock, built from the declarations of settings."""
