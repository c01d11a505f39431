"""The one pass over a view's video, and the table with a row for each frame that it fills."""
