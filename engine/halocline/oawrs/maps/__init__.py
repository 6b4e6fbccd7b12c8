"""From beams to levels and places on the map."""
