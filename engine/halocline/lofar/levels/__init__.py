"""Standard sound levels: a spectrum a minute in hybrid millidecade bands."""
