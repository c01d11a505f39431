"""Make recordings with true inputs: of a person's play, of bots, or from other recorders."""
