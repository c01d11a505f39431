"""Recordings in, dataset out."""
