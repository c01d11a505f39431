"""Users' tables in, events out."""
