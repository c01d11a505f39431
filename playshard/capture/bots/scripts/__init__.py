"""Games with no API, played through their window by a script."""
