"""A recording at a dataset's rate, with each action on its frame."""
