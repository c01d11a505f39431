"""Write a dataset as the files that other trainers read."""
