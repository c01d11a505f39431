"""A dataset as the files that other trainers read."""
