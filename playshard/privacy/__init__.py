"""Keeping people out of a dataset: pseudonyms, and paint over what the screen shows of them."""
