"""From a run of pings to a map of scattering strength, with its shoals and point targets."""
