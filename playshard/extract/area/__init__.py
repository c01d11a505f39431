"""Where in the picture the game is."""
