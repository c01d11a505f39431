"""The types of what is stored. Nothing here opens a file."""
