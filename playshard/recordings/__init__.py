"""The recording folder: writing, finding and reading it, and what is cached in it."""
