"""Record games that have no API, played through their window by a user's script."""
