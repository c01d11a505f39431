"""Actions and numbers read off a HUD, by a profile of the game."""
