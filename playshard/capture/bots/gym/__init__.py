"""Record any Gymnasium environment that can draw itself."""
