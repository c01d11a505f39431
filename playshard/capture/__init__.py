"""The ways in that have true inputs: screen and devices, bots, importers."""
