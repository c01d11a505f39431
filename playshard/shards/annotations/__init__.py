"""Run users' functions over a dataset's clips, and store and check the results."""
