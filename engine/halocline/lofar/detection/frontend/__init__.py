"""From a recording to tiles of sound with impulses suppressed and the floor flat."""
