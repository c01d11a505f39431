"""Learning a game's screens and words from its recordings, for its profile."""
