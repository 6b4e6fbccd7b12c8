"""From element data to conventional beams."""
